//! Process groups, and which of them has the terminal.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, setpgid, setsid, test_kill_process_group};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{isatty, tcgetpgrp, tcsetpgrp};

use crate::command::Group;
use crate::signals::SignalSet;

/// Gives the controlling terminal to a process group. It works from the background too.
pub fn take_terminal(group: u32) -> std::io::Result<()> {
    Ok(give_terminal(pid(group)?)?)
}

/// Whether this process's group has the controlling terminal.
pub(crate) fn in_foreground() -> bool {
    own_group().is_some_and(|own| foreground_group() == Some(own))
}

/// Whether this process was given a terminal, and does not merely run beneath one that has it.
pub(crate) fn is_on_a_stream() -> bool {
    [stdin(), stdout(), stderr()].into_iter().any(isatty)
}

pub(crate) fn foreground_group() -> Option<Pid> {
    controlling_terminal().and_then(tcgetpgrp).ok()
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

/// `None` in a process namespace that the group's leader is outside of.
pub fn own_group() -> Option<Pid> {
    // SAFETY: the call has no preconditions. rustix's assumes that the group has a number.
    Pid::from_raw(unsafe { libc::getpgrp() })
}

/// The group of `program`, if that is the `launch`'s or one that it made, as shells and `timeout`
/// do. Any other that it has joined holds strangers, whom it must not have signalled for it.
pub(crate) fn group_apart(program: Pid, launch: u32) -> Option<Pid> {
    // SAFETY: as for `own_group`.
    let group = unsafe { libc::getpgid(program.as_raw_pid()) };
    Pid::from_raw(group.max(0)).filter(|&group| group == program || pid(launch) == Ok(group))
}

/// Whether this process leads its session.
pub fn leads_session() -> bool {
    // SAFETY: the calls have no preconditions. rustix's assumes that the session has a number.
    unsafe { libc::getsid(0) == libc::getpid() }
}

pub(crate) fn take_back() -> Result<()> {
    give_terminal(own_group().ok_or(Errno::SRCH)?)
}

pub(crate) fn give_terminal(group: Pid) -> Result<()> {
    let terminal = controlling_terminal()?;
    SignalSet::of(&[libc::SIGTTOU]).blocked(|| tcsetpgrp(&terminal, group))
}

/// Moves the calling process. Safe between `fork` and `exec`.
pub(crate) fn enter_group(group: Group) -> Result<()> {
    match group {
        Group::Inherit => Ok(()),
        Group::New => setpgid(None, None),
        // A clean-up must still run once the terminal has been closed.
        Group::Foreground => setpgid(None, None).map(|()| _ = take_back()),
        Group::Join(leader) => setpgid(None, Some(pid(leader)?)),
        Group::Detached => setsid().map(drop),
    }
}

pub(crate) fn pid(id: u32) -> Result<Pid> {
    i32::try_from(id)
        .ok()
        .and_then(Pid::from_raw)
        .ok_or(Errno::SRCH)
}

fn controlling_terminal() -> Result<OwnedFd> {
    rustix::fs::open(
        c"/dev/tty",
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )
}
