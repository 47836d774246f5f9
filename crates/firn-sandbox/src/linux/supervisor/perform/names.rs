//! Making names for a caller.

use rustix::fs::{AtFlags, CWD, FileType, linkat, mkdirat, mknodat, symlinkat};
use rustix::io::Result;

use crate::linux::decide::Place;
use crate::linux::paths::name_for;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::umask::Umask;
use crate::linux::syscalls::New;

pub(super) fn make(place: &Place<Handle>, new: &New, umask: &Umask) -> Result<()> {
    let Handle { anchor, name, .. } = &place.handle;
    let masked = |mode| umask.apply(mode, place.path.parent());
    match *new {
        New::Directory(mode) => mkdirat(anchor, name, masked(mode)?),
        New::Node { kind, mode, device } => {
            let kind = kind.unwrap_or(FileType::RegularFile);
            mknodat(anchor, name, kind, masked(mode)?, device)
        }
        New::Symlink(ref text) => symlinkat(text, anchor, name),
    }
}

pub(super) fn link(object: &Handle, to: &Handle) -> Result<()> {
    let from = name_for(&object.anchor);
    linkat(CWD, from, &to.anchor, &to.name, AtFlags::SYMLINK_FOLLOW)
}
