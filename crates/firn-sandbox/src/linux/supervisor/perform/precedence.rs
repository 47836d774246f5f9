//! Which error a call gets when more than one thing is wrong with it.
//!
//! The kernel checks most arguments before it walks a path, and programs rely on that to ask what
//! it supports. The order differs between versions, so the kernel is asked: the call is made with
//! an empty path, which names nothing.

use rustix::fs::{CWD, Mode, mknodat, openat2, renameat_with};
use rustix::io::{Errno, Result};

use super::metadata::change_at;
use crate::linux::decide::{Facts, Resolved};
use crate::linux::paths::checked;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::listener::Reply;
use crate::linux::syscalls::{Call, Change, New, Target};

/// The answer to a call that has failed with `errno`.
pub(in crate::linux::supervisor) fn first_fault(
    facts: &Facts<Handle>,
    errno: Errno,
) -> Result<Reply> {
    let rehearsed = match (&facts.resolved, facts.call) {
        (Resolved::Open(_, how), _) => {
            openat2(CWD, c"", how.flags, how.mode, how.resolve).map(drop)
        }
        (Resolved::Rename { from, flags, .. }, _) => {
            match (renameat_with(CWD, c"", CWD, c"", *flags), &from.inside) {
                // The source's directory is searched before the destination's.
                (Err(Errno::NOENT), Err(first)) => return Err(*first),
                (Err(Errno::NOENT), Ok(name)) => match name.found {
                    Err(first @ (Errno::ACCESS | Errno::NOTDIR)) => return Err(first),
                    _ => return Err(errno),
                },
                (rehearsed, _) => rehearsed,
            }
        }
        (
            Resolved::Make(
                _,
                New::Node {
                    kind: Some(kind), ..
                },
            ),
            _,
        ) => mknodat(CWD, c"", *kind, Mode::empty(), 0),
        (Resolved::Make(_, New::Symlink(text)), _) if text.is_empty() => return Err(Errno::NOENT),
        (Resolved::Link { from, .. }, _) => return from.object().and(Err(errno)),
        (
            Resolved::Change(_, Change::SetAttribute { .. } | Change::RemoveAttribute(_)),
            Call::Change(Target::OpenFile(_), _),
        ) if errno == Errno::BADF && checks_descriptor_first() => Err(Errno::BADF),
        (Resolved::Change(_, change), _) => change_at("", change),
        _ => Err(Errno::NOENT),
    };
    match rehearsed {
        Err(Errno::NOENT) => Err(errno),
        outcome => outcome.map(|()| Reply::Done),
    }
}

/// Older kernels look at the descriptor before the attribute's name.
fn checks_descriptor_first() -> bool {
    // SAFETY: the call reads one string, and -1 is no file.
    checked(unsafe { libc::fremovexattr(-1, c"".as_ptr()) }) == Err(Errno::BADF)
}
