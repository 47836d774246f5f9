//! Git directories, which are restored whole or not at all.

use std::io;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::within;

use crate::ledger::Replayed;
use crate::log::About;
use crate::spot::walk;

/// git writes these by itself, and needs nothing from them that an undo could take away.
const INCIDENTAL: [&str; 2] = ["index", "FETCH_HEAD"];

/// The outermost git directory that a path is, or lies in. It may also be a `.git` file.
pub fn git_directory_of<'a>(path: &'a Path, about: &About) -> Option<&'a Path> {
    let recorded = path.ancestors().take_while(|it| about.covers(it));
    let is_git = |it: &&Path| it.ends_with(".git") || about.git_directories.iter().any(|g| g == it);
    let may_be = path.iter().any(|name| name == ".git")
        || about.git_directories.iter().any(|it| within(it, path));
    may_be.then(|| recorded.filter(is_git).last())?
}

/// A file in `directory` that another program has written since `log` began. A new branch, say,
/// shares no path with the run, and still needs the commits that the run made.
pub(crate) fn later_work(directory: &Path, log: &Replayed) -> Option<PathBuf> {
    let mut later = None;
    let _ = walk(directory, |path, spot, found| {
        let is_new =
            !found.is_directory() && found.modified.min(found.changed) > log.header.started;
        let is_incidental = || INCIDENTAL.iter().any(|name| path.ends_with(name));
        let is_ours = || {
            log.ledger
                .id_of(path)
                .is_some_and(|it| !log.ledger.is_untouched(it))
        };
        if is_new && !is_incidental() && !is_ours() {
            later = Some(path.to_owned());
            return Err(io::Error::from(io::ErrorKind::Interrupted));
        }
        Ok(found.is_directory() && spot.may_be_listed())
    });
    later
}
