//! Opening a file for a caller.

use std::os::fd::{AsFd, OwnedFd};

use firn_grant::internal::enforcer::Access;
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, openat2};
use rustix::io::{Errno, Result};

use super::Case;
use super::call::{Spelled, permissions};
use super::listener::Reply;
use super::resolve::{Found, Named};
use crate::linux::keeper::NewPlace;
use crate::linux::paths::{Identity, kind_of, name_for};

/// Every flag that `open` knows. It ignores the rest, where `openat2` refuses them.
const KNOWN_FLAGS: u32 = 0o37_777_703;
/// How often a name may turn into a link under the supervisor's hands before the caller is told.
const ATTEMPTS: usize = 8;

pub(super) struct Open {
    pub(super) path: Spelled,
    pub(super) flags: OFlags,
    pub(super) mode: Mode,
    pub(super) resolve: ResolveFlags,
}

impl Open {
    pub(super) fn new(path: Spelled, flags: u32, mode: u64) -> Self {
        let flags = OFlags::from_bits_retain(flags & KNOWN_FLAGS);
        let makes_a_file = flags.contains(OFlags::CREATE) || flags.contains(OFlags::TMPFILE);
        Self {
            path,
            flags,
            mode: permissions(if makes_a_file { mode } else { 0 }),
            resolve: ResolveFlags::empty(),
        }
    }

    pub(super) fn reads(&self) -> bool {
        self.flags & OFlags::ACCMODE != OFlags::WRONLY
    }

    pub(super) fn writes(&self) -> bool {
        self.flags.intersects(OFlags::ACCMODE | OFlags::TRUNC)
    }

    pub(super) fn creates(&self) -> bool {
        self.flags.contains(OFlags::CREATE)
    }

    pub(super) fn is_exclusive(&self) -> bool {
        self.flags.contains(OFlags::CREATE | OFlags::EXCL)
    }

    pub(super) fn follows(&self) -> bool {
        !self.flags.contains(OFlags::NOFOLLOW) && !self.is_exclusive()
    }
}

impl Case<'_> {
    pub(super) fn open(&self, open: &Open) -> Result<Reply> {
        let changes = (open.writes() || open.creates()) && !open.flags.contains(OFlags::PATH);
        if !changes && !self.traps.reads {
            return Ok(Reply::HandBack);
        }
        if open.flags.contains(OFlags::PATH) {
            // The kernel cannot pass such a descriptor on. Callers fall back to `openat`.
            return Err(Errno::NOSYS);
        }
        for _ in 0..ATTEMPTS {
            let found = match self.look_up_to_open(open) {
                Ok(found) => found,
                Err(errno) => return self.unresolved(errno),
            };
            let is_nameless = open.flags.contains(OFlags::TMPFILE);
            let scratch = is_nameless.then(|| self.scratch_in_place_of(&found));
            match self.open_found(open, &scratch.flatten().unwrap_or(found)) {
                Err(Errno::LOOP) if open.follows() => {}
                outcome => return outcome,
            }
        }
        Err(Errno::LOOP)
    }

    fn open_found(&self, open: &Open, found: &Found) -> Result<Reply> {
        if let Found::Named(named) = found
            && open.creates()
            && self
                .bounds
                .layout()
                .is_some_and(|layout| layout.awaits(&named.path, false))
        {
            return self.open_new_place(open, named);
        }
        if found
            .path()
            .map_or(self.bounds.kernel_is_narrower(), |path| {
                self.bounds.kernel_holds_writes(path)
            })
        {
            return Ok(Reply::HandBack);
        }
        let may = |access| {
            self.opens_system_file(access, found)
                .unwrap_or_else(|| self.permits(access, found))
        };
        if (open.reads() && !may(Access::Read)) || (open.writes() && !may(Access::Write)) {
            return self.open_refused(open, found);
        }
        match found {
            Found::Named(named) if self.is_terminal_alias(&named.path) => {
                self.hand_over(open, || self.open_terminal_alias(open, named))
            }
            Found::Named(_) if open.creates() && !self.permits(Access::Write, found) => {
                self.open_existing(open, found.pin().map_err(|errno| missing(open, errno))?)
            }
            Found::Named(named) => {
                let mode = self.masked(
                    open.mode,
                    if open.creates() {
                        named.path.parent()
                    } else {
                        Some(&named.path)
                    },
                )?;
                let rules = ResolveFlags::NO_SYMLINKS | (open.resolve & ResolveFlags::NO_XDEV);
                self.hand_over(open, || {
                    openat2(&named.parent, &named.name, own(open.flags), mode, rules)
                })
            }
            Found::Object(object, path) => {
                // `O_TMPFILE` makes a file in it.
                let mode = self.masked(open.mode, path.as_deref())?;
                self.hand_over(open, || reopen(object, open.flags, mode))
            }
        }
    }

    /// A standard stream, or a terminal made inside, can be opened again wherever it lies.
    fn open_refused(&self, open: &Open, found: &Found) -> Result<Reply> {
        let object = found.pin().map_err(|errno| missing(open, errno))?;
        let identity = Identity::of_fd(&object)?;
        let streams = || {
            self.supervisor
                .setting
                .streams
                .iter()
                .filter(|stream| stream.identity == identity)
        };
        let is_stream = (!open.reads() || streams().any(|stream| stream.reads))
            && (!open.writes() || streams().any(|stream| stream.writes));
        match kind_of(&object)? {
            _ if is_stream || self.supervisor.terminals.owns(identity) => {
                self.open_existing(open, object)
            }
            _ if open.is_exclusive() => Err(Errno::EXIST),
            FileType::Symlink => Err(Errno::LOOP),
            FileType::Directory if open.writes() && !open.flags.contains(OFlags::TMPFILE) => {
                Err(Errno::ISDIR)
            }
            _ => Err(Errno::ACCESS),
        }
    }

    fn open_existing(&self, open: &Open, object: impl AsFd) -> Result<Reply> {
        self.hand_over(open, || reopen(object, open.flags, open.mode))
    }

    /// Only the keeper can make a place that the envelope does not show yet.
    fn open_new_place(&self, open: &Open, named: &Named) -> Result<Reply> {
        let mode = self.masked(open.mode, None)?;
        self.caller.confirm()?;
        match self.supervisor.setting.errands.make(NewPlace {
            path: named.path.clone(),
            is_directory: false,
            mode,
        }) {
            Err(Errno::EXIST) if !open.is_exclusive() => {}
            made => made?,
        }
        let flags = own(open.flags) - OFlags::CREATE - OFlags::EXCL;
        self.hand_over(open, || {
            openat2(
                CWD,
                &named.path,
                flags,
                Mode::empty(),
                ResolveFlags::NO_SYMLINKS,
            )
        })
    }

    fn hand_over(&self, open: &Open, opening: impl FnOnce() -> Result<OwnedFd>) -> Result<Reply> {
        self.caller.confirm()?;
        let close_on_exec = open.flags.contains(OFlags::CLOEXEC);
        self.post.interruptibly(&self.caller, || {
            opening().map(|file| Reply::Descriptor {
                file,
                close_on_exec,
                is_new: open.is_exclusive(),
            })
        })
    }
}

/// Opens the very object that a handle is on.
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

/// The error for a name that may not be made, and that could not be found.
fn missing(open: &Open, errno: Errno) -> Errno {
    match errno {
        Errno::NOENT if open.creates() => Errno::ACCESS,
        other => other,
    }
}
