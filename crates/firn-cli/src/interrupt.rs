//! Ending as an interrupted program does.
//!
//! bash takes a plain exit, even with status 130, to mean that Ctrl-C was dealt with, and goes on
//! with its loop or script. It stops only if the program died of the signal.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use firn_sandbox::internal::{Signal, die_of, leads_session};

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Takes note of the signal that ended the program or script.
pub(crate) fn note(signal: Option<i32>) {
    INTERRUPTED.store(signal == Some(Signal::INT.as_raw()), Ordering::Relaxed);
}

/// Dies of that Ctrl-C, if a shell on the same terminal may be waiting to hear of it.
pub(crate) fn pass_on() {
    let shares_terminal = || File::open("/dev/tty").is_ok() && !leads_session();
    if INTERRUPTED.load(Ordering::Relaxed) && shares_terminal() {
        die_of(Signal::INT);
    }
}
