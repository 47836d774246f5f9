//! Characters that get into a rule by mistake, and names that are one slip from another.

use crate::text::escaped;

const QUOTES: &str = "“”„‟‘’‚‛«»‹›\"'";

/// Hard to see, or to tell from a space.
const UNSEEN: &str = "\u{a0}\u{ad}\u{200b}\u{200c}\u{200d}\u{2060}\u{202f}\u{feff}";

/// Names that are meant as they are, although a neighbour is often one letter away.
const USUAL: [&str; 2] = [".env", ".venv"];

/// What is odd about the characters of `text`, which names nothing.
pub(super) fn oddity(text: &str) -> Option<String> {
    let shown = |c: char| format!("{} (U+{:04X})", escaped(c.to_string()), u32::from(c));
    let ends = || text.chars().next().into_iter().chain(text.chars().last());
    let curly = text.chars().find(|c| !c.is_ascii() && QUOTES.contains(*c));
    if let Some(quote) = ends().find(|c| QUOTES.contains(*c)).or(curly) {
        let kind = if quote.is_ascii() { "" } else { "curly " };
        return Some(format!(
            "it has the {kind}quote {} in it; remove that",
            shown(quote)
        ));
    }
    if let Some(space) = ends().find(|c| c.is_whitespace()) {
        let code = u32::from(space);
        return Some(format!(
            "it has a space (U+{code:04X}) at an end; remove that"
        ));
    }
    let unseen = text.chars().find(|c| UNSEEN.contains(*c) || c.is_control());
    if let Some(unseen) = unseen {
        return Some(format!(
            "it has the character {} in it; remove that",
            shown(unseen)
        ));
    }
    has_braces(text).then(|| "braces are not expanded; write each name out".to_owned())
}

pub(super) fn has_braces(text: &str) -> bool {
    let inside = text.split_once('{').and_then(|(_, it)| it.split_once('}'));
    inside.is_some_and(|(inside, _)| inside.contains(','))
}

/// Whether `written` is `neighbour` with one slip, or in another case. Names that differ only in a
/// digit are most often a series.
pub(super) fn is_near_miss(written: &str, neighbour: &str) -> bool {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_close = || {
        let [a, b] = [written, neighbour].map(str::to_lowercase);
        a == b || (a.chars().count() > 2 && is_one_slip_apart(&a, &b))
    };
    written.len().abs_diff(neighbour.len()) <= 4
        && !USUAL.contains(&written)
        && is_close()
        && letters(written) != letters(neighbour)
}

/// Only what lies between the shared ends is compared, so that long names take no longer.
fn is_one_slip_apart(a: &str, b: &str) -> bool {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs
            .take_while(|(a, b)| a == b)
            .map(|(a, _)| a.len_utf8())
            .sum()
    };
    let start = shared(&mut a.chars().zip(b.chars()));
    let [a, b] = [a, b].map(|it| &it[start..]);
    let end = shared(&mut a.chars().rev().zip(b.chars().rev()));
    let [a, b] = [a, b].map(|it| &it[..it.len() - end]);
    [a, b].iter().all(|it| it.chars().count() <= 2) && strsim::osa_distance(a, b) == 1
}

/// `name` with two neighbouring letters exchanged, in each way, and in lower case.
pub(super) fn slips(name: &str) -> impl Iterator<Item = String> {
    let letters: Vec<_> = name.chars().collect();
    // No file has a longer name.
    let places = if name.len() > 255 { 0 } else { letters.len() };
    let exchanged = (1..places).map(move |at| {
        let mut letters = letters.clone();
        letters.swap(at - 1, at);
        String::from_iter(letters)
    });
    let others = exchanged.chain([name.to_lowercase()]);
    others.filter(move |other| other != name && name.len() > 2)
}

/// For a line of a `.gitignore` that was written as if it were something else.
pub(super) fn foreign_syntax(pattern: &str) -> Option<&'static str> {
    let is_pattern = |piece: &&str| piece.contains('*') || piece.starts_with('.');
    let pieces = pattern.split([',', ';', ' ']).filter(is_pattern);
    let mut escaped = pattern.split('\\').skip(1);
    Some(if has_braces(pattern) {
        return None;
    } else if pattern.contains(" #") {
        "a comment cannot follow a pattern on its line"
    } else if pattern.contains('|')
        || pattern.contains(r"\.")
        || pattern.starts_with('^')
        || pattern.ends_with('$')
    {
        "a pattern is no regular expression; write it as in a .gitignore, such as *.pem"
    } else if pieces.count() > 1 && !pattern.contains(['\\', '[']) {
        "it is taken for one pattern; give each its own line or flag"
    } else if escaped.any(|it| it.starts_with(char::is_alphanumeric)) {
        "a backslash does not separate names here; write /"
    } else {
        return None;
    })
}
