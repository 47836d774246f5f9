//! The resolver's hold on what it found, so that the thing judged is the thing acted on.

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2, stat};
use rustix::io::Result;

use crate::linux::decide::Place;
use crate::linux::paths::{Identity, name_for};

/// A name in a directory, as the `*at` calls take one.
pub(super) struct Handle {
    /// The directory, or the object itself if the name is empty.
    pub(super) anchor: OwnedFd,
    /// With its trailing slash, if it was spelled with one.
    pub(super) name: OsString,
    /// Whether it was reached without a link or a `..`.
    pub(super) is_literal: bool,
    /// The object that was there.
    pub(super) identity: Option<Identity>,
    /// Whether it has lost the name by which it was opened.
    pub(super) is_deleted: bool,
}

impl Handle {
    pub(super) fn on(object: OwnedFd) -> Self {
        Self {
            anchor: object,
            name: OsString::new(),
            is_literal: false,
            identity: None,
            is_deleted: false,
        }
    }

    pub(super) fn is_on_object(&self) -> bool {
        self.name.is_empty()
    }

    /// Whether it has a name of its own, and not `.` or `..`.
    pub(super) fn is_entry(&self) -> bool {
        let mut parts = self.name.as_encoded_bytes().split(|byte| *byte == b'/');
        !matches!(parts.next(), None | Some(b"" | b"." | b".."))
    }

    pub(super) fn has_slash(&self) -> bool {
        self.name.as_encoded_bytes().ends_with(b"/")
    }

    /// A descriptor for the object that is there now, even if that is a link.
    pub(super) fn pin(&self) -> Result<OwnedFd> {
        if self.is_on_object() {
            return rustix::io::fcntl_dupfd_cloexec(&self.anchor, 0);
        }
        openat2(
            &self.anchor,
            &self.name,
            OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW,
            Mode::empty(),
            ResolveFlags::NO_SYMLINKS,
        )
    }
}

/// A path by which the kernel finds the object at `place`. A link to it is best, since a program
/// takes its name from the path, and since a pipe has no other.
pub(super) fn spelling_of(place: &Place<Handle>) -> &Path {
    let leads_there =
        |link: &&PathBuf| stat(*link).ok().map(|it| Identity::of(&it)) == place.handle.identity;
    place.links.iter().find(leads_there).unwrap_or(&place.path)
}

/// Opens the very object that a descriptor is on.
pub(super) fn reopen(object: impl AsFd, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    openat2(
        CWD,
        name_for(&object),
        own(flags) - OFlags::NOFOLLOW,
        mode,
        ResolveFlags::empty(),
    )
}

/// The supervisor must not come to have a terminal, or leak a file to a command that is starting.
pub(super) fn own(flags: OFlags) -> OFlags {
    flags | OFlags::NOCTTY | OFlags::CLOEXEC
}
