//! Making a keeper's process that holds none of its caller's memory.
//!
//! A keeper is never a copy of a process that has read anything. It is either the host's own
//! executable run again, or a fork that was made before the host began its work. All that it
//! learns of its caller then arrives on the control socket.

mod early_fork;
mod entry;
mod loaded;
mod rerun;

use firn_process::reaping::reap_later;
use rustix::process::Pid;

pub use early_fork::fork_keeper_early;

use super::channel::{Channel, Notice};
use super::failure::Failure;

const MAKE_SOCKET: &str = "make a socket for the sandbox";
const MAKE_NAMESPACES: &str = "create a user namespace";

/// What the caller's child is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A keeper that is the first process of new namespaces.
    Envelope,
    /// The process that forks a keeper on the host, and stands above it.
    Sweeper,
}

/// A child that waits for its blueprint, and ends if the socket closes first.
pub(super) struct Blank {
    pub(super) child: Pid,
    pub(super) control: Channel,
}

impl Blank {
    pub(super) fn start(role: Role) -> Result<Self, Failure> {
        early_fork::take(role).unwrap_or_else(|| rerun::start(role))
    }
}

/// The id that the other end announces. A keeper may get its own failure in first.
pub(super) fn announced(control: &Channel) -> Result<Pid, Failure> {
    let mut failure = Failure::Gone;
    loop {
        match (control.receive(), &failure) {
            (Ok((Notice::Forked(id), _)), Failure::Gone) => {
                return Pid::from_raw(id).ok_or(failure);
            }
            (Ok((Notice::Forked(id), _)), _) => Pid::from_raw(id).into_iter().for_each(reap_later),
            (Ok((Notice::Failed(said), _)), _) => failure = said,
            _ => return Err(failure),
        }
    }
}
