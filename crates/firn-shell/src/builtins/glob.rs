//! `glob`, which lists each directory once, through the guard.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use firn_grant::internal::guard::{Browser, GuardError, Listed, Listing};
use firn_grant::internal::messages::word;
use glob::{MatchOptions, Pattern};

use super::paths::or_here;
use crate::Kind;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::meter::Meter;

const WILDCARDS: [char; 3] = ['*', '?', '['];

const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// What lies between two slashes.
enum Part<'a> {
    Name(&'a OsStr),
    Wild(Pattern),
    /// `**`. It enters no link and no hidden directory.
    AnyDepth,
}

/// A path that the parts before each of `positions` match.
struct Visit {
    path: PathBuf,
    positions: BTreeSet<usize>,
    /// Where it was listed, unless only the pattern names it.
    source: Option<(Rc<Listing>, usize)>,
}

struct Search<'a> {
    context: &'a Context,
    browser: Browser<'a>,
    parts: Vec<Part<'a>>,
    wants_directories: bool,
    unvisited: Vec<Visit>,
    found: Vec<OsString>,
}

/// A refusal of the directory that the pattern spells out is a failure. Beneath it, what may not
/// be read is left out.
pub(super) fn glob(context: &Context, pattern: &str, meter: &mut Meter) -> Result<Vec<OsString>> {
    let literal = pattern.find(WILDCARDS).unwrap_or(pattern.len());
    let (start, rest) =
        pattern.split_at(pattern[..literal].rfind('/').map_or(0, |slash| slash + 1));
    if literal == pattern.len() {
        context.require_reading(pattern.as_ref())?;
    } else {
        context.require_reading(or_here(start.as_ref()))?;
    }
    let mut search = Search {
        context,
        browser: context.guard().browser(),
        parts: parts_of(rest)?,
        wants_directories: pattern.ends_with('/'),
        unvisited: vec![Visit {
            path: start.into(),
            positions: [0].into(),
            source: None,
        }],
        found: Vec::new(),
    };
    while let Some(visit) = search.unvisited.pop() {
        meter.check()?;
        search.visit(visit)?;
    }
    search.found.sort();
    search.found.dedup();
    Ok(search.found)
}

fn parts_of(text: &str) -> Result<Vec<Part<'_>>> {
    let ends_open = text.rsplit('/').next() == Some("**");
    let parts = text.split('/').filter(|part| !part.is_empty());
    let part = |part| match part {
        "**" => Ok(Part::AnyDepth),
        _ if !part.contains(WILDCARDS) => Ok(Part::Name(OsStr::new(part))),
        _ => Pattern::new(part)
            .map(Part::Wild)
            .map_err(|error| Error::new(format!("{} is not a pattern: {}", word(part), error.msg))),
    };
    parts.chain(ends_open.then_some("*")).map(part).collect()
}

impl Search<'_> {
    fn visit(&mut self, mut visit: Visit) -> Result<()> {
        for (position, part) in self.parts.iter().enumerate() {
            if matches!(part, Part::AnyDepth) && visit.positions.contains(&position) {
                visit.positions.insert(position + 1);
            }
        }
        if visit.positions.remove(&self.parts.len()) && self.is_wanted(&visit) {
            self.found.push(visit.path.clone().into());
        }
        let mut named = BTreeMap::<_, BTreeSet<_>>::new();
        visit.positions.retain(|&at| match self.parts[at] {
            Part::Name(name) => {
                named.entry(name).or_default().insert(at + 1);
                false
            }
            Part::Wild(_) | Part::AnyDepth => true,
        });
        if !visit.positions.is_empty()
            && let Some(listing) = self.list(&visit)?.map(Rc::new)
        {
            for (index, entry) in listing.entries().iter().enumerate() {
                let mut positions = self.after(entry, &visit.positions);
                if !positions.is_empty() {
                    positions.extend(named.remove(&*entry.name).into_iter().flatten());
                    self.unvisited.push(Visit {
                        path: visit.path.join(&entry.name),
                        positions,
                        source: Some((Rc::clone(&listing), index)),
                    });
                }
            }
        }
        let named = named.into_iter().map(|(name, positions)| Visit {
            path: visit.path.join(name),
            positions,
            source: None,
        });
        self.unvisited.extend(named);
        Ok(())
    }

    fn after(&self, entry: &Listed, positions: &BTreeSet<usize>) -> BTreeSet<usize> {
        let name = entry.name.to_string_lossy();
        let next = |&at: &usize| match &self.parts[at] {
            Part::Wild(pattern) => pattern.matches_with(&name, AS_A_SHELL).then_some(at + 1),
            Part::AnyDepth => (entry.is_directory && !name.starts_with('.')).then_some(at),
            Part::Name(_) => None,
        };
        positions.iter().filter_map(next).collect()
    }

    fn is_wanted(&mut self, Visit { path, source, .. }: &Visit) -> bool {
        match self.wants_directories {
            true => (self.browser.info(path, true)).is_ok_and(|it| it.kind == Kind::Directory),
            false => source.is_some() || self.browser.info(path, false).is_ok(),
        }
    }

    /// `None` for what is absent, or may not be read.
    fn list(&mut self, Visit { path, source, .. }: &Visit) -> Result<Option<Listing>> {
        let path: &Path = or_here(path);
        let listed = match source {
            Some((above, index)) if above.entries()[*index].is_directory => {
                // If a link has just taken its place, that is judged like any other.
                (self.browser.descend(above, *index)).or_else(|_| self.browser.list(path))
            }
            _ => self.browser.list(path),
        };
        match listed {
            Ok(listing) => Ok(Some(listing)),
            Err(GuardError::Refused(_)) => Ok(None),
            Err(GuardError::Io { error, .. })
                if error.kind() == std::io::ErrorKind::PermissionDenied =>
            {
                Ok(None)
            }
            Err(error) if error.is_absent() => Ok(None),
            Err(error) => Err(self.context.failure(error)),
        }
    }
}
