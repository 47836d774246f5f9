//! The seccomp filter: what no confined program may call, and what the supervisor sees first.

use std::os::fd::{FromRawFd, OwnedFd};

use rustix::io::Errno;

use super::{bpf, table};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::checked;
use crate::linux::plan::Plan;

pub(in crate::linux) struct Filter {
    program: Vec<libc::sock_filter>,
    has_supervisor: bool,
    has_door: bool,
}

impl Filter {
    pub(in crate::linux) fn new(plan: &Plan) -> Self {
        Self {
            program: bpf::compile(table::cases(plan)),
            has_supervisor: plan.has_supervisor(),
            has_door: plan.has_door(),
        }
    }

    /// Binds the calling thread and all that it starts. Returns the supervisor's end, if any call
    /// is trapped.
    pub(in crate::linux) fn install(&self) -> Result<Option<OwnedFd>, Failure> {
        const STEP: &str = "install a seccomp filter";
        if !self.has_supervisor && !self.has_door {
            return self.load(0).map(|_| None).to(STEP);
        }
        let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let loaded = match self.load(listener | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
            // Before Linux 5.19 a signal can make a program repeat a call that was performed.
            Err(Errno::INVAL) => self.load(listener),
            loaded => loaded,
        };
        match loaded {
            // A knock then fails, and all else holds.
            Err(Errno::BUSY) if !self.has_supervisor => self.load(0).map(|_| None).to(STEP),
            Err(Errno::BUSY) => Err(Failure::AlreadySupervised),
            // SAFETY: with this flag the call returns a new descriptor that nothing else owns.
            loaded => Ok(Some(unsafe {
                OwnedFd::from_raw_fd(loaded.to(STEP)? as i32)
            })),
        }
    }

    fn load(&self, flags: libc::c_ulong) -> rustix::io::Result<i64> {
        let program = libc::sock_fprog {
            len: self.program.len() as u16,
            filter: self.program.as_ptr().cast_mut(),
        };
        // Older kernels otherwise turn on a mitigation that slows every confined program.
        let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the kernel copies `len` instructions from a vector that outlives the call.
        checked(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        })
    }
}
