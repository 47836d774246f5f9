//! Keeping the witness and the thread that asks it on one processor.
//!
//! Each waits while the other works, and waking another processor costs more than that work.

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// After this many requests in a row from one processor, the witness's thread moves there.
const STREAK: u32 = 3;

/// Holds this thread on one processor until it is dropped.
pub(super) struct Stay {
    pub(super) processor: usize,
    all: Option<CpuSet>,
}

impl Stay {
    pub(super) fn here() -> Self {
        Self::on(sched_getcpu())
    }

    fn on(processor: usize) -> Self {
        let all = sched_getaffinity(None).ok();
        let all = all.filter(|all| processor < CpuSet::MAX_CPU && all.count() > 1);
        if all.is_some() {
            let mut one = CpuSet::new();
            one.set(processor);
            let _ = sched_setaffinity(None, &one);
        }
        Self { processor, all }
    }
}

impl Drop for Stay {
    fn drop(&mut self) {
        if let Some(all) = &self.all {
            let _ = sched_setaffinity(None, all);
        }
    }
}

/// Where the witness's thread runs.
#[derive(Default)]
pub(super) struct Seat {
    processor: usize,
    streak: u32,
    stay: Option<Stay>,
}

impl Seat {
    pub(super) fn follow(&mut self, processor: usize) {
        if processor != self.processor {
            (self.processor, self.streak, self.stay) = (processor, 0, None);
        }
        self.streak = self.streak.saturating_add(1);
        if self.streak == STREAK {
            self.stay = Some(Stay::on(processor));
        }
    }
}
