//! Changing a file's length, mode, owner, times or attributes for a caller.

use std::ffi::CString;

use rustix::fs::{AtFlags, CWD, chownat, fchmod, utimensat};
use rustix::io::{Errno, Result};

use crate::decision::FileKind;
use crate::linux::decide::Place;
use crate::linux::paths::{checked, name_for};
use crate::linux::supervisor::handle::Handle;
use crate::linux::syscalls::Change;

pub(super) fn change(object: &Place<Handle>, change: &Change) -> Result<()> {
    let handle = &object.handle.anchor;
    let by_name = || change_at(&name_for(handle), change);
    match change {
        Change::Mode(_) if object.found == Ok(FileKind::Link) => Err(Errno::OPNOTSUPP),
        // It is quicker, but takes no handle that only locates.
        Change::Mode(mode) => match fchmod(handle, *mode) {
            Err(Errno::BADF) => by_name(),
            changed => changed,
        },
        Change::Owner(user, group) => chownat(handle, c"", *user, *group, AtFlags::EMPTY_PATH),
        Change::Times(times) => utimensat(handle, c"", times, AtFlags::EMPTY_PATH),
        _ => by_name(),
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
        Change::Times(times) => utimensat(CWD, path, times, AtFlags::empty()),
        Change::SetAttribute { name, value, flags } => {
            rustix::fs::setxattr(path, name, value, *flags)
        }
        Change::RemoveAttribute(name) => rustix::fs::removexattr(path, name),
    }
}
