//! A command as a line that a shell takes back word for word.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use firn_grant::internal::messages::shell_word;

/// A shorter value turns up in other words by chance.
const SHORTEST_SECRET: usize = 6;

/// Where a word holds the value of one of `secrets`, the line has that variable instead.
pub(super) fn line(words: &[OsString], secrets: &[(String, OsString)]) -> String {
    let words = words.iter().map(|it| without(secrets, it.as_bytes()));
    Vec::from_iter(words).join(" ")
}

fn without(secrets: &[(String, OsString)], word: &[u8]) -> String {
    let found = secrets.iter().find_map(|(name, value)| {
        let value = Some(value.as_bytes()).filter(|it| it.len() >= SHORTEST_SECRET)?;
        let start = word.windows(value.len()).position(|it| it == value)?;
        Some((&word[..start], name, &word[start + value.len()..]))
    });
    let Some((before, name, after)) = found else {
        return quoted(OsStr::from_bytes(word));
    };
    let part = |it: &[u8]| match it {
        [] => String::new(),
        _ => without(secrets, it),
    };
    format!("{}\"${name}\"{}", part(before), part(after))
}

/// In the form that every POSIX shell knows, unless it has a character that a terminal would hide.
pub(super) fn quoted(word: &OsStr) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/+@%=:,".contains(c);
    match word.to_str() {
        Some(text) if text.chars().all(is_plain) && text.starts_with(|c| c != '=') => text.into(),
        Some(text) if !shell_word(text.replace(['\n', '\t'], "")).starts_with('$') => {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        _ => shell_word(word),
    }
}
