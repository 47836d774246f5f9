//! Doubts about `matching` entries.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::effort::{Effort, LOOK_UP, SEARCH};
use super::places::why_absent;
use super::spelling::{foreign_syntax, has_braces, oddity, slips};
use super::{Doubter, Record};
use crate::entry::{Entry, List, Target};
use crate::path::{Node, within};
use crate::pattern::{Line, Names};
use crate::place::Place;
use crate::text::{escaped, word};

/// Only this many lines of an entry are compared with the disk.
const MOST_COMPARED: usize = 32;

impl Doubter<'_> {
    /// Each is the rest of a sentence that starts with the entry.
    pub(super) fn about_patterns(
        &mut self,
        record: Record<'_>,
        list: List,
        entry: &Entry,
    ) -> Vec<String> {
        let (Target::Matching { under: place, .. }, Some((under, names))) =
            (entry.target(), entry.pattern())
        else {
            return Vec::new();
        };
        let (under, is_flag) = (under.real(), record.is_flag());
        let mut doubts = Vec::from_iter(self.about_directory(place, under));
        let excludes_any = names.excludes_any();
        if !excludes_any {
            doubts.push("has no pattern that excludes anything".to_owned());
        }
        let mut earlier = HashSet::new();
        for (position, (text, line)) in names.parsed().enumerate() {
            let doubt = match line {
                None if text.starts_with('#') && !text.starts_with("# ") && text.len() > 1 => {
                    Some(r"it is a comment; write \# to match a name that starts so".to_owned())
                }
                None => None,
                Some(_) if is_flag && text.starts_with(r"\!") => Some(
                    "a flag takes no exception; write a `matching entry in a profile".to_owned(),
                ),
                Some(line) if line.is_exception && earlier.is_empty() && excludes_any => {
                    Some("an exception applies only to the patterns before it".to_owned())
                }
                Some(line) if line.is_exception && earlier.contains(&line.shape()) => {
                    Some("it takes back the whole of an earlier line".to_owned())
                }
                Some(line) => {
                    about_line(text, line, names, under, &mut self.effort).or_else(|| {
                        let is_compared = position < MOST_COMPARED && !line.is_exception;
                        let meant =
                            is_compared.then(|| self.meant_by(list, text, line, under))??;
                        Some(format!("it does not match {}", escaped(meant)))
                    })
                }
            };
            earlier.extend(line.filter(|it| !it.is_exception).map(Line::shape));
            doubts.extend(
                doubt.map(|it| format!("may not mean what it says in {}: {it}", word(text))),
            );
        }
        doubts
    }

    /// What lies directly under `under`, is not excluded, and would match but for a slip. It lists
    /// that directory only for a line with a capital, so that the usual launch does not.
    fn meant_by(&mut self, list: List, text: &str, line: &Line, under: &Path) -> Option<PathBuf> {
        let name = text.trim_matches(['/', ' ']);
        let mut candidates = Vec::new();
        if !name.contains(['*', '?', '[', '\\', '/']) {
            candidates.push(name.to_owned());
            if self.is_seen_absent(&under.join(name)) {
                self.effort.spend(name.len() * (LOOK_UP + name.len()))?;
                candidates.extend(slips(name));
            }
        } else if text.contains(char::is_uppercase) {
            self.effort.spend(SEARCH)?;
            let lower = Line::parse(&text.to_lowercase()).ok()??;
            let names = self.listing(under).iter();
            let differs = |it: &&String| lower.covers(it.as_ref()) && !line.covers(it.as_ref());
            candidates.extend(names.filter(differs).take(MOST_COMPARED).cloned());
        }
        let mut paths = candidates.into_iter().map(|it| under.join(it));
        paths.find(|it| self.is_exposed(list, it))
    }

    fn about_directory(&mut self, place: &Place, real: &Path) -> Option<String> {
        if !self.author.can_read(real) {
            return None;
        }
        match self.judge.disk.resolve(real).node {
            Node::Directory => None,
            Node::Missing => {
                let name = real.file_name()?.to_string_lossy();
                let reason = match name.contains(['*', '?']) {
                    true => Some("patterns belong in names".to_owned()),
                    false => why_absent(List::Deny, place),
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

fn about_line(
    text: &str,
    line: &Line,
    names: &Names,
    under: &Path,
    effort: &mut Effort,
) -> Option<String> {
    let pattern = text.trim_start_matches(['\u{feff}', '!']).trim_end();
    let parents = String::from_utf8(line.plain_parents()).unwrap_or_default();
    if pattern.starts_with('/') && under.parent().is_some() && within(under, pattern.as_ref()) {
        return Some("a pattern starts from `under`, and not from the root".to_owned());
    }
    let cost = names.texts().len() * parents.len().pow(2);
    if line.is_exception
        && !parents.is_empty()
        && effort.spend(cost).is_some()
        && names.excludes(parents.as_ref(), true, false)
    {
        let parents = word(&parents);
        return Some(format!(
            "nothing is excepted inside {parents}, which is itself excluded"
        ));
    }
    if let Some(doubt) = foreign_syntax(pattern) {
        return Some(doubt.to_owned());
    }
    // In a pattern, a backslash or a class is how such a character is written on purpose.
    let is_deliberate = pattern.contains(['\\', '[']) && !has_braces(pattern);
    oddity(pattern).filter(|_| !is_deliberate)
}
