//! Making, removing and moving names for a caller.

use std::ffi::OsString;
use std::path::Path;
use std::sync::PoisonError;

use firn_grant::internal::enforcer::Access;
use rustix::fs::{AtFlags, CWD, FileType, Mode, RenameFlags, linkat, mkdirat, symlinkat, unlinkat};
use rustix::io::{Errno, Result};

use super::Case;
use super::call::{Spelled, Target, permissions};
use super::listener::Reply;
use super::resolve::{Found, Named};
use crate::linux::keeper::NewPlace;
use crate::linux::paths::{name_for, pin};

pub(super) enum NameChange {
    Make(Spelled, New),
    Remove(Spelled, AtFlags),
    Rename {
        from: Spelled,
        to: Spelled,
        flags: RenameFlags,
    },
}

pub(super) enum New {
    Directory(Mode),
    Node { mode: u32, device: u64 },
    Symlink(OsString),
    HardLink(Target),
}

impl Case<'_> {
    pub(super) fn change_name(&self, change: &NameChange) -> Result<Reply> {
        let _moving = self
            .supervisor
            .tree
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        let outcome = match change {
            NameChange::Make(path, new) => self.name(path).map(|named| self.make(&named, new)),
            NameChange::Remove(path, flags) => {
                self.name(path).map(|named| self.remove(&named, *flags))
            }
            NameChange::Rename { from, to, flags } => self
                .name(from)
                .and_then(|from| Ok(self.rename(&from, &self.name(to)?, *flags))),
        };
        outcome.unwrap_or_else(|errno| self.unresolved(errno))
    }

    /// Whether an absent place to write would be made in this directory. It is mounted read-only,
    /// and pip, for one, asks before it makes its cache.
    pub(super) fn would_take_new_place(&self, directory: &Spelled) -> bool {
        let found = self.look_up(directory, true);
        let (Some(layout), Ok(Found::Named(named))) = (self.bounds.layout(), found) else {
            return false;
        };
        layout.awaited(&named.path).any(|place| {
            let nearest = place.ancestors().find(|above| pin(above).is_ok());
            nearest == Some(&named.path)
        })
    }

    fn may_change(&self, named: &Named) -> bool {
        self.permits_at(Access::Write, &named.path, &named.parent)
    }

    /// Refuses a name that may not be made. Where an exclusion or an allowance is reached through
    /// the name, only what is `plain`, and so leads nowhere else, may have it.
    pub(super) fn judge_new(&self, named: &Named, plain: bool) -> Result<()> {
        if self.may_change(named) && (plain || !self.bounds.pins(&named.path)) {
            return Ok(());
        }
        Err(if named.stat().is_ok() {
            Errno::EXIST
        } else {
            Errno::ACCESS
        })
    }

    fn make(&self, named: &Named, new: &New) -> Result<Reply> {
        let Named {
            parent, name, path, ..
        } = named;
        if let New::Directory(_) = new
            && let Some(place) = self.place_meant_by(named)
        {
            return self.make(&place, new);
        }
        if let (New::Directory(mode), Some(layout)) = (new, self.bounds.layout())
            && layout.awaits(path, true)
            && named.stat().is_err()
        {
            let place = NewPlace {
                path: path.clone(),
                is_directory: true,
                mode: self.masked(*mode, None)?,
            };
            return self.perform(|| self.supervisor.setting.errands.make(place));
        }
        if self.bounds.kernel_holds_writes(path) {
            return Ok(Reply::HandBack);
        }
        match new {
            New::Directory(mode) => {
                if self.bounds.layout().is_some() || !self.bounds.leads_to_write_place(path) {
                    self.judge_new(named, true)?;
                }
                let mode = self.masked(*mode, path.parent())?;
                self.perform(|| mkdirat(parent, name, mode))
            }
            New::Node { mode, device } => {
                let kind = if mode & libc::S_IFMT == 0 {
                    FileType::RegularFile
                } else {
                    FileType::from_raw_mode(*mode)
                };
                self.judge_new(named, kind == FileType::RegularFile)?;
                let mode = self.masked(permissions((*mode).into()), path.parent())?;
                self.perform(|| rustix::fs::mknodat(parent, name, kind, mode, *device))
            }
            New::Symlink(text) => {
                self.judge_new(named, false)?;
                self.perform(|| symlinkat(text, parent, name))
            }
            New::HardLink(source) => self.link(source, named),
        }
    }

    /// A second name would let the file be written, so the first must be writable too.
    fn link(&self, source: &Target, named: &Named) -> Result<Reply> {
        let source = self.find(source)?;
        let object = source.pin()?;
        self.judge_new(named, false)?;
        if !self.permits(Access::Write, &source) {
            // Callers copy the file when told this.
            let refusal = if self.permits(Access::Read, &source) {
                Errno::XDEV
            } else {
                Errno::ACCESS
            };
            return Err(if named.stat().is_ok() {
                Errno::EXIST
            } else {
                refusal
            });
        }
        self.perform(|| {
            linkat(
                CWD,
                name_for(&object),
                &named.parent,
                &named.name,
                AtFlags::SYMLINK_FOLLOW,
            )
        })
    }

    fn remove(&self, named: &Named, flags: AtFlags) -> Result<Reply> {
        if self.bounds.kernel_holds_writes(&named.path) {
            return Ok(Reply::HandBack);
        }
        let is_link = || {
            named
                .stat()
                .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::Symlink)
        };
        if !self.may_change(named) || (self.bounds.pins(&named.path) && is_link()) {
            return named.stat().and(Err(Errno::ACCESS));
        }
        // The kernel refuses to remove `.` and `..`, wherever they lead.
        let is_own_name = Path::new(&named.name).file_name().is_some();
        let layout = self.bounds.layout().filter(|_| is_own_name);
        if layout.is_some_and(|layout| layout.is_write_place(&named.path)) {
            // Paths cannot be judged on a mount that has been taken off.
            if self.bounds.projection().pins(&named.path) {
                return Err(Errno::BUSY);
            }
            let errands = &self.supervisor.setting.errands;
            return self.perform(|| errands.remove(named.path.clone(), flags));
        }
        self.perform(|| unlinkat(&named.parent, &named.name, flags))
    }

    fn rename(&self, from: &Named, to: &Named, flags: RenameFlags) -> Result<Reply> {
        if self.bounds.kernel_holds_writes(&from.path) && self.bounds.kernel_holds_writes(&to.path)
        {
            return Ok(Reply::HandBack);
        }
        let refusal = if !self.may_change(from) {
            Errno::ACCESS
        } else if !self.may_change(to) {
            if flags.is_empty() && self.rewrites_nothing(from, to) {
                return self.remove(from, AtFlags::empty());
            }
            Errno::ACCESS
        } else if self.bounds.pins(&from.path) {
            Errno::BUSY
        } else if !self.bounds.pins(&to.path) {
            return self.perform(|| {
                rustix::fs::renameat_with(&from.parent, &from.name, &to.parent, &to.name, flags)
            });
        } else if flags.contains(RenameFlags::EXCHANGE) {
            Errno::BUSY
        } else {
            // `mv` then copies, and each name that it makes is judged.
            Errno::XDEV
        };
        from.stat()?;
        Err(
            if flags.contains(RenameFlags::NOREPLACE) && to.stat().is_ok() {
                Errno::EXIST
            } else {
                refusal
            },
        )
    }
}
