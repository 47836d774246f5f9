//! Keeping a caller and the supervisor on one processor while a descriptor passes between them.
//!
//! The kernel's synchronous wake-ups do not cover that step, so each would be woken on another
//! processor. That costs more than the open itself.

use std::sync::Mutex;

use rustix::process::Pid;
use rustix::thread::{CpuSet, gettid, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::lock;

/// One of the supervisor's threads. It stays where it is held, for the calls that follow at once.
pub(super) struct Seat {
    thread: Pid,
    /// While it is held, the processors that it had.
    former: Mutex<Option<CpuSet>>,
}

/// Gives the caller its own processors back when dropped, which is before it resumes.
pub(super) struct SameProcessor(Pid, CpuSet);

impl Seat {
    pub(super) fn of_this_thread() -> Self {
        Self {
            thread: gettid(),
            former: Mutex::new(None),
        }
    }

    pub(super) fn thread(&self) -> Pid {
        self.thread
    }

    /// Only the seat's own thread calls this.
    pub(super) fn share_with(&self, caller: i32) -> Option<SameProcessor> {
        let caller = Pid::from_raw(caller)?;
        let (theirs, here) = (sched_getaffinity(Some(caller)).ok()?, sched_getcpu());
        if theirs.count() < 2 || here >= CpuSet::MAX_CPU || !theirs.is_set(here) {
            return None;
        }
        let mut only_here = CpuSet::new();
        only_here.set(here);
        let mut former = lock(&self.former);
        if former.is_none() {
            *former = Some(sched_getaffinity(None).ok()?);
            let _ = sched_setaffinity(None, &only_here);
        }
        let _ = sched_setaffinity(Some(caller), &only_here);
        Some(SameProcessor(caller, theirs))
    }

    /// The thread must call this before it ends, as its id may then go to another.
    pub(super) fn let_go(&self) {
        if let Some(former) = lock(&self.former).take().as_ref() {
            let _ = sched_setaffinity(Some(self.thread), former);
        }
    }
}

impl Drop for SameProcessor {
    fn drop(&mut self) {
        let _ = sched_setaffinity(Some(self.0), &self.1);
    }
}
