//! Terminals, whose names in `/dev` mean something else to the supervisor than to its callers.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use firn_grant::internal::enforcer::floor;
use firn_process::ProcessInfo;
use rustix::fs::{Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::io::{Errno, Result};
use rustix::process::getpid;

use super::caller::Caller;
use super::handle::{Handle, own, reopen};
use crate::linux::decide::Place;
use crate::linux::paths::{Identity, pin};
use crate::linux::syscalls::Spelled;

/// The pseudo-terminals that commands have made. A handle loses its link when the terminal closes,
/// so one whose number has gone to a stranger is not mistaken for it.
#[derive(Default)]
pub(super) struct Terminals(Mutex<HashMap<Identity, OwnedFd>>);

/// The name of the other end, if a descriptor is a pseudo-terminal's master.
pub(super) fn peer_of(master: i32, caller: &Caller) -> Option<Spelled> {
    let about = caller.procfs().about(caller.thread, master).ok()?;
    let number = about.number("tty-index", 10).ok()?;
    Some(Spelled::plain(format!("{}/{number}", floor::TERMINALS)))
}

impl Terminals {
    pub(super) fn owns(&self, identity: Identity) -> bool {
        self.live().contains_key(&identity)
    }

    fn adopt(&self, master: &OwnedFd) -> Result<()> {
        let name = rustix::pty::ptsname(master, Vec::new())?;
        let terminal = pin(std::ffi::OsStr::from_bytes(name.as_bytes()).as_ref())?;
        self.live().insert(Identity::of_fd(&terminal)?, terminal);
        Ok(())
    }

    fn open(&self, device: u32, flags: OFlags) -> Result<OwnedFd> {
        let terminals = self.live();
        let terminal = terminals
            .values()
            .find(|terminal| fstat(terminal).is_ok_and(|stat| stat.st_rdev == u64::from(device)));
        reopen(terminal.ok_or(Errno::NXIO)?, flags, Mode::empty())
    }

    fn live(&self) -> MutexGuard<'_, HashMap<Identity, OwnedFd>> {
        let mut terminals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        terminals.retain(|_, terminal| fstat(terminal).is_ok_and(|stat| stat.st_nlink > 0));
        terminals
    }

    /// Opens `/dev/tty`, or a name that makes a new terminal, as the caller would.
    pub(super) fn open_alias(
        &self,
        Place { handle, path, .. }: &Place<Handle>,
        flags: OFlags,
        caller: &Caller,
    ) -> Result<OwnedFd> {
        let flags = own(flags) - OFlags::CREATE;
        let open_named = || match handle.is_on_object() {
            true => reopen(&handle.anchor, flags, Mode::empty()),
            false => {
                let rules = ResolveFlags::NO_SYMLINKS;
                openat2(&handle.anchor, &handle.name, flags, Mode::empty(), rules)
            }
        };
        if path != floor::CONTROLLING_TERMINAL {
            let master = open_named()?;
            return self.adopt(&master).map(|()| master);
        }
        let terminal_of = |id| {
            ProcessInfo::of(id)
                .map(|info| info.terminal)
                .ok_or(Errno::NXIO)
        };
        match terminal_of(caller.thread)? {
            device if device == terminal_of(getpid().as_raw_pid())? => open_named(),
            device => self.open(device, flags),
        }
    }
}
