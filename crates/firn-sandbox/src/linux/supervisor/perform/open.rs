//! Opening a file for a caller.

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{
    CWD, FileType, MemfdFlags, Mode, OFlags, ResolveFlags, Stat, fstat, ftruncate, memfd_create,
    openat2,
};
use rustix::io::{Errno, Result, retry_on_intr};

use crate::decision::FileKind;
use crate::linux::account_names::MissingNames;
use crate::linux::decide::{Opening, Place};
use crate::linux::paths::{Identity, kind_of};
use crate::linux::place_requests::{NewPlace, PlaceRequests};
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::{Handle, own, reopen};
use crate::linux::supervisor::listener::Reply;
use crate::linux::supervisor::records::Records;
use crate::linux::supervisor::resolve::file_kind;
use crate::linux::supervisor::umask::Umask;
use crate::linux::syscalls::Open;

pub(super) fn open(
    file: &Place<Handle>,
    mut how: Open,
    opening: Opening,
    caller: &Caller,
    records: &Records,
    places: &PlaceRequests,
    names: &MissingNames,
) -> Result<Reply> {
    let (handle, umask) = (&file.handle, records.umasks.of(caller));
    // A caller that has no room for the descriptor must find its file whole. Others keep the flag,
    // as some file systems need it, and an overlay would copy the contents first.
    let empties_later = empties(file, how) && caller.is_short_of_descriptors();
    if empties_later {
        how.flags.remove(OFlags::TRUNC);
    }
    let opened = match opening {
        Opening::Freely => freely(file, how, &umask),
        // By its name, as the other way would drop `O_NOFOLLOW` from the flags that it shows.
        Opening::Existing if file.found == Ok(FileKind::Special) => {
            let (flags, mode) = (how.flags - OFlags::CREATE, Mode::empty());
            let opened = freely(file, Open { flags, mode, ..how }, &umask);
            opened.map_err(|errno| unless_missing(errno, how))
        }
        Opening::Existing => reopen(existing(handle, how)?, how.flags, how.mode),
        Opening::SameObject => {
            let object = existing(handle, how)?;
            // A new file may have got the number of one that was removed.
            let same = |it: Stat| {
                Some(Identity::of(&it)) == handle.identity && Ok(file_kind(&it)) == file.found
            };
            match fstat(&object).is_ok_and(same) {
                true => reopen(object, how.flags, how.mode),
                false => Err(Errno::ACCESS),
            }
        }
        Opening::Completed => completed(file, how, names),
        Opening::NewPlace => new_place(file, how, &umask, places),
        Opening::Terminal => records.terminals.open_alias(file, how.flags, caller),
    }?;
    let close_on_exec = how.flags.contains(OFlags::CLOEXEC);
    if empties_later && kind_of(&opened)? == FileType::RegularFile {
        let number = caller.give(opened.as_fd(), close_on_exec)?;
        return retry_on_intr(|| ftruncate(&opened, 0)).map(|()| Reply::Value(number));
    }
    Ok(Reply::Descriptor {
        file: opened,
        close_on_exec,
        is_new: how.is_exclusive(),
        number: None,
    })
}

/// Whether it empties a file that is there, through a descriptor that could do so afterwards.
fn empties(file: &Place<Handle>, how: Open) -> bool {
    how.flags.contains(OFlags::TRUNC)
        && !how.is_exclusive()
        && [OFlags::WRONLY, OFlags::RDWR].contains(&(how.flags & OFlags::ACCMODE))
        && matches!(file.found, Ok(FileKind::File | FileKind::Program))
}

fn freely(file: &Place<Handle>, how: Open, umask: &Umask) -> Result<OwnedFd> {
    let Place { handle, path, .. } = file;
    // `O_TMPFILE` makes a file in the directory that it names.
    let directory = match how.is_nameless() {
        true => Some(&**path),
        false => path.parent(),
    };
    let mode = umask.apply(how.mode, directory)?;
    if handle.is_on_object() {
        return reopen(&handle.anchor, how.flags, mode);
    }
    let rules = ResolveFlags::NO_SYMLINKS | (how.resolve & ResolveFlags::NO_XDEV);
    openat2(&handle.anchor, &handle.name, own(how.flags), mode, rules)
}

fn completed(file: &Place<Handle>, how: Open, names: &MissingNames) -> Result<OwnedFd> {
    let original = File::from(reopen(existing(&file.handle, how)?, how.flags, how.mode)?);
    let copy = File::from(memfd_create(c"names", MemfdFlags::CLOEXEC)?);
    let written = names.complete(&file.path, &original, &copy);
    written.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))?;
    reopen(copy, how.flags, how.mode)
}

fn existing(handle: &Handle, how: Open) -> Result<OwnedFd> {
    handle.pin().map_err(|errno| unless_missing(errno, how))
}

/// A file that would have to be made is refused.
fn unless_missing(errno: Errno, how: Open) -> Errno {
    match errno {
        Errno::NOENT if how.creates() => Errno::ACCESS,
        other => other,
    }
}

fn new_place(
    file: &Place<Handle>,
    how: Open,
    umask: &Umask,
    places: &PlaceRequests,
) -> Result<OwnedFd> {
    match places.make(NewPlace {
        path: file.path.clone(),
        is_directory: false,
        mode: umask.apply(how.mode, None)?,
    }) {
        Err(Errno::EXIST) if !how.is_exclusive() => {}
        made => made?,
    }
    let flags = own(how.flags) - OFlags::CREATE - OFlags::EXCL;
    openat2(
        CWD,
        &file.path,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}
