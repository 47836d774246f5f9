//! Putting other people's text into messages, profiles and command lines.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;

/// A comparison takes the product of two lengths, so a suggestion is not worth more than this.
const LONGEST_COMPARED: usize = 64;
const MOST_COMPARED: usize = 1000;

/// About how many pairs of letters [`nearest`] compares, among so many candidates.
pub fn nearest_cost(word: &str, candidates: usize) -> usize {
    (word.len().min(LONGEST_COMPARED) + 8).pow(2) * candidates.min(MOST_COMPARED)
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_COMPARED {
        return None;
    }
    let word = word.to_lowercase();
    let length = word.chars().count();
    let tolerance = length.div_ceil(3).max(1);
    candidates
        .into_iter()
        .take(MOST_COMPARED)
        .filter(|candidate| candidate.len() <= 2 * LONGEST_COMPARED)
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= tolerance && *distance < length)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A name or path as one line that cannot drive a terminal or reorder the text around it.
pub fn escaped(name: impl AsRef<OsStr>) -> String {
    let mut shown = String::new();
    for chunk in name.as_ref().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            push_visible(&mut shown, c);
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}

/// `text` as one word of a profile, quoted only if it would otherwise read as something else.
pub fn word(text: &str) -> Cow<'_, str> {
    let numeral = text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit());
    let special = numeral || matches!(text, "" | "true" | "false") || text.starts_with("...");
    if !special && text.chars().all(is_plain) {
        return Cow::Borrowed(text);
    }
    if !text.chars().any(|c| c == '\'' || is_invisible(c)) {
        return Cow::Owned(format!("'{text}'"));
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        if matches!(c, '\\' | '"' | '$' | '!') {
            quoted.push('\\');
        }
        push_visible(&mut quoted, c);
    }
    Cow::Owned(quoted + "\"")
}

/// `text` as one argument of a POSIX shell command that a user may paste.
pub fn shell_word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    match text.to_str() {
        Some(plain) if !plain.is_empty() && plain.chars().all(is_plain) => plain.to_owned(),
        Some(text) if !text.chars().any(is_invisible) => {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", text.as_encoded_bytes().escape_ascii()),
    }
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "._-/+@%".contains(c)
}

/// Controls, and the marks that hide text or change its direction.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}'
        )
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn push_visible(text: &mut String, c: char) {
    if is_invisible(c) {
        // Writing to a `String` cannot fail.
        let _ = write!(text, "{}", c.escape_default());
    } else {
        text.push(c);
    }
}
