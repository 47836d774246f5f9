//! Files in `/proc` and `/dev`, whose meaning depends on who opens them.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use firn_grant::internal::enforcer::Access;
use firn_process::{ProcessInfo, descendants};
use rustix::fs::{Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, fstat, fstatfs, openat2};
use rustix::io::{Errno, Result};
use rustix::process::getpid;

use super::Case;
use super::open::{Open, own, reopen};
use super::resolve::{Found, Named};
use crate::linux::envelope::{DEVICES, Source};
use crate::linux::paths::{Identity, pin};

const CONTROLLING_TERMINAL: &str = "/dev/tty";
const TERMINAL_MAKERS: [&str; 2] = ["/dev/ptmx", "/dev/pts/ptmx"];

/// The pseudo-terminals that commands have made. A handle loses its link when the terminal closes,
/// so one whose number has gone to a stranger is not mistaken for it.
#[derive(Default)]
pub(super) struct Terminals(Mutex<HashMap<Identity, OwnedFd>>);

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
}

/// The process whose directory in `/proc` holds `path`.
pub(super) fn process_at(path: &Path) -> Option<i32> {
    let rest = path.as_os_str().as_bytes().strip_prefix(b"/proc/")?;
    str::from_utf8(rest.split(|byte| *byte == b'/').next()?)
        .ok()?
        .parse()
        .ok()
}

fn is_among(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.as_os_str() == *name)
}

impl Case<'_> {
    /// The keeper is not of the family: the kernel would let the supervisor open all of its own.
    pub(super) fn is_family(&self, process: i32) -> bool {
        process == self.caller.thread || descendants::includes(process)
    }

    /// The verdict on opening what every program may open or none may; `None` for other files.
    pub(super) fn opens_system_file(&self, access: Access, found: &Found) -> Option<bool> {
        let path = found.path()?;
        let permitted = if let Some(process) = process_at(path) {
            self.is_family(process)
        } else if path.starts_with("/proc") {
            access == Access::Read
        } else if is_among(path, &DEVICES)
            || is_among(path, &TERMINAL_MAKERS)
            || self.is_envelope_device(path)
        {
            true
        } else if (path.ends_with("mem") || path.ends_with("environ"))
            && fstatfs(found.anchor()).is_ok_and(|system| system.f_type == PROC_SUPER_MAGIC)
        {
            false
        } else {
            return None;
        };
        Some(permitted && !self.bounds.projection().excludes(access, path))
    }

    fn is_envelope_device(&self, path: &Path) -> bool {
        self.bounds.layout().is_some_and(|layout| {
            matches!(
                layout.enclosing(path).1.source,
                Source::Device | Source::Terminals
            )
        })
    }

    pub(super) fn is_terminal_alias(&self, path: &Path) -> bool {
        path.as_os_str() == CONTROLLING_TERMINAL || is_among(path, &TERMINAL_MAKERS)
    }

    pub(super) fn open_terminal_alias(&self, open: &Open, named: &Named) -> Result<OwnedFd> {
        let flags = own(open.flags) - OFlags::CREATE;
        let open_named = || {
            openat2(
                &named.parent,
                &named.name,
                flags,
                Mode::empty(),
                ResolveFlags::NO_SYMLINKS,
            )
        };
        if named.path.as_os_str() != CONTROLLING_TERMINAL {
            let master = open_named()?;
            return self.supervisor.terminals.adopt(&master).map(|()| master);
        }
        let terminal_of = |id| {
            ProcessInfo::of(id)
                .map(|info| info.terminal)
                .ok_or(Errno::NXIO)
        };
        match terminal_of(self.caller.thread)? {
            device if device == terminal_of(getpid().as_raw_pid())? => open_named(),
            device => self.supervisor.terminals.open(device, flags),
        }
    }
}
