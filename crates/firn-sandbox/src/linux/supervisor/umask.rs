//! Giving a new file the mode that the kernel would have given the caller's.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::Mode;
use rustix::io::Result;

use super::caller::Caller;
use crate::linux::syscalls::permissions;

/// Too short for a process id to come round again.
const REMEMBERED_FOR: Duration = Duration::from_millis(20);

/// Reading a umask from `/proc` costs more than the call that needs it, so it is done rarely.
pub(super) struct Umasks(Mutex<Knowledge>);

enum Knowledge {
    /// No process has set any other.
    Everyone(Mode),
    Varied,
    Last {
        thread: i32,
        mask: Mode,
        read: Instant,
    },
}

impl Umasks {
    pub(super) fn new(initial: Mode) -> Self {
        Self(Mutex::new(Knowledge::Everyone(initial)))
    }

    /// Some process is about to set its umask.
    pub(super) fn note(&self, mask: Mode) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !matches!(*known, Knowledge::Everyone(usual) if usual == mask) {
            *known = Knowledge::Varied;
        }
    }

    pub(super) fn of<'a>(&'a self, caller: &'a Caller<'a>) -> Umask<'a> {
        Umask(self, caller)
    }

    fn read(&self, caller: &Caller<'_>) -> Result<Mode> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match *known {
            Knowledge::Everyone(mask) => Ok(mask),
            Knowledge::Last { thread, mask, read }
                if thread == caller.thread && read.elapsed() < REMEMBERED_FOR =>
            {
                Ok(mask)
            }
            _ => {
                let status = caller.status()?;
                caller.confirm()?;
                let mask = permissions(status.number("Umask", 8)?);
                // Another thread could be in the middle of changing it.
                if status.has_one_thread() {
                    *known = Knowledge::Last {
                        thread: caller.thread,
                        mask,
                        read: Instant::now(),
                    };
                }
                Ok(mask)
            }
        }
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
