//! Every name in a directory that is about to move.

use std::ffi::OsStr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, openat2, statat};
use rustix::io::{Errno, Result};

use crate::linux::decide::Contents;
use crate::linux::supervisor::handle::Handle;

/// No other name changes while they are read, so that must not take long.
const MOST_NAMES: usize = 100_000;

pub(super) fn of(directory: &Handle) -> Contents {
    let listed = directory.pin().and_then(|top| list(&top));
    listed.map_or(Contents::Unknown, Contents::Names)
}

fn list(top: &OwnedFd) -> Result<Vec<(PathBuf, bool)>> {
    let mut names = Vec::new();
    let mut unread = vec![PathBuf::new()];
    while let Some(inside) = unread.pop() {
        let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
        let path = Path::new(".").join(&inside);
        let directory = openat2(top, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?;
        for entry in Dir::read_from(directory.as_fd())? {
            let entry = entry?;
            let name = match entry.file_name().to_bytes() {
                b"." | b".." => continue,
                name => OsStr::from_bytes(name),
            };
            let kind = match entry.file_type() {
                FileType::Unknown => {
                    let found = statat(&directory, name, AtFlags::SYMLINK_NOFOLLOW)?;
                    FileType::from_raw_mode(found.st_mode)
                }
                kind => kind,
            };
            let is_directory = kind == FileType::Directory;
            unread.extend(is_directory.then(|| inside.join(name)));
            names.push((inside.join(name), is_directory));
            if names.len() > MOST_NAMES {
                return Err(Errno::TOOBIG);
            }
        }
    }
    Ok(names)
}
