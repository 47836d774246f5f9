//! A running program.

use std::io;
use std::process::ExitStatus;

use firn_grant::internal::enforcer::Limit;
use firn_process::{Change, Signaller, pid, terminal};
use rustix::process::{Pid, Signal, kill_current_process_group};

use crate::budget::{Budget, exit_status_past};
use crate::{os, plain};

/// A running program.
///
/// Everything that a confined program starts ends when it does, and dropping its `Child` ends it.
pub struct Child {
    process: Process,
    status: Option<ExitStatus>,
    /// After the process, which must be ended before its control group can go.
    budget: Option<Budget>,
    passed_limit: Option<Limit>,
    /// Set if the process is only a relay.
    elsewhere: Option<Box<dyn Elsewhere>>,
}

/// A program that another firn runs for this one.
pub(crate) trait Elsewhere: Send + Sync {
    fn wait_change(&mut self) -> io::Result<Change>;
    fn passed_limit(&self) -> Option<Limit>;
    /// Whether the last news of a stop still holds.
    fn is_stopped(&self) -> bool;
}

enum Process {
    Plain(plain::Process),
    Confined(os::Confined),
}

impl Child {
    pub(crate) fn plain(process: plain::Process) -> Self {
        Self::new(Process::Plain(process), None)
    }

    pub(crate) fn confined(process: os::Confined, budget: Option<Budget>) -> Self {
        Self::new(Process::Confined(process), budget)
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn relayed(relay: plain::Process, program: Box<dyn Elsewhere>) -> Self {
        Self {
            elsewhere: Some(program),
            ..Self::plain(relay)
        }
    }

    fn new(process: Process, budget: Option<Budget>) -> Self {
        Self {
            process,
            status: None,
            budget,
            passed_limit: None,
            elsewhere: None,
        }
    }

    /// For a program that was still starting when its tree was signalled.
    pub(crate) fn end_at(&mut self, limit: Limit) {
        self.passed_limit = Some(limit);
        self.signaller().send(Signal::TERM);
    }

    /// The limit that ended a program which has just gone. One that was passed later is no cause.
    fn fatal_limit(&self) -> Option<Limit> {
        let (Process::Confined(process), Some(budget)) = (&self.process, &self.budget) else {
            return None;
        };
        let was_ended = budget.heed_kernel() || process.was_cut_short();
        budget.passed().filter(|_| was_ended)
    }

    /// The id of the process that stands for the launch on the host.
    pub fn id(&self) -> u32 {
        match &self.process {
            Process::Plain(process) => process.id(),
            Process::Confined(process) => process.id(),
        }
    }

    /// Waits for the program to end. It is an error if the sandbox had to end it.
    ///
    /// Past the grant's time limit, the status is 124. Past its limit on memory or processes, it is
    /// that of a death by SIGKILL.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            if let Change::Exited(status) = self.wait_change()? {
                return Ok(status);
            }
        }
    }

    /// Ends the program, and with a confined one everything that it started.
    pub fn kill(&mut self) {
        self.signaller().kill();
    }
}

#[doc(hidden)]
impl Child {
    /// [`Child::id`], typed.
    pub fn pid(&self) -> Pid {
        pid(self.id()).unwrap_or_else(|_| unreachable!("a process's id is positive"))
    }

    /// Waits for the program to stop or end.
    pub fn wait_change(&mut self) -> io::Result<Change> {
        if let Some(status) = self.status {
            return Ok(Change::Exited(status));
        }
        let change = match (&mut self.process, &mut self.elsewhere) {
            (Process::Plain(relay), Some(program)) => {
                let change = program.wait_change();
                if !matches!(change, Ok(Change::Stopped(_))) {
                    self.passed_limit = program.passed_limit();
                    relay.end();
                }
                change
            }
            (Process::Plain(process), None) => process.wait_change(),
            (Process::Confined(process), _) => process.wait_change(),
        }?;
        let Change::Exited(status) = change else {
            return Ok(change);
        };
        self.passed_limit = self.passed_limit.or(self.fatal_limit());
        let status = self.passed_limit.map_or(status, exit_status_past);
        self.status = Some(status);
        Ok(Change::Exited(status))
    }

    /// The limit that ended the program, once it has been waited for.
    pub fn passed_limit(&self) -> Option<Limit> {
        self.passed_limit
    }

    pub fn signaller(&self) -> Signaller {
        match &self.process {
            Process::Plain(process) => {
                let target = process.target();
                // SAFETY: sending reads an atomic and makes a system call.
                unsafe { Signaller::new(move |signal| target.send(signal)) }
            }
            Process::Confined(process) => {
                let target = process.target();
                // SAFETY: sending makes system calls, and neither allocates nor locks.
                unsafe { Signaller::new(move |signal| target.send(signal)) }
            }
        }
    }

    /// For a program in this process's group that `signal` has stopped. An editor stops its whole
    /// group on Ctrl-Z, but a confined one's signal does not leave the sandbox, so this sends it on.
    pub fn spread_stop(&self, signal: Signal) {
        let is_stopped = || match &self.process {
            Process::Confined(process) => process.is_stopped(),
            Process::Plain(_) => self.elsewhere.as_ref().is_some_and(|it| it.is_stopped()),
        };
        if signal == Signal::TSTP
            && terminal::is_on_a_stream()
            && terminal::in_foreground()
            // The news is old if this process was stopped and continued with it.
            && is_stopped()
        {
            let _ = kill_current_process_group(signal);
        }
    }

    /// The topmost process that belongs to this launch alone, and leads its group if it has one.
    /// `None` if the launch has already ended.
    pub fn leader(&self) -> Option<Pid> {
        match &self.process {
            Process::Plain(_) => self.program_id(),
            Process::Confined(process) => process.leader(),
        }
    }

    /// The program's own id on the host.
    pub(crate) fn program_id(&self) -> Option<Pid> {
        match &self.process {
            Process::Plain(process) => pid(process.id()).ok(),
            Process::Confined(process) => process.program_id(),
        }
    }

    /// The signal that the terminal last sent to a group of the launch's own.
    pub(crate) fn terminal_signal(&self) -> Option<Signal> {
        match &self.process {
            Process::Plain(_) => None,
            Process::Confined(process) => process.terminal_signal(),
        }
    }
}
