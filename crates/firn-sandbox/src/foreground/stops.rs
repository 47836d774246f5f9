//! Stopping when the program does, and no sooner.
//!
//! The shell takes the terminal as soon as this process stops. Until the program has stopped too,
//! it may still read what is typed there, or be putting the terminal's modes back.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;

use rustix::process::{Pid, Signal, kill_current_process_group, kill_process_group};

use super::relay;
use crate::{Child, signals, terminal};

/// Which of the two halves of a stop have happened since the job was last continued.
static STOPPING: AtomicU8 = AtomicU8::new(0);
const ASKED_TO_STOP: u8 = 1;
const PROGRAM_STOPPED: u8 = 2;

/// Takes note of a signal to a job whose program is in this process's group. Safe in a handler.
pub(super) fn note(signal: Signal) {
    match signal {
        Signal::TSTP => stop_after_both(ASKED_TO_STOP),
        Signal::CONT => STOPPING.store(0, SeqCst),
        _ => {}
    }
}

/// The program was stopped by `signal`. It `is_apart` if it was launched with the terminal.
pub(super) fn follow(child: &Child, signal: Signal, is_apart: bool) {
    let program = child.program_id();
    match program.and_then(|id| terminal::group_apart(id, child.id())) {
        Some(group) if is_apart => follow_apart(group, signal, stop_own_group),
        // It chose that group itself, which must not let it stop anyone else.
        Some(group) if terminal::is_on_a_stream() => follow_apart(group, signal, stop_self),
        Some(_) => {}
        None => follow_in_group(child, signal),
    }
}

fn follow_in_group(child: &Child, signal: Signal) {
    // The terminal has then stopped the whole group.
    if wants_terminal(signal) {
        return;
    }
    if STOPPING.load(SeqCst) & ASKED_TO_STOP == 0 {
        child.spread_stop(signal);
    }
    stop_after_both(PROGRAM_STOPPED);
}

fn stop_after_both(half: u8) {
    if STOPPING.fetch_or(half, SeqCst) | half == ASKED_TO_STOP | PROGRAM_STOPPED {
        STOPPING.store(0, SeqCst);
        stop_self();
    }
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
        let _ = terminal::give_terminal(group);
    }
    let _ = kill_process_group(group, Signal::CONT);
}

fn stop_self() {
    if !signals::is_ignored(Signal::TSTP) {
        signals::raise_uncaught(Signal::TSTP);
        relay::hear(Signal::TSTP);
    }
}

fn stop_own_group() {
    if !signals::is_ignored(Signal::TSTP) {
        signals::restore_default(libc::SIGTSTP);
    }
    let _ = kill_current_process_group(Signal::TSTP);
    relay::hear(Signal::TSTP);
}

fn wants_terminal(signal: Signal) -> bool {
    matches!(signal, Signal::TTIN | Signal::TTOU)
}
