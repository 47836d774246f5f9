//! Where a path that an envelope does not show leads on the host.
//!
//! The answer goes only into a decision. Nothing is ever performed on it.

use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, ResolveFlags, openat2, statat};
use rustix::io::Errno;

use super::walk::{MOST_LINKS, file_kind};
use crate::decision::FileKind;
use crate::linux::decide::Hidden;
use crate::linux::paths::read_link;
use crate::linux::supervisor::caller::Procfs;

/// Within a root, the kernel gives up on `..` if anything on the machine is renamed meanwhile.
const ATTEMPTS: usize = 64;

/// `None` if the host lacks the directory too.
pub(super) fn look_up(
    root: &OwnedFd,
    procfs: &Procfs,
    mut path: PathBuf,
    follow: bool,
) -> Option<Hidden> {
    for _ in 0..MOST_LINKS {
        let (directory, name) = match path.parent().zip(path.file_name()) {
            Some((directory, name)) => (directory, Path::new(name)),
            None => (&*path, Path::new(".")),
        };
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let rules = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
        let attempt = |_| openat2(root, directory, flags, Mode::empty(), rules);
        let is_settled = |opened: &Result<_, _>| !matches!(opened, Err(Errno::AGAIN));
        let parent = (0..ATTEMPTS).map(attempt).find(is_settled)?.ok()?;
        let directory = procfs.path_of(parent.as_fd()).ok()?;
        let found = match statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => Some(file_kind(&stat)),
            Err(Errno::NOENT) => None,
            Err(_) => return None,
        };
        if !(follow && found == Some(FileKind::Link)) {
            let path = directory.join(name).components().collect();
            return Some(Hidden { path, found });
        }
        path = directory.join(read_link(&parent, name).ok()?);
    }
    None
}
