//! The controlling terminal: which process group has it, and its modes.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, getpid, setpgid, setsid, test_kill_process_group};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{
    LocalModes, OptionalActions, Termios, isatty, tcgetattr, tcgetpgrp, tcsetattr,
};

use crate::pid;
use crate::signals::SignalSet;

static CONTROLS_JOBS: AtomicBool = AtomicBool::new(false);

/// Whether this process has a controlling terminal.
pub fn exists() -> bool {
    controlling_terminal().is_ok()
}

/// Whether whoever started this process, such as a shell, has the same terminal.
pub fn is_shared() -> bool {
    // SAFETY: the calls have no preconditions. rustix's assumes that the session has a number.
    exists() && unsafe { libc::getsid(0) != libc::getpid() }
}

/// Whether this process's group has the controlling terminal.
pub fn in_foreground() -> bool {
    own_group().is_some_and(|own| foreground_group() == Some(own))
}

/// Whether this process was given a terminal, and does not merely run beneath one that has it.
pub fn is_on_a_stream() -> bool {
    [stdin(), stdout(), stderr()].into_iter().any(isatty)
}

/// Whether this process's group has a terminal that one of its standard streams leads to.
pub fn in_foreground_of_a_stream() -> bool {
    [stdin(), stdout(), stderr()]
        .into_iter()
        .any(|fd| tcgetpgrp(fd).is_ok_and(|holder| Some(holder) == own_group()))
}

pub fn foreground_group() -> Option<Pid> {
    controlling_terminal().and_then(tcgetpgrp).ok()
}

/// Gives the terminal to a process group. It works from the background too.
#[expect(clippy::disallowed_methods, reason = "the one place that passes it on")]
pub fn give(group: Pid) -> Result<()> {
    let terminal = controlling_terminal()?;
    SignalSet::of(&[libc::SIGTTOU]).blocked(|| rustix::termios::tcsetpgrp(&terminal, group))
}

/// Gives the terminal to this process's group.
pub fn take_back() -> Result<()> {
    give(own_group().ok_or(Errno::SRCH)?)
}

/// Takes the terminal back after a launch. A job that was moved to the background meanwhile leaves
/// it with the shell that holds it.
pub(crate) fn reclaim(launch: u32) {
    let Some(holder) = foreground_group() else {
        return;
    };
    if pid(launch) == Ok(holder) || test_kill_process_group(holder) == Err(Errno::SRCH) {
        let _ = take_back();
    }
}

/// Whether `stream` is a terminal whose program reads single keys, and so draws its own screen.
pub fn is_raw(stream: impl AsFd) -> bool {
    tcgetattr(stream).is_ok_and(|it| !it.local_modes.contains(LocalModes::ICANON))
}

/// Gives the terminal to `group`, if nobody is left in the one that has it.
pub fn give_if_deserted(group: Pid) {
    if foreground_group().is_some_and(|holder| test_kill_process_group(holder) == Err(Errno::SRCH))
    {
        let _ = give(group);
    }
}

/// Waits to be in the foreground, in a group that the terminal can be given back to.
pub fn claim() {
    // Setting the modes stops a background job.
    Modes::save().restore();
    if own_group().is_none() && setpgid(None, None).is_ok() {
        let _ = give(getpid());
    }
}

/// Says that other groups have the terminal only because this process lends it to them.
pub fn begin_job_control() {
    CONTROLS_JOBS.store(true, Ordering::Relaxed);
}

/// Runs `read` with the terminal, if `input` is one and a job of this process has it.
pub fn borrow<T>(input: BorrowedFd<'_>, read: impl FnOnce() -> T) -> T {
    let holder = CONTROLS_JOBS
        .load(Ordering::Relaxed)
        .then(|| tcgetpgrp(input).ok())
        .flatten();
    let Some(holder) = holder.filter(|&holder| Some(holder) != own_group()) else {
        return read();
    };
    let _ = take_back();
    let result = read();
    let _ = give(holder);
    result
}

/// Keeps this process and its programs from a terminal that is someone else's, and its Ctrl-C from
/// them. A process that a shell started as a job of its own stays where it is.
pub fn leave() {
    let _ = setsid();
}

/// The settings of the terminal on standard input, if it is one.
#[derive(Clone, Default)]
pub struct Modes(Option<Termios>);

impl Modes {
    pub fn save() -> Self {
        Self(tcgetattr(stdin()).ok())
    }

    pub fn restore(&self) {
        if let Some(modes) = &self.0 {
            let _ = tcsetattr(stdin(), OptionalActions::Drain, modes);
        }
    }
}

/// `None` in a process namespace that the group's leader is outside of.
fn own_group() -> Option<Pid> {
    // SAFETY: the call has no preconditions. rustix's assumes that the group has a number.
    Pid::from_raw(unsafe { libc::getpgrp() })
}

fn controlling_terminal() -> Result<OwnedFd> {
    rustix::fs::open(
        c"/dev/tty",
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )
}
