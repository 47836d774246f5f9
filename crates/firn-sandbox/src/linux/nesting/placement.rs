//! Where an inner command stands among sessions and process groups, and how its signals reach it.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::time::Duration;

use firn_process::{Group, ProcessInfo, Signaller, descendants, terminal};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, recv};
use rustix::process::{Pid, Signal, getpid, kill_process};

use super::credentials::sender_on;
use super::protocol::PATIENCE;
use super::relay::Relayed;
use crate::linux::channel::Channel;
use crate::{Child, lock};

/// An inner command's relay, seen from outside.
pub(super) struct Placement {
    relay: UnixStream,
    /// The relay's group, if that is in this process's session, so that the command can join it.
    shared_group: Option<Pid>,
    had_terminal: bool,
}

/// The command, once it runs.
pub(super) struct Job {
    placement: Placement,
    program: Signaller,
    program_id: Option<Pid>,
    keeper: Option<Pid>,
    /// The group of its own that had the terminal when it stopped.
    dispossessed: Mutex<Option<Pid>>,
}

impl Placement {
    /// `None` unless a process of `keeper`'s sandbox has greeted on the socket.
    pub(super) fn of(relay: OwnedFd, keeper: Pid, caller: &Channel) -> Option<Self> {
        let relay = UnixStream::from(relay);
        let sender = speaks(&relay, Some(caller), Some(PATIENCE)).then(|| sender_on(&relay))??;
        let sender = ProcessInfo::of(sender.as_raw_pid())?;
        descendants::lies_beneath(keeper, sender.pid.as_raw_pid()).then_some(())?;
        let own = ProcessInfo::of(getpid().as_raw_pid())?;
        let shared_group = sender.group.filter(|_| sender.session == own.session);
        Some(Self {
            relay,
            shared_group,
            had_terminal: shared_group.is_some() && sender.has_terminal,
        })
    }

    /// No process can enter another session, or have a second one share its terminal.
    pub(super) fn group(&self) -> Group {
        let join = |group: Pid| Group::Join(group.as_raw_pid().unsigned_abs());
        self.shared_group.map_or(Group::Session, join)
    }

    pub(super) fn with(self, child: &Child) -> Job {
        Job {
            placement: self,
            program: child.signaller(),
            program_id: child.program_id(),
            keeper: child.leader(),
            dispossessed: Mutex::default(),
        }
    }
}

impl Job {
    /// Passes signals on until the relay is gone, or `caller` is, and then kills the command.
    pub(super) fn follow(&self, caller: Option<&Channel>, on_continue: impl Fn()) {
        let Placement {
            relay,
            shared_group,
            ..
        } = &self.placement;
        let mut message = Relayed::default();
        // A relay sends whole messages.
        while speaks(relay, caller, None)
            && recv(relay, &mut message, RecvFlags::DONTWAIT)
                .is_ok_and(|(got, _)| got == size_of::<Relayed>())
        {
            let [number, from_terminal] = message;
            match (Signal::from_named_raw(number.into()), from_terminal != 0) {
                (None | Some(Signal::CHILD), _) => {}
                (Some(Signal::CONT), _) => {
                    self.go_on();
                    on_continue();
                }
                // The terminal has sent it to the command too.
                (_, true) if shared_group.is_some() => {}
                // Nothing could continue a session's only group, so the kernel ignores that signal.
                (Some(Signal::TSTP), _) if shared_group.is_none() => {
                    self.signal_group(Signal::STOP)
                }
                (Some(signal), true) | (Some(signal @ Signal::TSTP), _) => {
                    self.signal_group(signal)
                }
                (Some(signal), false) => self.program.send(signal),
            }
        }
        self.program.kill();
    }

    /// Passes the terminal as a shell would, if the command has made a group of its own. Gives the
    /// signal that its caller is to take for the cause, unless the command goes on.
    pub(super) fn note_stop(&self, signal: Signal) -> Option<Signal> {
        let own = self
            .program_group()
            .filter(|it| Some(*it) == self.program_id);
        let (Some(own), Some(callers)) = (own, self.placement.shared_group) else {
            return Some(signal);
        };
        let holder = terminal::foreground_group();
        if holder == Some(callers) && matches!(signal, Signal::TTIN | Signal::TTOU) {
            let _ = terminal::give(own);
            self.signal_group(Signal::CONT);
            return None;
        }
        if holder != Some(own) {
            return Some(signal);
        }
        let _ = terminal::give(callers);
        *lock(&self.dispossessed) = Some(own);
        Some(Signal::TSTP)
    }

    fn go_on(&self) {
        let is_in_front = terminal::foreground_group() == self.placement.shared_group;
        if let Some(own) = lock(&self.dispossessed).take().filter(|_| is_in_front) {
            let _ = terminal::give(own);
        }
        self.signal_group(Signal::CONT);
    }

    fn program_group(&self) -> Option<Pid> {
        ProcessInfo::of(self.program_id?.as_raw_pid())?.group
    }

    /// A signal to a group does not leave the sandbox that it was sent in. The caller's group may
    /// hold strangers, so this goes to the command's own members of it.
    fn signal_group(&self, signal: Signal) {
        let group = self.program_group();
        let family = self.keeper.into_iter().flat_map(descendants::of);
        for member in family.filter(|it| it.group == group) {
            let _ = kill_process(member.pid, signal);
        }
    }

    /// A shell that took the terminal for a group of its own cannot name the one that had it.
    pub(super) fn end(&self) {
        let Placement {
            relay,
            shared_group,
            had_terminal,
        } = &self.placement;
        let _ = relay.shutdown(std::net::Shutdown::Both);
        if let Some(group) = shared_group.filter(|_| *had_terminal) {
            terminal::give_if_deserted(group);
        }
    }
}

/// Whether something arrives from the relay before `caller` has gone, or `patience` has run out.
fn speaks(relay: &UnixStream, caller: Option<&Channel>, patience: Option<Duration>) -> bool {
    let mut sources = vec![PollFd::new(relay, PollFlags::IN)];
    sources.extend(caller.map(|it| PollFd::new(it, PollFlags::RDHUP)));
    let patience = patience.and_then(|it| it.try_into().ok());
    retry_on_intr(|| poll(&mut sources, patience.as_ref())) == Ok(1)
        && !sources[0].revents().is_empty()
}
