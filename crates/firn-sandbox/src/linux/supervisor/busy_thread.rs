//! Handles on the thread that is making one call after another.
//!
//! Walking to it in `/proc` costs more than most calls do. They stay with their thread, so if its id
//! has gone to another, a look-up through them fails, and never finds a stranger's file.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::{Mode, OFlags, openat};
use rustix::path::DecInt;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::linux::paths::read_link;

/// Opening them pays only for a thread that goes on calling.
const CALLS_IN_A_ROW: u32 = 8;

/// From each method, `None` means only that the answer must be found the long way.
#[derive(Default)]
pub(super) struct BusyThread(Mutex<Streak>);

#[derive(Default)]
struct Streak {
    thread: i32,
    calls: u32,
    handles: Option<Handles>,
}

struct Handles {
    directory: OwnedFd,
    descriptors: OwnedFd,
    /// A pidfd, where the kernel lends descriptors through one.
    lender: Option<OwnedFd>,
}

impl BusyThread {
    /// The object behind a descriptor, or the working directory for `AT_FDCWD`.
    pub(super) fn object(&self, procfs: &OwnedFd, thread: i32, descriptor: i32) -> Option<OwnedFd> {
        self.ask(procfs, thread, |handles| {
            (handles.borrow(descriptor)).or_else(|| handles.through_link(descriptor, handle))
        })
    }

    /// Its path.
    pub(super) fn path(&self, procfs: &OwnedFd, thread: i32, descriptor: i32) -> Option<PathBuf> {
        let text = |directory: &OwnedFd, name: &Path| read_link(directory, name).ok();
        self.ask(procfs, thread, |it| it.through_link(descriptor, text))
    }

    /// A copy of the descriptor itself.
    pub(super) fn borrow(&self, thread: i32, descriptor: i32) -> Option<OwnedFd> {
        let streak = self.0.try_lock().ok().filter(|it| it.thread == thread)?;
        streak.handles.as_ref()?.borrow(descriptor)
    }

    fn ask<T>(
        &self,
        procfs: &OwnedFd,
        thread: i32,
        question: impl FnOnce(&Handles) -> Option<T>,
    ) -> Option<T> {
        let mut streak = self.0.try_lock().ok()?;
        if streak.thread != thread {
            *streak = Streak {
                thread,
                ..Streak::default()
            };
        }
        streak.calls = streak.calls.saturating_add(1);
        if streak.calls == CALLS_IN_A_ROW {
            streak.handles = Handles::on(procfs, thread);
        }
        let answer = question(streak.handles.as_ref()?);
        if answer.is_none() {
            *streak = Streak::default();
        }
        answer
    }
}

impl Handles {
    fn on(procfs: &OwnedFd, thread: i32) -> Option<Self> {
        let directory = handle(procfs, DecInt::new(thread).as_ref())?;
        // Before Linux 6.9 only a process's first thread has one.
        let open = |flags| pidfd_open(Pid::from_raw(thread)?, flags).ok();
        let lender = open(PidfdFlags::from_bits_retain(libc::PIDFD_THREAD));
        let lender = lender.or_else(|| open(PidfdFlags::empty()));
        Some(Self {
            // This comes last, to show that the pidfd is the same thread's.
            descriptors: handle(&directory, "fd".as_ref())?,
            directory,
            lender,
        })
    }

    fn borrow(&self, descriptor: i32) -> Option<OwnedFd> {
        let lender = self.lender.as_ref().filter(|_| descriptor >= 0)?;
        pidfd_getfd(lender, descriptor, PidfdGetfdFlags::empty()).ok()
    }

    fn through_link<T>(
        &self,
        descriptor: i32,
        look: fn(&OwnedFd, &Path) -> Option<T>,
    ) -> Option<T> {
        match descriptor {
            libc::AT_FDCWD => look(&self.directory, "cwd".as_ref()),
            _ => look(&self.descriptors, DecInt::new(descriptor).as_ref()),
        }
    }
}

fn handle(directory: &OwnedFd, name: &Path) -> Option<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    openat(directory, name, flags, Mode::empty()).ok()
}
