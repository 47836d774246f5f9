//! A quick look at the commonest calls, which find or read a file where nothing is withheld.
//!
//! It spares them the walk. No guarantee rests on it: it hands a call back only under a plan that
//! lets any call of that kind go back, wherever it turns out to lead.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;
use rustix::fs::{Access as Asked, CWD, Mode, OFlags, ResolveFlags, fstat, lstat, openat2};
use rustix::io::{Errno, Result};

use super::detours;
use super::walk::file_kind;
use crate::decision::FileKind;
use crate::linux::paths::Identity;
use crate::linux::plan::Plan;
use crate::linux::supervisor::caller::Caller;
use crate::linux::syscalls::{Call, Open, Spelled, Target};

/// A path as the caller spelled it, made absolute.
struct Route {
    spelled: PathBuf,
    /// Where it ends if no link is on the way.
    end: PathBuf,
    follows: bool,
    /// Whether the kernel follows nothing at all, as it is one name in an open directory.
    is_one_step: bool,
}

/// Whether the whole of resolving and deciding would only hand the call back.
pub(in crate::linux::supervisor) fn is_for_the_kernel(
    plan: &Plan,
    call: &Call,
    caller: &Caller<'_>,
) -> bool {
    let route = |path, follows| Route::plain(plan, path, follows, caller);
    match call {
        _ if plan.is_observed() => false,
        Call::Look(Target::Path { path, follow }, _) => {
            route(path, *follow).is_some_and(|it| it.has_no_link())
        }
        Call::AskFor(Target::Path { path, follow }, asked) if !asked.contains(Asked::WRITE_OK) => {
            let may_read =
                |end| !plan.has_patterns() && plan.projection().permits(Access::Read, end);
            route(path, *follow).as_ref().is_some_and(|it| {
                (!asked.contains(Asked::READ_OK) || may_read(&it.end)) && it.has_no_link()
            })
        }
        Call::Open(path, how) if how.only_locates() && !how.is_in_memory => {
            route(path, how.follows()).is_some_and(|it| it.has_no_link())
        }
        Call::Open(path, how) if how.can_only_read() && plan.read_rules().is_some() => {
            route(path, how.follows())
                .is_some_and(|it| plan.hands_back_reads_at(&it.end) && it.opens_at_once(plan, how))
        }
        _ => false,
    }
}

impl Route {
    /// `None` unless the command sees there just what the kernel does.
    fn plain(plan: &Plan, path: &Spelled, follows: bool, caller: &Caller<'_>) -> Option<Self> {
        let text = path.text.as_bytes();
        let mut end = match text.first()? {
            b'/' => PathBuf::from("/"),
            _ => caller.path_of(path.base).ok().filter(|it| it.has_root())?,
        };
        let spelled = end.join(&path.text);
        for name in text.split(|byte| *byte == b'/') {
            if name == b".." && !plan.shows_plainly(&end) {
                return None;
            } else if !name.is_empty() {
                detours::step(&mut end, OsStr::from_bytes(name));
            }
        }
        plan.shows_plainly(&end).then(|| Self {
            is_one_step: !follows && !text.contains(&b'/'),
            spelled,
            end,
            follows,
        })
    }

    fn has_no_link(&self) -> bool {
        // Asking for a directory spares most calls a descriptor.
        self.is_one_step
            || matches!(
                self.locate(OFlags::DIRECTORY),
                Ok(_) | Err(Errno::NOENT | Errno::NOTDIR)
            )
    }

    /// The tracer must hear of an open that may wait, as that of a FIFO does. A denied file is known
    /// by its identity, before the keeper hears that it has moved.
    fn opens_at_once(&self, plan: &Plan, how: &Open) -> bool {
        let found = match self.is_one_step {
            true if how.flags.contains(OFlags::DIRECTORY) => return true,
            true => lstat(&self.spelled),
            false => self.locate(OFlags::empty()).and_then(fstat),
        };
        match found {
            Ok(found) => {
                file_kind(&found) != FileKind::Special
                    && !plan.has_lost_sight_of(Identity::of(&found), &self.end)
            }
            Err(errno) => matches!(errno, Errno::NOENT | Errno::NOTDIR),
        }
    }

    fn locate(&self, mut flags: OFlags) -> Result<OwnedFd> {
        flags.set(OFlags::NOFOLLOW, !self.follows);
        let (path, flags): (&Path, _) = (&self.spelled, flags | OFlags::PATH | OFlags::CLOEXEC);
        openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    }
}
