//! Git directories, which are restored whole or not at all.

use std::io;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::within;

use crate::ledger::Replayed;
use crate::log::About;
use crate::spot::walk;

/// The outermost git directory that a path is, or lies in. It may also be a `.git` file.
pub fn git_directory_of<'a>(path: &'a Path, about: &About) -> Option<&'a Path> {
    let recorded = path.ancestors().take_while(|it| about.covers(it));
    let is_git = |it: &&Path| it.ends_with(".git") || about.git_directories.iter().any(|g| g == it);
    let may_be = path.iter().any(|name| name == ".git")
        || about.git_directories.iter().any(|it| within(it, path));
    may_be.then(|| recorded.filter(is_git).last())?
}

/// What other programs have written in a git directory since a log began, at paths that are not in
/// the log. A new branch, say, shares no path with the run, and still needs the commits that it made.
#[derive(Default)]
pub(crate) struct LaterWork {
    /// Some file that git does not write by itself.
    pub(crate) first: Option<PathBuf>,
    /// It may only have been refreshed.
    pub(crate) has_index: bool,
    pub(crate) has_packed_refs: bool,
}

/// Whether git keeps many refs in this one file, and removes the others that held them.
pub(crate) fn packs_refs(path: &Path) -> bool {
    path.ends_with("packed-refs") || path.ends_with("reftable/tables.list")
}

pub(crate) fn later_work(directory: &Path, log: &Replayed) -> LaterWork {
    let mut later = LaterWork::default();
    let _ = walk(directory, |path, spot, found| {
        let is_new = found.modified.min(found.changed) > log.header.started;
        let is_ours = || (log.ledger.id_of(path)).is_some_and(|it| !log.ledger.is_untouched(it));
        if is_new && !found.is_directory() && !is_ours() && !path.ends_with("FETCH_HEAD") {
            later.has_packed_refs |= packs_refs(path);
            match path.ends_with("index") {
                true => later.has_index = true,
                false => drop(later.first.get_or_insert_with(|| path.into())),
            }
        }
        io::Result::Ok(found.is_directory() && spot.may_be_listed())
    });
    later
}
