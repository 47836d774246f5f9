//! Keeping signals, limits and priorities within the sandbox's own processes.

use firn_process::{Pid, ProcessInfo, descendants};
use rustix::io::{Errno, Result};

use super::Case;
use super::listener::Reply;
use crate::linux::paths::checked;

#[derive(Clone, Copy)]
pub(super) enum ProcessCall {
    /// Signals or changes the process or thread with this id.
    Affect(i32),
    /// `kill` with a first argument of zero or less.
    SignalMany { group: i32, signal: i32 },
}

impl Case<'_> {
    /// The id is in a register, which the caller cannot rewrite, so these can be handed back.
    pub(super) fn process_call(&self, call: ProcessCall) -> Result<Reply> {
        match call {
            ProcessCall::Affect(id) if self.is_family(id) => Ok(Reply::HandBack),
            ProcessCall::Affect(id) if id <= 0 => Err(Errno::INVAL),
            ProcessCall::Affect(id) => {
                Err(ProcessInfo::of(id).map_or(Errno::SRCH, |_| Errno::PERM))
            }
            ProcessCall::SignalMany { group, signal } => self.signal_many(group, signal),
        }
    }

    fn signal_many(&self, group: i32, signal: i32) -> Result<Reply> {
        let own_process = self.caller.process()?;
        let own_group = ProcessInfo::of(own_process).ok_or(Errno::SRCH)?.group;
        self.caller.confirm()?;
        let mut outcome = Err(Errno::SRCH);
        for member in descendants::all() {
            let is_meant = match group {
                0 => member.group == own_group,
                -1 => member.pid.as_raw_pid() != own_process,
                _ => Pid::as_raw(member.group) == group.wrapping_neg(),
            };
            if is_meant {
                // SAFETY: the call takes no pointer, and the id is of one process in the sandbox.
                let sent = checked(unsafe { libc::kill(member.pid.as_raw_pid(), signal) });
                outcome = outcome.or(sent);
            }
        }
        outcome.map(|_| Reply::Done)
    }
}
