//! Standing in for one program: its signals, its terminal and its job control.

use std::ffi::{c_int, c_void};
use std::io::{self, IsTerminal};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicI32, AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

use rustix::fs::{FileType, fstat};
use rustix::process::{Signal, kill_current_process_group, kill_process_group};

use crate::child::{Change, Signaller};
use crate::command::Group;
use crate::{Child, Command, LaunchError, signals, terminal};

const FORWARDED: [Signal; 8] = [
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::TERM,
    Signal::USR1,
    Signal::USR2,
    Signal::ALARM,
    Signal::WINCH,
];

const KEYS_AND_WINDOW: [c_int; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP, libc::SIGWINCH];

static PROGRAM: OnceLock<Signaller> = OnceLock::new();
static EARLY_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Which of the two halves of a stop have happened since the job was last continued.
static STOPPING: AtomicU8 = AtomicU8::new(0);
const ASKED_TO_STOP: u8 = 1;
const PROGRAM_STOPPED: u8 = 2;

#[doc(hidden)]
impl Command {
    /// Runs the program as if this process were it. For a process that admits it, does so at once,
    /// then exits.
    pub fn run_in_foreground(&mut self) -> Result<ExitStatus, LaunchError> {
        FORWARDED.into_iter().for_each(hear);
        let had_terminal = self.needs_sandbox() && terminal::in_foreground();
        let own_group = had_terminal && is_interactive();
        if own_group {
            self.group(Group::Foreground);
        } else {
            self.group(Group::Inherit);
            [Signal::TSTP, Signal::CONT].into_iter().for_each(hear);
        }

        self.just_admitted = true;
        let mut child = self.spawn()?;
        // After the fork, freeing it would fault in each of its pages again.
        std::mem::forget(Arc::clone(self.projection()));
        let program = PROGRAM.get_or_init(|| child.signaller());
        if let Some(signal) = Signal::from_named_raw(EARLY_SIGNAL.load(Ordering::SeqCst)) {
            program.send(signal);
        }
        let status = follow(&mut child, own_group);
        if had_terminal {
            terminal::reclaim(child.id());
        }
        let status = status.map_err(LaunchError::lost)?;
        if let Some(signal) = child
            .terminal_signal()
            .filter(|_| own_group && !status.success())
        {
            // The script or make that started us would have had this Ctrl-C too.
            let _ = kill_current_process_group(signal);
        }
        Ok(status)
    }
}

fn hear(signal: Signal) {
    if !signals::is_ignored(signal) {
        // SAFETY: `forward` uses atomics and makes system calls.
        unsafe { signals::handle(signal.as_raw(), forward, libc::SA_RESTART) };
    }
}

/// A stage of a pipeline shares the terminal with the other stages, so it must not take it.
fn is_interactive() -> bool {
    let piped = fstat(io::stdout()).is_ok_and(|stat| {
        matches!(
            FileType::from_raw_mode(stat.st_mode),
            FileType::Fifo | FileType::Socket
        )
    });
    io::stdin().is_terminal() && !piped
}

fn follow(child: &mut Child, own_group: bool) -> io::Result<ExitStatus> {
    loop {
        match child.wait_change()? {
            Change::Exited(status) => return Ok(status),
            Change::Stopped if own_group => stop_with(child)?,
            Change::Stopped => stop_after_both(PROGRAM_STOPPED),
        }
    }
}

/// The shell takes the terminal as soon as this process stops. Until the program has stopped too,
/// it may still read what is typed there, or be putting the terminal's modes back.
fn stop_after_both(half: u8) {
    if STOPPING.fetch_or(half, Ordering::SeqCst) | half == ASKED_TO_STOP | PROGRAM_STOPPED {
        STOPPING.store(0, Ordering::SeqCst);
        signals::raise_uncaught(Signal::TSTP);
        hear(Signal::TSTP);
    }
}

/// Stops this job as Ctrl-Z would have, and resumes the program when the job is continued.
fn stop_with(child: &Child) -> io::Result<()> {
    let group = terminal::pid(child.id())?;
    if terminal::foreground_group() == Some(group) {
        let _ = terminal::take_back();
    }
    kill_current_process_group(Signal::TSTP)?;
    if terminal::in_foreground() {
        let _ = terminal::give_terminal(group);
    }
    let _ = kill_process_group(group, Signal::CONT);
    Ok(())
}

extern "C" fn forward(number: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` to an `SA_SIGINFO` handler.
    let from_kernel = unsafe { (*info).si_pid() == 0 && (*info).si_code > 0 };
    // macOS names the terminal emulator as the sender, so there the signal itself must tell.
    let from_terminal = match number {
        _ if !KEYS_AND_WINDOW.contains(&number) => false,
        _ if cfg!(target_os = "macos") => terminal::in_foreground(),
        _ => from_kernel,
    };
    match (PROGRAM.get(), Signal::from_named_raw(number)) {
        (None, Some(Signal::WINCH)) => {}
        // Neither may take the place of a signal that ends the program.
        (None, Some(Signal::TSTP)) => replace_early_signal(0, number),
        (None, Some(Signal::CONT)) => replace_early_signal(libc::SIGTSTP, 0),
        (None, _) => EARLY_SIGNAL.store(number, Ordering::SeqCst),
        // The terminal signals the whole group, the program included.
        (Some(program), Some(signal)) if !from_terminal => program.send(signal),
        _ => {}
    }
    match number {
        libc::SIGTSTP => stop_after_both(ASKED_TO_STOP),
        libc::SIGCONT => STOPPING.store(0, Ordering::SeqCst),
        _ => {}
    }
}

fn replace_early_signal(old: c_int, new: c_int) {
    let _ = EARLY_SIGNAL.compare_exchange(old, new, Ordering::SeqCst, Ordering::SeqCst);
}
