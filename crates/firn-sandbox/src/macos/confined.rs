//! The caller's handle on one confined command.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use firn_process::Change;
use rustix::process::{Pid, Signal};

use super::sweeper::Sweeper;
use super::tree::Tree;
use crate::plain;

pub(crate) struct Confined {
    process: plain::Process,
    target: Target,
    tree: Arc<Tree>,
    detached: bool,
    terminal_signal: Option<Signal>,
    /// `None` once the program has ended.
    running: Option<Running>,
}

/// What lasts as long as the program.
pub(super) struct Running {
    pub(super) _sweeper: Sweeper,
    pub(super) _proxy: Option<Box<dyn Send + Sync>>,
}

#[derive(Clone)]
pub(crate) struct Target {
    process: plain::Target,
    interrupted: Arc<AtomicBool>,
}

impl Target {
    pub(crate) fn send(&self, signal: Signal) {
        self.interrupted
            .fetch_or(is_a_key(signal), Ordering::SeqCst);
        self.process.send(signal);
    }
}

fn is_a_key(signal: Signal) -> bool {
    [Signal::INT, Signal::QUIT].contains(&signal)
}

impl Confined {
    pub(super) fn new(
        process: plain::Process,
        running: Running,
        tree: Arc<Tree>,
        detached: bool,
    ) -> Self {
        Self {
            target: Target {
                process: process.target(),
                interrupted: Arc::default(),
            },
            process,
            tree,
            detached,
            terminal_signal: None,
            running: Some(running),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn leader(&self) -> Option<Pid> {
        self.program_id()
    }

    pub(crate) fn program_id(&self) -> Option<Pid> {
        firn_process::pid(self.id()).ok()
    }

    /// The kernel reports no stop that has been undone, so the last report is fresh.
    pub(crate) fn is_stopped(&self) -> bool {
        self.running.is_some()
    }

    pub(crate) fn target(&self) -> Target {
        self.target.clone()
    }

    /// No process of ours is in the program's group, so this is inferred from how it died.
    pub(crate) fn terminal_signal(&self) -> Option<Signal> {
        self.terminal_signal
            .filter(|_| !self.target.interrupted.load(Ordering::SeqCst))
    }

    /// Whether it was a budget that ended it.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.tree.was_cut_short()
    }

    pub(crate) fn wait_change(&mut self) -> io::Result<Change> {
        let change = self.process.wait_change()?;
        if let Change::Exited(status) = change {
            let signal = status.signal().and_then(Signal::from_named_raw);
            self.terminal_signal = signal.filter(|signal| is_a_key(*signal));
            self.tree.await_grace();
            self.running = None;
        }
        Ok(change)
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        if self.running.is_some() && !self.detached {
            self.target.send(Signal::KILL);
            while matches!(self.process.wait_change(), Ok(Change::Stopped(_))) {}
        }
    }
}
