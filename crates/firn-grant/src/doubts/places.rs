//! Doubts about the places and programs of `fs` and `exec`.

use std::fs;
use std::path::{Path, PathBuf};

use super::effort::{LOOK_UP, SEARCH};
use super::spelling::{is_near_miss, oddity, slips};
use super::{Doubter, Record};
use crate::admit::find_program;
use crate::entry::{Entry, List, Reach, Target};
use crate::path::Node;
use crate::place::Place;
use crate::request::Access;
use crate::text::{escaped, word};

/// How many names of one directory are searched for a near miss.
const MOST_NEIGHBOURS: usize = 4096;

const NO_ARGUMENTS: &str = "rules do not see arguments, so a program is allowed or denied whole";

impl Doubter<'_> {
    /// The rest of a sentence that starts with the entry.
    pub(super) fn about_entry(
        &mut self,
        record: Record<'_>,
        list: List,
        entry: &Entry,
    ) -> Option<String> {
        if let Reach::Named { name, search } = entry.reach() {
            return self.about_name(record, list, name, search);
        }
        let (place, real) = (entry.target().place()?, entry.frozen().first()?.real());
        let is_flag = record.is_flag();
        // Such a flag is a path only in case something has that very name.
        let has_pattern = || {
            record
                .part
                .list(list)
                .into_iter()
                .flatten()
                .any(|it| it.pattern().is_some())
        };
        if !self.is_seen_absent(real) || (is_flag && has_pattern()) {
            return None;
        }
        let reason = why_absent(list, place)
            .or_else(|| self.is_a_list(place, real))
            .or_else(|| {
                let meant = || {
                    self.near_miss(list, real)
                        .or_else(|| self.elsewhere(list, place, real))
                };
                let meant = list.excludes().then(meant)??;
                Some(format!("did you mean {}?", escaped(meant)))
            });
        match reason {
            Some(reason) => Some(format!("names nothing: {reason}")),
            None if is_flag && matches!(list, List::Read) => {
                Some(format!("names nothing: there is no {}", escaped(real)))
            }
            None => None,
        }
    }

    fn about_name(
        &mut self,
        record: Record<'_>,
        list: List,
        name: &str,
        search: &[PathBuf],
    ) -> Option<String> {
        let (disk, author) = (&mut self.judge.disk, &mut self.author);
        let mut is_program = |name: &str| {
            let found = disk.search(search, name.as_ref());
            found.is_some_and(|(_, walk)| author.can_read(&walk.real))
        };
        if is_program(name) {
            return None;
        }
        let is_flag = record.is_flag();
        let reason = oddity(name).or_else(|| {
            Some(if name.contains(char::is_whitespace) {
                NO_ARGUMENTS.to_owned()
            } else if name.contains(['*', '?']) {
                "a program's name takes no pattern; name each one, or their directory".to_owned()
            } else if name.contains(',') {
                "it is taken for one name; give each its own entry".to_owned()
            } else if is_flag || list.excludes() {
                self.effort
                    .spend(name.len() * search.len() * (LOOK_UP + name.len()))?;
                format!(
                    "did you mean {}?",
                    word(&slips(name).find(|it| is_program(it))?)
                )
            } else {
                return None;
            })
        })?;
        Some(format!("names no program: {reason}"))
    }

    /// Whether nothing is at `real`, and the author could have found that out.
    pub(super) fn is_seen_absent(&mut self, real: &Path) -> bool {
        self.judge.disk.resolve(real).node == Node::Missing && self.author.can_read(real)
    }

    fn is_a_list(&mut self, place: &Place, real: &Path) -> Option<String> {
        let (_, others) = place.path.split_once([',', ':', ';'])?;
        let text = real.to_str()?;
        let first = Path::new(text.get(..text.len().checked_sub(others.len() + 1)?)?);
        let is_there = self.author.can_read(first) && !self.is_seen_absent(first);
        is_there.then(|| "it is taken for one path; give each its own entry".to_owned())
    }

    /// What is there under nearly the name of `real`, and is not excluded anyway.
    pub(super) fn near_miss(&mut self, list: List, real: &Path) -> Option<PathBuf> {
        self.effort.spend(SEARCH)?;
        let ancestors: Vec<_> = real.ancestors().collect();
        let absent =
            ancestors.partition_point(|it| self.judge.disk.resolve(it).node == Node::Missing);
        let first = ancestors[..absent].last()?;
        let (directory, written) = (first.parent()?, first.file_name()?.to_str()?);
        let rest = real.strip_prefix(first).ok()?;
        let near = self
            .listing(directory)
            .iter()
            .filter(|name| is_near_miss(written, name));
        let meant = near.map(|name| directory.join(name).join(rest).components().collect());
        let meant: Vec<PathBuf> = meant.collect();
        meant.into_iter().find(|it| self.is_exposed(list, it))
    }

    /// For an absolute path: the program of that name, or what it would be in a `.gitignore`.
    fn elsewhere(&mut self, list: List, place: &Place, real: &Path) -> Option<PathBuf> {
        let relative = Path::new(&place.path).strip_prefix("/").ok()?;
        let meant = match list {
            List::DenyExec => {
                find_program(real.file_name()?, self.ctx.cwd(), self.ctx.var("PATH")).ok()?
            }
            _ => self.ctx.cwd().join(relative),
        };
        self.is_exposed(list, &meant).then_some(meant)
    }

    pub(super) fn listing(&mut self, directory: &Path) -> &[String] {
        self.listings.entry(directory.into()).or_insert_with(|| {
            let entries = fs::read_dir(directory).into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let mut names: Vec<_> = names.take(MOST_NEIGHBOURS).collect();
            names.sort();
            names
        })
    }

    /// Whether something is there that the author may see, and that nothing excludes as `list` would.
    pub(super) fn is_exposed(&mut self, list: List, path: &Path) -> bool {
        let access = match list {
            List::Readonly => Access::Write,
            List::DenyExec => Access::Run,
            _ => Access::Read,
        };
        let found = self.judge.disk.resolve(path);
        found.node != Node::Missing
            && self.author.can_read(path)
            && self.author.can_read(&found.real)
            && self.judge.first_exclusion(access, &found.real).is_none()
    }

    /// For an allowance that exclusions leave nothing of.
    pub(super) fn shadow(&mut self, list: List, entry: &Entry) -> Option<String> {
        let access = match list {
            List::Read => Access::Read,
            List::Write => Access::Write,
            List::AllowExec => Access::Run,
            List::Readonly | List::Deny | List::DenyExec => return None,
        };
        let paths = entry.real_paths().into_iter();
        let exclusions = paths.map(|real| self.judge.first_exclusion(access, &real));
        let first = exclusions.collect::<Option<Vec<_>>>()?.into_iter().next()?;
        Some(format!(
            "lies wholly under an exclusion that no allowance lifts: {first}"
        ))
    }
}

