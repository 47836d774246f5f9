//! Which error a call gets when more than one thing is wrong with it.
//!
//! The kernel checks most arguments before it walks a path, and programs rely on that to ask what
//! it supports. The order differs between versions, so the kernel is asked: the call is made with
//! an empty path, which names nothing.

use rustix::fs::{AtFlags, CWD, FileType, Mode, mknodat, openat2, renameat_with, statat};
use rustix::io::{Errno, Result};

use super::Case;
use super::call::{Call, Target};
use super::listener::Reply;
use super::metadata::Change;
use super::names::{NameChange, New};
use crate::linux::paths::checked;

impl Case<'_> {
    /// The answer to a call that has failed with `errno`.
    pub(super) fn first_fault(&self, call: &Call, errno: Errno) -> Result<Reply> {
        let rehearsed = match call {
            Call::Open(open) => openat2(CWD, c"", open.flags, open.mode, open.resolve).map(drop),
            Call::Name(NameChange::Rename { from, flags, .. }) => {
                match renameat_with(CWD, c"", CWD, c"", *flags) {
                    // The source's directory is searched before the destination's.
                    Err(Errno::NOENT) => {
                        statat(self.name(from)?.parent, c".", AtFlags::empty()).and(Err(errno))
                    }
                    rehearsed => rehearsed,
                }
            }
            Call::Name(NameChange::Make(_, New::Node { mode, .. })) if mode & libc::S_IFMT != 0 => {
                mknodat(CWD, c"", FileType::from_raw_mode(*mode), Mode::empty(), 0)
            }
            Call::Name(NameChange::Make(_, New::HardLink(source))) => {
                return self.find(source)?.pin().and(Err(errno));
            }
            Call::Name(NameChange::Make(_, New::Symlink(text))) if text.is_empty() => {
                return Err(Errno::NOENT);
            }
            Call::Change(
                Target::OpenFile(_),
                Change::SetAttribute { .. } | Change::RemoveAttribute(_),
            ) if errno == Errno::BADF && checks_descriptor_first() => Err(Errno::BADF),
            Call::Change(_, change) => change.apply_at(""),
            _ => Err(Errno::NOENT),
        };
        match rehearsed {
            Err(Errno::NOENT) => Err(errno),
            outcome => outcome.map(|()| Reply::Done),
        }
    }
}

/// Older kernels look at the descriptor before the attribute's name.
fn checks_descriptor_first() -> bool {
    // SAFETY: the call reads one string, and -1 is no file.
    checked(unsafe { libc::fremovexattr(-1, c"".as_ptr()) }) == Err(Errno::BADF)
}
