//! Doubts about `matching` entries.

use std::path::Path;

use super::Doubter;
use super::spelling::{has_braces, oddity};
use crate::entry::List;
use crate::path::{FrozenPath, Node, within};
use crate::pattern::{Line, Names};
use crate::text::{escaped, word};

impl Doubter<'_> {
    /// Each is the rest of a sentence that starts with the entry.
    pub(super) fn about_patterns(&mut self, under: &FrozenPath, names: &Names) -> Vec<String> {
        let mut doubts = Vec::from_iter(self.about_directory(under));
        if !names.excludes_any() {
            doubts.push("has no pattern that excludes anything".to_owned());
        }
        let mut follows_a_pattern = false;
        for text in names.texts() {
            let line = Line::parse(text).ok().flatten();
            let doubt = match &line {
                None if text.starts_with('#') && !text.starts_with("# ") && text.len() > 1 => {
                    Some(r"it is a comment; write \# to match a name that starts so".to_owned())
                }
                None => None,
                Some(line) if line.is_exception && !follows_a_pattern && names.excludes_any() => {
                    Some("an exception applies only to the patterns before it".to_owned())
                }
                Some(line) => about_line(text, line, names, under.real()),
            };
            follows_a_pattern |= line.is_some_and(|line| !line.is_exception);
            doubts.extend(
                doubt.map(|it| format!("may not mean what it says in {}: {it}", word(text))),
            );
        }
        doubts
    }

    fn about_directory(&mut self, under: &FrozenPath) -> Option<String> {
        let real = under.real();
        if !self.author.can_read(real) {
            return None;
        }
        match self.judge.disk.resolve(real).node {
            Node::Directory => None,
            Node::Missing => {
                let name = real.file_name()?.to_string_lossy();
                let reason = match name.contains(['*', '?']) {
                    true => Some("patterns belong in names".to_owned()),
                    false => oddity(&name),
                };
                let reason = reason.or_else(|| {
                    Some(format!(
                        "did you mean {}?",
                        escaped(self.near_miss(List::Deny, real)?)
                    ))
                })?;
                Some(format!("lies under nothing: {reason}"))
            }
            _ => Some("lies under a file, so it matches nothing; name a directory".to_owned()),
        }
    }
}

fn about_line(text: &str, line: &Line, names: &Names, under: &Path) -> Option<String> {
    let pattern = text.trim_start_matches(['\u{feff}', '!']).trim_end();
    let parents = String::from_utf8(line.plain_parents()).unwrap_or_default();
    if pattern.starts_with('/') && under.parent().is_some() && within(under, pattern.as_ref()) {
        return Some("a pattern starts from `under`, and not from the root".to_owned());
    }
    if line.is_exception && names.excludes(parents.as_ref(), true, false) {
        let parents = word(&parents);
        return Some(format!(
            "nothing is excepted inside {parents}, which is itself excluded"
        ));
    }
    // In a pattern, a backslash or a class is how such a character is written on purpose.
    let is_deliberate = pattern.contains(['\\', '[']) && !has_braces(pattern);
    oddity(pattern).filter(|_| !is_deliberate)
}
