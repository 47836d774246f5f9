//! What a program sees in the place of a sealed value.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// Providers publish these, and clients choose by them how to send a key. The longest match is kept.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "sk-", "sk-ant-", "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-ort01-", "sk-ant-admin01-",
    "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-", "sk-or-v1-",
    "AIza", "ya29.", "gsk_", "xai-", "pplx-", "hf_", "r8_", "nvapi-",
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glcbt-", "ATATT",
    "npm_", "pypi-", "rubygems_", "dckr_pat_", "dop_v1_", "pul-", "hvs.", "sntrys_", "sntryu_",
    "xoxb-", "xoxp-", "xapp-", "lin_api_", "ntn_", "SG.",
    "sk_live_", "sk_test_", "rk_live_", "rk_test_", "Bearer ",
];

/// Fewer random characters than this would turn up in other text by chance.
pub(super) const FEWEST: usize = 6;
/// How many stand for a value that is shorter than that.
const FOR_A_SHORT_VALUE: usize = 16;

/// None needs escaping in a URL, a shell or a file of settings.
const ALPHABET: &[u8; 62] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

fn prefix_of(value: &str) -> &'static str {
    let fits = |prefix: &&str| {
        value
            .strip_prefix(prefix)
            .is_some_and(|it| it.len() >= FEWEST)
    };
    let fitting = PREFIXES.iter().copied().filter(fits);
    fitting.max_by_key(|prefix| prefix.len()).unwrap_or("")
}

/// Whether it starts as some provider's tokens do.
pub fn has_known_prefix(value: &str) -> bool {
    !prefix_of(value).is_empty()
}

fn draw(value: &str) -> Result<String, getrandom::Error> {
    let mut text = prefix_of(value).to_owned();
    let length = match value.len() {
        ..FEWEST => FOR_A_SHORT_VALUE,
        length => length,
    };
    let mut random = vec![0; length - text.len()];
    getrandom::fill(&mut random)?;
    let letter = |byte: u8| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
    text.extend(random.into_iter().map(letter));
    Ok(text)
}

/// The stand-ins of one run, by name and value. A grant that is entered again gets the same one, so
/// that it can use the same sandbox.
#[derive(Clone, Default)]
pub(crate) struct StandIns(Arc<Mutex<HashMap<(String, String), String>>>);

impl StandIns {
    pub(super) fn of(&self, name: &str, value: &str) -> Result<String, getrandom::Error> {
        let mut drawn = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (name.to_owned(), value.to_owned());
        if let Some(known) = drawn.get(&key) {
            return Ok(known.clone());
        }
        Ok(drawn.entry(key).or_insert(draw(value)?).clone())
    }
}

impl fmt::Debug for StandIns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StandIns").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::{FOR_A_SHORT_VALUE, StandIns};

    #[test]
    fn only_the_length_and_a_published_prefix_are_kept() {
        for (value, prefix) in [
            ("sk-ant-api03-dummydummydummy", "sk-ant-api03-"),
            ("ghp_dummydummydummy", "ghp_"),
            ("dummy_dummydummydümmy", ""),
            ("sk-ant-api03-d", "sk-ant-"),
        ] {
            let [first, second] = [(); 2].map(|()| StandIns::default().of("T", value).unwrap());
            assert_eq!(first.len(), value.len());
            assert_ne!(first, second);
            let random = first.strip_prefix(prefix).unwrap();
            assert!(
                random.bytes().all(|it| it.is_ascii_alphanumeric()),
                "{first}"
            );
            assert!(!random.contains("dummy"));
        }
    }

    #[test]
    fn a_run_has_one_for_each_name_and_value() {
        let run = StandIns::default();
        let of = |name, value| run.of(name, value).unwrap();
        assert_eq!(of("A", "dummy-one"), of("A", "dummy-one"));
        assert_ne!(of("A", "dummy-one"), of("B", "dummy-one"));
        assert_ne!(of("A", "dummy-one"), of("A", "dummy-two"));
        assert_eq!(of("A", "x").len(), FOR_A_SHORT_VALUE);
    }
}
