//! Naming a program that was started, signalling it, and hearing what became of it.

use std::process::ExitStatus;
use std::sync::Arc;

use rustix::io::{Errno, Result};
use rustix::process::{Pid, Signal};

/// The process or group that has this id.
pub fn pid(id: u32) -> Result<Pid> {
    i32::try_from(id)
        .ok()
        .and_then(Pid::from_raw)
        .ok_or(Errno::SRCH)
}

/// What became of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Stopped(Signal),
    Exited(ExitStatus),
}

impl Change {
    pub fn stopped_by(number: Option<i32>) -> Self {
        Self::Stopped(
            number
                .and_then(Signal::from_named_raw)
                .unwrap_or(Signal::STOP),
        )
    }
}

/// Signals a program from any thread, or from a signal handler. It does nothing once the program
/// has ended.
#[derive(Clone)]
pub struct Signaller(Arc<dyn Fn(Signal) + Send + Sync>);

impl Signaller {
    /// # Safety
    /// `send` must do only what is safe in a signal handler.
    pub unsafe fn new(send: impl Fn(Signal) + Send + Sync + 'static) -> Self {
        Self(Arc::new(send))
    }

    pub fn send(&self, signal: Signal) {
        (self.0)(signal);
    }

    pub fn kill(&self) {
        self.send(Signal::KILL);
    }
}
