//! Changing a file's length, mode, owner, times or attributes for a caller.

use std::ffi::CString;

use rustix::fs::{AtFlags, CWD};
use rustix::io::{Errno, Result};

use crate::decision::FileKind;
use crate::linux::decide::Place;
use crate::linux::paths::{checked, name_for};
use crate::linux::supervisor::handle::Handle;
use crate::linux::syscalls::Change;

pub(super) fn change(object: &Place<Handle>, change: &Change) -> Result<()> {
    match change {
        Change::Mode(_) if object.found == Ok(FileKind::Link) => Err(Errno::OPNOTSUPP),
        _ => change_at(&name_for(&object.handle.anchor), change),
    }
}

pub(super) fn change_at(path: &str, change: &Change) -> Result<()> {
    match change {
        Change::Length(length) => {
            let path = CString::new(path).map_err(|_| Errno::INVAL)?;
            // SAFETY: the call reads one string, which outlives it.
            checked(unsafe { libc::truncate(path.as_ptr(), *length) }).map(drop)
        }
        Change::Mode(mode) => rustix::fs::chmod(path, *mode),
        Change::Owner(user, group) => rustix::fs::chown(path, *user, *group),
        Change::Times(times) => rustix::fs::utimensat(CWD, path, times, AtFlags::empty()),
        Change::SetAttribute { name, value, flags } => {
            rustix::fs::setxattr(path, name, value, *flags)
        }
        Change::RemoveAttribute(name) => rustix::fs::removexattr(path, name),
    }
}
