//! Following the only command of a sandbox that is not resident.

use std::sync::Arc;

use firn_process::Group;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::grace::Grace;
use super::waiter::Waiter;
use crate::linux::channel::CommandEvent;
use crate::linux::reporters::Reporter;
use crate::linux::signals::{ReceivedSignal, Signals};
use crate::linux::supervisor::ChildEvent;

pub(super) struct SoleCommand {
    pub(super) pid: Pid,
    pub(super) reporter: Arc<Reporter>,
    pub(super) grace: Grace,
}

/// The end of the sole command, to be announced once nothing of it is left.
pub(super) struct CommandEnd(Arc<Reporter>, CommandEvent);

impl CommandEnd {
    pub(super) fn announce(self) {
        self.0.tell(&self.1, &[]);
    }
}

impl SoleCommand {
    pub(super) fn end(&self, last_event: CommandEvent) -> CommandEnd {
        CommandEnd(Arc::clone(&self.reporter), last_event)
    }

    /// `group` is the one that it was launched in.
    pub(super) fn act_on_signals(
        &self,
        signals: &Signals,
        waiter: &mut Waiter,
        group: Group,
    ) -> Option<CommandEnd> {
        self.pass_on(signals, group);
        let last_event = loop {
            match waiter.next() {
                // In its grace, the command lasts as long as anything that it started.
                Ok(Some(_)) if self.grace.has_begun() => {}
                Err(Errno::CHILD) if self.grace.has_begun() => break CommandEvent::CutShort,
                Ok(Some((pid, _))) if pid != self.pid => {}
                Ok(Some((_, ChildEvent::Stopped(signal)))) => self
                    .reporter
                    .tell(&CommandEvent::Stopped(Some(signal)), &[]),
                Ok(Some((_, ChildEvent::Ended(status)))) => break CommandEvent::Exited(status),
                Ok(None) | Err(_) => return None,
            }
        };
        // The key that ended it may have been pressed since the first look.
        self.pass_on(signals, group);
        Some(self.end(last_event))
    }

    fn pass_on(&self, signals: &Signals, group: Group) {
        while let Some(ReceivedSignal {
            number,
            from_terminal,
        }) = signals.next()
        {
            let signal = Signal::from_named_raw(number);
            // In the caller's group, the caller hears the keys too, and does this.
            if from_terminal
                && group != Group::Inherit
                && let Some(key @ (Signal::INT | Signal::QUIT | Signal::TSTP)) = signal
            {
                // There is such a group only if the command has left the keeper's to lead one.
                let _ = kill_process_group(self.pid, key);
            }
            match signal {
                Some(Signal::INT | Signal::QUIT) if from_terminal => self
                    .reporter
                    .tell(&CommandEvent::TerminalSignal(number), &[]),
                // The keeper's id is all that the user has of a detached program.
                Some(signal) if signal != Signal::CHILD && group == Group::Detached => {
                    let _ = kill_process(self.pid, signal);
                }
                _ => {}
            }
        }
    }
}
