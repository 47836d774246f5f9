//! Regular expressions for the spellings that a case-insensitive volume takes for one name.
//!
//! Seatbelt sees an existing file by its stored name, but a new one as its maker spelled it.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

/// The characters that Unicode folds to ASCII letters, beside those letters' capitals.
const FOLDS: [(&str, &str); 9] = [
    ("s", "\u{17f}"),
    ("k", "\u{212a}"),
    ("ss", "\u{df}\u{1e9e}"),
    ("st", "\u{fb05}\u{fb06}"),
    ("ff", "\u{fb00}"),
    ("fi", "\u{fb01}"),
    ("fl", "\u{fb02}"),
    ("ffi", "\u{fb03}"),
    ("ffl", "\u{fb04}"),
];

/// Overlapping ligatures multiply, so a longer run of them matches any text instead.
const LONGEST_RUN: usize = 6;

/// Matches `text` alone.
pub(super) fn exactly(text: &str) -> String {
    let mut regex = String::new();
    for character in text.chars() {
        if r"\.+*?()|[]{}^$".contains(character) {
            regex.push('\\');
        }
        regex.push(character);
    }
    regex
}

/// Matches `text` in any case, composed or decomposed.
pub(super) fn folded(text: &str) -> String {
    let characters: Vec<_> = text.nfc().map(|c| c.to_ascii_lowercase()).collect();
    let joins = |a: &char, b: &char| FOLDS.iter().any(|(plain, _)| plain.chars().eq([*a, *b]));
    let runs = characters.chunk_by(joins).map(|run| match run.len() {
        ..=LONGEST_RUN => folded_run(&String::from_iter(run)),
        _ => "[^/]+".to_owned(),
    });
    runs.collect()
}

fn folded_run(run: &str) -> String {
    let mut rest = run.chars();
    let Some(first) = rest.next() else {
        return String::new();
    };
    let mut choices = vec![any_of(forms(first)) + &folded_run(rest.as_str())];
    for (plain, stand_ins) in FOLDS {
        if let Some(rest) = run.strip_prefix(plain) {
            choices.push(any_of(stand_ins.chars().map(String::from)) + &folded_run(rest));
        }
    }
    any_of(choices)
}

fn forms(character: char) -> BTreeSet<String> {
    let upper = character.to_uppercase().to_string();
    let cases = [character.to_string(), upper.to_lowercase(), upper];
    let both = |case: &String| [case.nfc().collect::<String>(), case.nfd().collect()];
    cases
        .iter()
        .flat_map(both)
        .map(|form| exactly(&form))
        .collect()
}

fn any_of(choices: impl IntoIterator<Item = String>) -> String {
    match Vec::from_iter(choices).as_slice() {
        [only] => only.clone(),
        letters if letters.iter().all(|letter| letter.len() == 1) => {
            format!("[{}]", letters.concat())
        }
        several => format!("({})", several.join("|")),
    }
}
