//! Stopping when the program does, and no sooner.
//!
//! The shell takes the terminal as soon as this process stops. Until the program has stopped too,
//! it may still read what is typed there, or be putting the terminal's modes back.

use rustix::process::{Pid, Signal, kill_process_group};

use super::launch::Launch;
use super::relay::{self, stop_own_group, stop_self};
use crate::group::group_apart;
use crate::terminal;

/// The program was stopped by `signal`. It `is_apart` if it was launched with the terminal.
pub(super) fn follow(child: &impl Launch, signal: Signal, is_apart: bool) {
    let program = child.program_id();
    match program.and_then(|id| group_apart(id, child.id())) {
        Some(group) if is_apart => follow_apart(group, signal, stop_own_group),
        // It chose that group itself, which must not let it stop anyone else.
        Some(group) if terminal::is_on_a_stream() => follow_apart(group, signal, stop_self),
        Some(_) => {}
        None => follow_in_group(child, signal),
    }
}

fn follow_in_group(child: &impl Launch, signal: Signal) {
    // The terminal has then stopped the whole group.
    if wants_terminal(signal) {
        return;
    }
    if !relay::was_asked_to_stop() {
        child.spread_stop(signal);
    }
    relay::note_program_stopped();
}

/// Stops this job as Ctrl-Z would have, and resumes the program's `group` when it is continued.
fn follow_apart(group: Pid, signal: Signal, stop: fn()) {
    let has_terminal = terminal::foreground_group() == Some(group);
    // A job that was brought back while it ran has the terminal, and only needs to lend it again.
    if !(wants_terminal(signal) && (has_terminal || terminal::in_foreground())) {
        if has_terminal {
            let _ = terminal::take_back();
        }
        stop();
    }
    if terminal::in_foreground() {
        let _ = terminal::give(group);
    }
    let _ = kill_process_group(group, Signal::CONT);
}

fn wants_terminal(signal: Signal) -> bool {
    matches!(signal, Signal::TTIN | Signal::TTOU)
}
