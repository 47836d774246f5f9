//! Keeping a caller and the supervisor on one processor while a descriptor passes between them.
//!
//! The kernel's synchronous wake-ups do not cover that step, so each would be woken on another
//! processor. That costs more than the open itself.

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// Gives both threads their own processors back when dropped, which is before the caller resumes.
pub(super) struct SameProcessor([(Option<Pid>, CpuSet); 2]);

impl SameProcessor {
    pub(super) fn with(caller: i32) -> Option<Self> {
        let caller = Some(Pid::from_raw(caller)?);
        let (theirs, ours) = (
            sched_getaffinity(caller).ok()?,
            sched_getaffinity(None).ok()?,
        );
        let here = sched_getcpu();
        if theirs.count() < 2 || here >= CpuSet::MAX_CPU || !theirs.is_set(here) {
            return None;
        }
        let mut only_here = CpuSet::new();
        only_here.set(here);
        let threads = [(caller, theirs), (None, ours)];
        for (thread, _) in threads {
            let _ = sched_setaffinity(thread, &only_here);
        }
        Some(Self(threads))
    }
}

impl Drop for SameProcessor {
    fn drop(&mut self) {
        for (thread, processors) in &self.0 {
            let _ = sched_setaffinity(*thread, processors);
        }
    }
}
