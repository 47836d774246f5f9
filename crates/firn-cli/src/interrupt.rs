//! Ending as an interrupted program does.
//!
//! bash takes a plain exit, even with status 130, to mean that Ctrl-C was dealt with, and goes on
//! with its loop or script. It stops only if the program died of the signal.

use std::sync::atomic::{AtomicBool, Ordering};

use firn_process::signals::die_of;
use firn_process::{Signal, terminal};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Takes note of the signal that ended the program or script.
pub(crate) fn note(signal: Option<i32>) {
    INTERRUPTED.store(signal == Some(Signal::INT.as_raw()), Ordering::Relaxed);
}

/// Dies of that Ctrl-C, if a shell on the same terminal may be waiting to hear of it.
pub(crate) fn pass_on() {
    if INTERRUPTED.load(Ordering::Relaxed) && terminal::is_shared() {
        die_of(Signal::INT);
    }
}
