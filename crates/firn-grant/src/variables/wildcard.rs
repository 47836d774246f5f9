//! Names of variables, in which `*` stands for any text.

use serde::{Deserialize, Serialize};

use crate::complaint::Complaint;
use crate::text::word;

/// An entry of `env`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Wildcard(String);

/// Refuses what cannot be a variable's name.
pub(crate) fn check_name(name: &str) -> Result<(), Complaint> {
    match name.is_empty() || name.contains(['=', '\0']) {
        true => Err(Complaint::new(
            "that is not the name of a variable",
            "give the name alone, such as DATABASE_URL; its value comes from firn's environment",
        )),
        false => Ok(()),
    }
}

/// What lies before the first `*`, between that and the last, and after the last.
pub(crate) fn around_stars(pattern: &str) -> Option<(&str, &str, &str)> {
    let (start, rest) = pattern.split_once('*')?;
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    Some((start, middle, end))
}

pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, middle, end)) = around_stars(pattern) else {
        return pattern == name;
    };
    let inner = name.strip_prefix(start).and_then(|it| it.strip_suffix(end));
    let mut pieces = middle.split('*');
    let past = |left, piece| Some(str::split_once(left, piece)?.1);
    inner.is_some_and(|inner| pieces.try_fold(inner, past).is_some())
}

impl Wildcard {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, name: &str) -> bool {
        matches(&self.0, name)
    }
}

impl TryFrom<String> for Wildcard {
    type Error = Complaint;

    fn try_from(text: String) -> Result<Self, Complaint> {
        check_name(&text).map(|()| Self(text))
    }
}

impl From<Wildcard> for String {
    fn from(wildcard: Wildcard) -> Self {
        wildcard.0
    }
}

impl std::fmt::Display for Wildcard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&word(&self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, matched, missed) in [
            ("A", "A", "AB a"),
            ("*", "A _", ""),
            ("AWS_*", "AWS_ AWS_KEY", "AWS MY_AWS_KEY"),
            ("*_URL", "_URL DB_URL", "DB_URLS"),
            ("AB*BC", "ABBC AB_BC", "ABC"),
            ("A*B**C*D", "ABCD A_B_C_D", "ACBD"),
        ] {
            assert!(matched.split_whitespace().all(|it| matches(pattern, it)));
            assert!(!missed.split_whitespace().any(|it| matches(pattern, it)));
        }
    }
}
