//! Running a program as if this process were it.

use std::cell::Cell;
use std::io;
use std::process::ExitStatus;
use std::sync::Arc;

use firn_grant::internal::enforcer::Limit;
use firn_process::foreground::{self, Launch};
use firn_process::{Change, Pid, Signal, Signaller};

use crate::{Child, Command, LaunchError};

/// How a program in the foreground ended.
pub struct Ending {
    pub status: ExitStatus,
    pub passed_limit: Option<Limit>,
}

#[doc(hidden)]
impl Command {
    /// Runs the program as if this process were it. For a process that admits it, does so at once,
    /// then exits.
    pub fn run_in_foreground(&mut self) -> Result<Ending, LaunchError> {
        self.spec.just_admitted = true;
        // Inside a run, the outer firn puts the program in this process's group.
        let is_isolated = self.needs_sandbox() && !crate::os::is_inside_a_run();
        let passed_limit = Cell::new(None);
        let ended = foreground::run(is_isolated, |group| {
            let child = self.group(group).spawn()?;
            // SAFETY: this is the only launch that the process makes.
            unsafe { self.spec.pipes().close() };
            // After the fork, freeing it would fault in each of its pages again.
            std::mem::forget(Arc::clone(self.spec.projection()));
            Ok::<_, LaunchError>(Followed(child, &passed_limit))
        });
        Ok(Ending {
            status: ended?.map_err(LaunchError::lost)?,
            passed_limit: passed_limit.get(),
        })
    }
}

/// Keeps [`Launch`] out of the public API of [`Child`], and notes the limit that ended it.
struct Followed<'a>(Child, &'a Cell<Option<Limit>>);

impl Launch for Followed<'_> {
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
        let change = self.0.wait_change();
        self.1.set(self.0.passed_limit());
        change
    }

    fn spread_stop(&self, signal: Signal) {
        self.0.spread_stop(signal);
    }

    fn terminal_signal(&self) -> Option<Signal> {
        self.0.terminal_signal()
    }
}
