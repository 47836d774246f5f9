//! The caller's handle on one confined command.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::{Arc, Weak, mpsc};

use firn_process::{Change, Group, ProcessInfo};
use rustix::process::{Pid, Signal, pidfd_send_signal};

use super::channel::{Channel, CommandEvent};
use super::failure::{Context, Failure};
use super::sandbox::Sandbox;
use crate::decision::Observer;
use crate::error::shown;
use crate::launch_spec::LaunchSpec;

pub(crate) struct Confined {
    sandbox: Arc<Sandbox>,
    events: Events,
    target: Target,
    terminal_signal: Option<Signal>,
    was_cut_short: bool,
    _hearing_the_proxy: Option<Box<dyn Send + Sync>>,
}

enum Events {
    Direct(Channel),
    /// A thread takes the decisions out, so that the command never waits for a `wait`.
    Filtered(mpsc::Receiver<CommandEvent>),
}

/// A pidfd for the command.
#[derive(Clone)]
pub(crate) struct Target(Arc<OwnedFd>);

impl Target {
    pub(crate) fn send(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.0, signal);
    }
}

impl Confined {
    pub(super) fn launch(
        sandbox: &Arc<Sandbox>,
        spec: &LaunchSpec,
        directory: &Path,
    ) -> Result<Self, Failure> {
        let gateways = sandbox.gateway.as_ref().zip(spec.gateway.as_deref());
        let hearing = gateways.map(|(serving, own)| serving.report_to(own));
        let (events, pidfd) = sandbox.start_command(spec, directory)?;
        let target = Target(Arc::new(pidfd));
        let events = match spec.observer.clone() {
            None => Events::Direct(events),
            Some(observer) => divert_decisions(events, observer, Arc::downgrade(sandbox))
                .inspect_err(|_| target.send(Signal::KILL))?,
        };
        Ok(Self {
            sandbox: Arc::clone(sandbox),
            events,
            target,
            terminal_signal: None,
            was_cut_short: false,
            _hearing_the_proxy: hearing,
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.sandbox.keeper.as_raw_pid().unsigned_abs()
    }

    /// A resident keeper stands above other commands too.
    pub(crate) fn leader(&self) -> Option<Pid> {
        match self.sandbox.blueprint.resident {
            true => self.program_id(),
            false => Some(self.sandbox.keeper),
        }
    }

    pub(crate) fn program_id(&self) -> Option<Pid> {
        let about = format!("/proc/self/fdinfo/{}", self.target.0.as_raw_fd());
        let about = std::fs::read_to_string(about).ok()?;
        let id = about.lines().find_map(|line| line.strip_prefix("Pid:"))?;
        firn_process::pid(id.trim().parse().ok()?).ok()
    }

    pub(crate) fn is_stopped(&self) -> bool {
        let info = self
            .program_id()
            .and_then(|id| ProcessInfo::of(id.as_raw_pid()));
        info.is_some_and(|info| info.is_stopped)
    }

    pub(crate) fn target(&self) -> Target {
        self.target.clone()
    }

    pub(crate) fn terminal_signal(&self) -> Option<Signal> {
        self.terminal_signal
    }

    /// Whether it was its sandbox that ended it.
    pub(crate) fn was_cut_short(&self) -> bool {
        self.was_cut_short
    }

    pub(crate) fn wait_change(&mut self) -> io::Result<Change> {
        loop {
            let event = match &self.events {
                Events::Direct(channel) => channel.receive().ok().map(|(event, _)| event),
                Events::Filtered(events) => events.recv().ok(),
            };
            match event {
                Some(CommandEvent::Exited(status)) => {
                    return Ok(Change::Exited(ExitStatus::from_raw(status)));
                }
                Some(CommandEvent::Stopped(signal)) => return Ok(Change::stopped_by(signal)),
                Some(CommandEvent::TerminalSignal(number)) => {
                    self.terminal_signal = Signal::from_named_raw(number)
                }
                Some(CommandEvent::Decided(decision)) => self.sandbox.overhear(&decision),
                Some(CommandEvent::Scratch | CommandEvent::Started | CommandEvent::Failed(_)) => {}
                Some(CommandEvent::CutShort) => return Ok(self.cut_short()),
                None => return self.ended_with_keeper(),
            }
        }
    }

    fn cut_short(&mut self) -> Change {
        self.was_cut_short = true;
        Change::Exited(ExitStatus::from_raw(libc::SIGKILL))
    }

    fn ended_with_keeper(&mut self) -> io::Result<Change> {
        let reason = match self.sandbox.why_it_ended() {
            Failure::Step(step) => step.to_string(),
            Failure::Escaped(place) => format!(
                "a new symbolic link leads an exclusion into {}; run the command again",
                shown(place.as_ref())
            ),
            Failure::Moved(directory) => format!(
                "{} was moved out from under its rules; run the command again in its new place",
                shown(directory.as_ref())
            ),
            _ => return Ok(self.cut_short()),
        };
        Err(io::Error::other(format!(
            "the run was ended, as its policy could no longer be held: {reason}"
        )))
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        if self.sandbox.blueprint.group != Group::Detached {
            self.target.send(Signal::KILL);
        }
    }
}

fn divert_decisions(
    channel: Channel,
    observer: Observer,
    sandbox: Weak<Sandbox>,
) -> Result<Events, Failure> {
    let (pass_on, events) = mpsc::channel();
    let read = move || {
        while let Ok((event, _)) = channel.receive() {
            match event {
                CommandEvent::Decided(decision) => {
                    observer(&decision);
                    sandbox.upgrade().inspect(|it| it.overhear(&decision));
                }
                other => drop(pass_on.send(other)),
            }
        }
    };
    std::thread::Builder::new()
        .spawn(read)
        .to("start a thread to observe the command")?;
    Ok(Events::Filtered(events))
}
