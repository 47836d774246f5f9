//! The time that a command's whole tree has to end, once a limit has been passed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use firn_process::descendants;
use rustix::process::{Signal, getpid, kill_process};

use super::process::{kill_all_in_reach, signal_envelope};

const PAUSE: Duration = Duration::from_millis(5);

/// Shared by the commands that were started since the last one began.
#[derive(Clone, Default)]
pub(super) struct Grace(Arc<AtomicBool>);

impl Grace {
    /// Asks every process to end. A later command is a clean-up, and gets a grace of its own.
    pub(super) fn begin(&mut self) {
        std::mem::take(self).0.store(true, Ordering::SeqCst);
        // Listed first, so that what a program starts in order to tidy up is spared.
        let on_host = (!getpid().is_init()).then(descendants::all);
        for signal in [Signal::TERM, Signal::CONT] {
            signal_envelope(signal.as_raw());
            for process in on_host.iter().flatten() {
                let _ = kill_process(process.pid, signal);
            }
        }
    }

    /// The same, with no time at all.
    pub(super) fn deny(&self) {
        self.0.store(true, Ordering::SeqCst);
        match getpid().is_init() {
            true => kill_all_in_reach(),
            false => descendants::kill_on_sight(),
        }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// Waits until the keeper is alone in its envelope.
pub(super) fn await_empty_envelope() {
    while signal_envelope(0) {
        std::thread::sleep(PAUSE);
    }
}
