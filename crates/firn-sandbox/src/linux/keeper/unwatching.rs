//! Closing an inotify instance without waiting some 10 ms for the kernel.
//!
//! The close waits for a grace period, which the kernel hurries only if no other is under way. A
//! directory that loses its last watch starts another. So each keeps one, of the older kind that is
//! closed without a wait, until the instance has gone.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Result;

use crate::linux::paths::checked;

const F_SETSIG: c_int = 10;
const DN_RENAME: c_int = 0x10;

pub(super) fn close_quickly<'a>(inotify: OwnedFd, watched: impl Iterator<Item = &'a Path>) {
    let stand_ins: Vec<_> = watched.flat_map(stand_in).collect();
    drop(inotify);
    drop(stand_ins);
}

fn stand_in(directory: &Path) -> Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let directory = rustix::fs::open(directory, flags, Mode::empty())?;
    // An event is told by a signal, and this one is ignored.
    for (command, value) in [(F_SETSIG, libc::SIGURG), (libc::F_NOTIFY, DN_RENAME)] {
        // SAFETY: both commands take a number.
        checked(unsafe { libc::fcntl(directory.as_raw_fd(), command, value) })?;
    }
    Ok(directory)
}
