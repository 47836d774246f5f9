//! `glob`, one directory at a time through the guard.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use firn_grant::internal::guard::GuardError;
use firn_grant::internal::messages::word;
use glob::{MatchOptions, Pattern};

use super::paths::or_here;
use crate::Kind;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::meter::Meter;

const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// A refusal of the directory that the pattern spells out is a failure. Beneath it, what may not
/// be read is left out.
pub(super) fn glob(context: &Context, pattern: &str, meter: &mut Meter) -> Result<Vec<OsString>> {
    let literal = pattern.find(['*', '?', '[']).unwrap_or(pattern.len());
    let (start, rest) =
        pattern.split_at(pattern[..literal].rfind('/').map_or(0, |slash| slash + 1));
    if literal == pattern.len() {
        context.require_reading(pattern.as_ref())?;
    } else {
        context.require_reading(or_here(start.as_ref()))?;
    }
    let mut search = Search { context, meter };
    let mut found = BTreeSet::from([PathBuf::from(start)]);
    let mut parts = rest.split('/').filter(|part| !part.is_empty()).peekable();
    while let Some(part) = parts.next() {
        found = match part {
            "**" if parts.peek().is_some() || rest.ends_with('/') => {
                search.directories_beneath(found)?
            }
            "**" => search
                .directories_beneath(found)
                .and_then(|all| search.matching(&all, "*"))?,
            _ if part.contains(['*', '?', '[']) => search.matching(&found, part)?,
            _ => found.iter().map(|directory| directory.join(part)).collect(),
        };
    }
    let guard = context.guard();
    found.retain(|path| match pattern.ends_with('/') {
        true => guard
            .info(path)
            .is_ok_and(|info| info.kind == Kind::Directory),
        false => guard.link_info(path).is_ok(),
    });
    let mut found: Vec<_> = found.into_iter().map(PathBuf::into_os_string).collect();
    found.sort();
    Ok(found)
}

struct Search<'a> {
    context: &'a Context,
    meter: &'a mut Meter,
}

impl Search<'_> {
    fn matching<'d>(
        &mut self,
        directories: impl IntoIterator<Item = &'d PathBuf>,
        part: &str,
    ) -> Result<BTreeSet<PathBuf>> {
        let pattern = Pattern::new(part).map_err(|error| {
            Error::new(format!("{} is not a pattern: {}", word(part), error.msg))
        })?;
        let mut found = BTreeSet::new();
        for directory in directories {
            self.meter.check()?;
            let names = self.names_in(directory)?.into_iter();
            let names =
                names.filter(|name| pattern.matches_with(&name.to_string_lossy(), AS_A_SHELL));
            found.extend(names.map(|name| directory.join(name)));
        }
        Ok(found)
    }

    /// With the directories themselves. Links and hidden directories are not entered.
    fn directories_beneath(&mut self, mut level: BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
        let mut all = BTreeSet::new();
        while !level.is_empty() {
            let mut next = self.matching(&level, "*")?;
            next.retain(|path| {
                self.context
                    .guard()
                    .link_info(path)
                    .is_ok_and(|info| info.kind == Kind::Directory)
            });
            all.extend(std::mem::replace(&mut level, next));
        }
        Ok(all)
    }

    fn names_in(&self, directory: &Path) -> Result<Vec<OsString>> {
        match self.context.guard().list(or_here(directory)) {
            Ok(names) => Ok(names),
            Err(GuardError::Refused(_)) => Ok(Vec::new()),
            Err(GuardError::Io { error, .. })
                if error.kind() == std::io::ErrorKind::PermissionDenied =>
            {
                Ok(Vec::new())
            }
            Err(error) if error.is_absent() => Ok(Vec::new()),
            Err(error) => Err(self.context.failure(error)),
        }
    }
}