/// What the spelling of an absent place shows.
pub(super) fn why_absent(list: List, place: &Place) -> Option<String> {
    let path = &*place.path;
    let last = path.rsplit('/').next().unwrap_or(path);
    if let Some(oddity) = oddity(path.strip_prefix("./").unwrap_or(path)) {
        return Some(oddity);
    }
    let reason = if path.contains(['*', '?']) {
        return Some(match (Target::patterns_in(place).pop(), list) {
            (None, _) => "it is no valid pattern either, so `matching would refuse it".to_owned(),
            (Some(entry), List::Deny | List::Readonly) => {
                format!("a place takes no pattern; write {entry}")
            }
            (Some(entry), _) => {
                format!("only deny and readonly of fs take patterns, written as {entry}")
            }
        });
    } else if matches!(list, List::AllowExec | List::DenyExec) && last.contains(' ') {
        NO_ARGUMENTS
    } else if path.starts_with(['$', '%']) || path.contains("${") {
        "variables are not expanded there; write the path itself"
    } else if path.starts_with('~') && path.contains('/') {
        "another user's ~ is not expanded; write the path itself"
    } else if path.starts_with('!') && list.excludes() {
        "only `matching takes exceptions, each to its own patterns"
    } else if cfg!(unix) && path.contains('\\') {
        "a backslash is part of a name here; separate names with /"
    } else {
        return None;
    };
    Some(reason.to_owned())
}
