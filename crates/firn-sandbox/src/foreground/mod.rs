//! Standing in for one program: its signals, its terminal and its job control.

mod relay;
mod stops;

use std::io::{self, IsTerminal};
use std::process::ExitStatus;
use std::sync::Arc;

use rustix::fs::{FileType, fstat};
use rustix::process::kill_current_process_group;

use crate::child::Change;
use crate::command::Group;
use crate::{Child, Command, LaunchError, terminal};

#[doc(hidden)]
impl Command {
    /// Runs the program as if this process were it. For a process that admits it, does so at once,
    /// then exits.
    pub fn run_in_foreground(&mut self) -> Result<ExitStatus, LaunchError> {
        relay::listen();
        let had_terminal = self.needs_sandbox() && terminal::in_foreground();
        let is_apart = had_terminal && is_interactive();
        self.group(if is_apart {
            Group::Foreground
        } else {
            Group::Inherit
        });

        self.just_admitted = true;
        let mut child = self.spawn()?;
        // After the fork, freeing it would fault in each of its pages again.
        std::mem::forget(Arc::clone(self.projection()));
        relay::begin(&child);
        let status = follow(&mut child, is_apart);
        if had_terminal {
            terminal::reclaim(child.id());
        }
        let status = status.map_err(LaunchError::lost)?;
        if let Some(signal) = child
            .terminal_signal()
            .filter(|_| is_apart && !status.success())
        {
            // The script or make that started us would have had this Ctrl-C too.
            let _ = kill_current_process_group(signal);
        }
        Ok(status)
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

fn follow(child: &mut Child, is_apart: bool) -> io::Result<ExitStatus> {
    loop {
        match child.wait_change()? {
            Change::Exited(status) => return Ok(status),
            Change::Stopped(signal) => stops::follow(child, signal, is_apart),
        }
    }
}
