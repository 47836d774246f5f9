//! One launch's processes, as a budget ends them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use firn_grant::internal::enforcer::{Limit, Limits};
use rustix::process::{Signal, kill_process};

use super::marks::MarkerFiles;
use crate::error::Cause;
use crate::seatbelt::refusals::check_limits;

const PAUSE: Duration = Duration::from_millis(20);

pub(crate) struct Tree {
    marks: MarkerFiles,
    was_cut_short: AtomicBool,
    was_killed: AtomicBool,
}

impl Tree {
    pub(super) fn new(marks: MarkerFiles) -> Self {
        Self {
            marks,
            was_cut_short: AtomicBool::new(false),
            was_killed: AtomicBool::new(false),
        }
    }

    pub(crate) fn terminate(&self) {
        self.send(&[Signal::TERM, Signal::CONT]);
    }

    /// No process here could do that while firn is suspended.
    pub(crate) fn kill_after(&self, _: Duration) {}

    /// What this misses, the sweeper ends once the program has gone.
    pub(crate) fn kill(&self) {
        self.was_killed.store(true, Ordering::SeqCst);
        self.send(&[Signal::KILL]);
    }

    fn send(&self, signals: &[Signal]) {
        for member in self.marks.members() {
            self.was_cut_short.store(true, Ordering::SeqCst);
            for &signal in signals {
                let _ = kill_process(member, signal);
            }
        }
    }

    pub(super) fn was_cut_short(&self) -> bool {
        self.was_cut_short.load(Ordering::SeqCst)
    }

    /// Gives what the program has left the rest of its time to end.
    pub(super) fn await_grace(&self) {
        while self.was_cut_short()
            && !self.was_killed.load(Ordering::SeqCst)
            && !self.marks.members().is_empty()
        {
            std::thread::sleep(PAUSE);
        }
    }
}

/// Nothing measures a tree on macOS, so there is no such value.
pub(crate) enum Gauge {}

impl Gauge {
    pub(crate) fn new(limits: Limits, _: Option<&Arc<Self>>) -> Result<Option<Self>, Cause> {
        check_limits(limits).map(|()| None)
    }

    pub(crate) fn look(&self, _: impl Fn() -> Vec<Arc<Tree>>) -> Result<Duration, Limit> {
        match *self {}
    }

    pub(crate) fn passed_in_kernel(&self) -> Option<Limit> {
        match *self {}
    }
}
