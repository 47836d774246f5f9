//! Giving a new file the mode that the kernel would have given the caller's.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::fs::Mode;
use rustix::io::Result;

use super::caller::Caller;
use crate::linux::syscalls::permissions;
use crate::lock;

/// Too short for a process id to come round again.
const REMEMBERED_FOR: Duration = Duration::from_millis(20);
/// More threads than this are not remembered.
const MOST_THREADS: usize = 1024;

/// Reading a umask from `/proc` costs more than the call that needs it, so it is done rarely.
pub(super) struct Umasks(Mutex<Knowledge>);

#[derive(Default)]
struct Knowledge {
    /// Set while no process has set any other.
    everyone: Option<Mode>,
    read: HashMap<i32, (Mode, Instant)>,
    /// The threads whose call to set one has been handed back, and may not have been made yet.
    changing: HashMap<i32, Mode>,
}

impl Umasks {
    pub(super) fn new(initial: Mode) -> Self {
        Self(Mutex::new(Knowledge {
            everyone: Some(initial),
            ..Knowledge::default()
        }))
    }

    /// The caller is about to set its umask.
    pub(super) fn note(&self, mask: Mode, caller: &Caller<'_>) {
        let mut known = lock(&self.0);
        known.everyone.take_if(|usual| *usual != mask);
        known.read.clear();
        if known.changing.len() >= MOST_THREADS {
            known.forget_finished_changes(caller);
        }
        if known.everyone.is_none() {
            known.changing.insert(caller.thread, mask);
        }
    }

    pub(super) fn of<'a>(&'a self, caller: &'a Caller<'a>) -> Umask<'a> {
        Umask(self, caller)
    }

    fn read(&self, caller: &Caller<'_>) -> Result<Mode> {
        let mut known = lock(&self.0);
        let remembered = || {
            let (mask, read) = known.read.get(&caller.thread)?;
            (read.elapsed() < REMEMBERED_FOR).then_some(*mask)
        };
        if let Some(mask) = known.everyone.or_else(remembered) {
            return Ok(mask);
        }
        let is_settled = known.changing.is_empty();
        let status = caller.status()?;
        caller.confirm()?;
        let mask = permissions(status.number("Umask", 8)?);
        if known.read.len() >= MOST_THREADS {
            known.read.clear();
        }
        // Another thread could be in the middle of changing it.
        if is_settled || status.has_one_thread() {
            known.read.insert(caller.thread, (mask, Instant::now()));
        } else {
            known.forget_finished_changes(caller);
        }
        Ok(mask)
    }
}

impl Knowledge {
    fn forget_finished_changes(&mut self, caller: &Caller<'_>) {
        self.changing.retain(|thread, wanted| {
            let now = || caller.procfs().status(*thread)?.number("Umask", 8);
            *thread != caller.thread && now().is_ok_and(|now| permissions(now) != *wanted)
        });
    }
}

/// One caller's, which is read only if a call needs it.
pub(super) struct Umask<'a>(&'a Umasks, &'a Caller<'a>);

impl Umask<'_> {
    /// `mode` under the caller's umask, unless the default ACL of `directory` takes its place.
    pub(super) fn apply(&self, mode: Mode, directory: Option<&Path>) -> Result<Mode> {
        if mode.is_empty() {
            return Ok(mode);
        }
        let masked = mode - self.0.read(self.1)?;
        let has_default = |directory| {
            rustix::fs::getxattr(directory, c"system.posix_acl_default", &mut [0u8; 0]).is_ok()
        };
        Ok(if masked != mode && directory.is_some_and(has_default) {
            mode
        } else {
            masked
        })
    }
}
