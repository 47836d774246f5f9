//! Where an inner command stands among sessions and process groups, and how its signals reach it.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use firn_process::descendants::lies_beneath;
use firn_process::{Group, ProcessInfo, Signaller, terminal};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{RecvFlags, recv};
use rustix::process::{Pid, Signal, getpid, kill_process_group};

use super::credentials::sender_on;
use super::protocol::PATIENCE;
use super::relay::Relayed;
use crate::linux::channel::Channel;

/// An inner command's relay, seen from outside.
pub(super) struct Placement {
    relay: UnixStream,
    /// The relay's group, if that is in this process's session, so that the command can join it.
    shared_group: Option<Pid>,
    had_terminal: bool,
}

impl Placement {
    /// `None` unless a process of `keeper`'s sandbox has greeted on the socket.
    pub(super) fn of(relay: OwnedFd, keeper: Pid, caller: &Channel) -> Option<Self> {
        let relay = UnixStream::from(relay);
        let sender = speaks(&relay, Some(caller), Some(PATIENCE)).then(|| sender_on(&relay))??;
        let sender = ProcessInfo::of(sender.as_raw_pid())?;
        lies_beneath(keeper, sender.pid.as_raw_pid()).then_some(())?;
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

    /// Passes signals on until the relay is gone, or `caller` is. `keeper` leads the command's
    /// group, unless that is the relay's.
    pub(super) fn pass_on_signals(
        &self,
        program: &Signaller,
        keeper: Option<Pid>,
        caller: Option<&Channel>,
        on_continue: impl Fn(),
    ) {
        let mut message = Relayed::default();
        // A relay sends whole messages.
        while speaks(&self.relay, caller, None)
            && recv(&self.relay, &mut message, RecvFlags::DONTWAIT)
                .is_ok_and(|(got, _)| got == size_of::<Relayed>())
        {
            let [number, from_terminal] = message;
            let Some(signal) = Signal::from_named_raw(number.into()) else {
                continue;
            };
            let own_group = keeper.filter(|_| self.shared_group.is_none());
            match (signal, from_terminal != 0, own_group) {
                (Signal::CHILD, ..) => {}
                // Nothing could continue a session's only group, so the kernel ignores that signal.
                (Signal::TSTP, _, Some(_)) => program.send(Signal::STOP),
                (Signal::INT | Signal::QUIT | Signal::WINCH | Signal::HUP, true, Some(group)) => {
                    let _ = kill_process_group(group, signal);
                }
                // The terminal has sent it to the command too.
                (_, true, None) => {}
                _ => program.send(signal),
            }
            if signal == Signal::CONT {
                on_continue();
            }
        }
    }

    /// A shell that took the terminal for a group of its own cannot name the one that had it.
    pub(super) fn end(&self) {
        let _ = self.relay.shutdown(std::net::Shutdown::Both);
        if let Some(group) = self.shared_group.filter(|_| self.had_terminal) {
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
