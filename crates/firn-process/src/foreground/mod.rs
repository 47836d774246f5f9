//! Standing in for one program: its signals, its terminal and its job control.

mod launch;
mod relay;
mod stops;

use std::io::{self, IsTerminal};
use std::process::ExitStatus;

use rustix::fs::{FileType, fstat};
use rustix::process::kill_current_process_group;

pub use self::launch::Launch;
use crate::{Change, Group, terminal};

/// Runs what `spawn` starts in the given group as if this process were it. For a process that does
/// so once, then exits. The outer error is `spawn`'s, and the inner one that of waiting.
///
/// A program that `is_isolated` cannot signal this process's group, so it gets one of its own when
/// it is to have the terminal.
pub fn run<L: Launch, E>(
    is_isolated: bool,
    spawn: impl FnOnce(Group) -> Result<L, E>,
) -> Result<io::Result<ExitStatus>, E> {
    relay::listen();
    let had_terminal = is_isolated && terminal::in_foreground();
    let is_apart = had_terminal && is_interactive();
    let mut child = spawn(if is_apart {
        Group::Foreground
    } else {
        Group::Inherit
    })?;
    relay::begin(&child);
    let status = follow(&mut child, is_apart);
    if had_terminal {
        terminal::reclaim(child.id());
    }
    let failed = status.as_ref().is_ok_and(|status| !status.success());
    if let Some(signal) = child.terminal_signal().filter(|_| is_apart && failed) {
        // The script or make that started us would have had this Ctrl-C too.
        let _ = kill_current_process_group(signal);
    }
    Ok(status)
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

fn follow(child: &mut impl Launch, is_apart: bool) -> io::Result<ExitStatus> {
    loop {
        match child.wait_change()? {
            Change::Exited(status) => return Ok(status),
            Change::Stopped(signal) => stops::follow(child, signal, is_apart),
        }
    }
}
