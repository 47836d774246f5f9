//! Signalling a group of processes for a caller, without those of its members that are outside.

use firn_process::{Pid, ProcessInfo, descendants};
use rustix::io::{Errno, Result};

use crate::linux::paths::checked;
use crate::linux::supervisor::caller::Caller;

/// `group` is as `kill` takes it.
pub(super) fn signal_many(group: i32, signal: i32, caller: &Caller) -> Result<()> {
    let own_process = caller.process()?;
    let own_group = ProcessInfo::of(own_process).ok_or(Errno::SRCH)?.group;
    caller.confirm()?;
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
    outcome.map(drop)
}
