//! Changing a file's length, mode, owner, times or attributes for a caller.

use std::ffi::{CString, OsString};
use std::os::fd::OwnedFd;
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use rustix::fs::{AtFlags, CWD, FileType, Gid, Mode, Timestamps, Uid, XattrFlags};
use rustix::io::{Errno, Result};

use super::Case;
use super::call::Target;
use super::listener::Reply;
use crate::linux::envelope::DEVICES;
use crate::linux::paths::{Identity, checked, kind_of, name_for};

pub(super) enum Change {
    Length(i64),
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    SetAttribute {
        name: OsString,
        value: Vec<u8>,
        flags: XattrFlags,
    },
    RemoveAttribute(OsString),
}

impl Change {
    pub(super) fn owner(user: u64, group: u64) -> Self {
        let given = |id: u64| Some(id as u32).filter(|id| *id != u32::MAX);
        Self::Owner(
            given(user).map(Uid::from_raw),
            given(group).map(Gid::from_raw),
        )
    }

    pub(super) fn is_of_contents(&self) -> bool {
        matches!(self, Self::Length(_))
    }

    fn apply(&self, object: &OwnedFd) -> Result<()> {
        match self {
            Self::Mode(_) if kind_of(object)? == FileType::Symlink => Err(Errno::OPNOTSUPP),
            _ => self.apply_at(&name_for(object)),
        }
    }

    pub(super) fn apply_at(&self, name: &str) -> Result<()> {
        match self {
            Self::Length(length) => {
                let name = CString::new(name).map_err(|_| Errno::INVAL)?;
                // SAFETY: the call reads one string, which outlives it.
                checked(unsafe { libc::truncate(name.as_ptr(), *length) }).map(drop)
            }
            Self::Mode(mode) => rustix::fs::chmod(name, *mode),
            Self::Owner(user, group) => rustix::fs::chown(name, *user, *group),
            Self::Times(times) => rustix::fs::utimensat(CWD, name, times, AtFlags::empty()),
            Self::SetAttribute {
                name: key,
                value,
                flags,
            } => rustix::fs::setxattr(name, key, value, *flags),
            Self::RemoveAttribute(key) => rustix::fs::removexattr(name, key),
        }
    }
}

impl Case<'_> {
    /// Never handed back: Landlock does not judge most of these.
    pub(super) fn change(&self, target: &Target, change: &Change) -> Result<Reply> {
        let found = self.find(target)?;
        let object = found.pin()?;
        if self.permits(Access::Write, &found) || self.is_own_output(&object)? {
            return self.perform(|| change.apply(&object));
        }
        let is_device = |path: &Path| DEVICES.iter().any(|device| path == *device);
        match change {
            // As in `touch "$LOG"`, where the log is `/dev/null`.
            Change::Times(_) if found.path().is_some_and(is_device) => Ok(Reply::Done),
            _ => Err(Errno::ACCESS),
        }
    }

    /// A file that a standard stream writes to, or a terminal made inside.
    fn is_own_output(&self, object: &OwnedFd) -> Result<bool> {
        let identity = Identity::of_fd(object)?;
        let is_stream = self
            .supervisor
            .setting
            .streams
            .iter()
            .any(|stream| stream.writes && stream.identity == identity);
        Ok((is_stream && kind_of(object)? == FileType::RegularFile)
            || self.supervisor.terminals.owns(identity))
    }
}
