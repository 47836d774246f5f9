//! Running a program as if this process were it.

use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use firn_process::foreground::{self, Launch};
use firn_process::{Change, Pid, Signal, Signaller};

use crate::{Child, Command, LaunchError};

#[doc(hidden)]
impl Command {
    /// Runs the program as if this process were it. For a process that admits it, does so at once,
    /// then exits.
    pub fn run_in_foreground(&mut self) -> Result<ExitStatus, LaunchError> {
        self.spec.just_admitted = true;
        let ended = foreground::run(self.needs_sandbox(), |group| {
            let child = self.group(group).spawn()?;
            // After the fork, freeing it would fault in each of its pages again.
            std::mem::forget(Arc::clone(self.spec.projection()));
            Ok::<_, LaunchError>(Followed(child))
        });
        ended?.map_err(LaunchError::lost)
    }
}

/// Keeps [`Launch`] out of the public API of [`Child`].
struct Followed(Child);

impl Launch for Followed {
    fn id(&self) -> u32 {
        self.0.id()
    }

    fn program_id(&self) -> Option<Pid> {
        self.0.program_id()
    }

    fn signaller(&self) -> Signaller {
        self.0.signaller()
    }

    fn wait_change(&mut self) -> io::Result<Change> {
        self.0.wait_change()
    }

    fn spread_stop(&self, signal: Signal) {
        self.0.spread_stop(signal);
    }

    fn terminal_signal(&self) -> Option<Signal> {
        self.0.terminal_signal()
    }
}
