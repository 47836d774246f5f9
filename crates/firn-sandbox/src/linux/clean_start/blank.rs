//! A keeper's process before it has been told what to keep.

use firn_process::reaping::reap_later;
use rustix::process::Pid;

use crate::linux::channel::{Channel, KeeperNews};
use crate::linux::failure::Failure;

pub(super) const MAKE_SOCKET: &str = "make a socket for the sandbox";
pub(super) const MAKE_NAMESPACES: &str = "create a user namespace";

/// What the caller's child is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::linux) enum Role {
    /// A keeper that is the first process of new namespaces.
    Envelope,
    /// The same, but for the user namespace, which is the first thing that it is sent.
    InnerEnvelope,
    /// The process that forks a keeper on the host, and stands above it.
    Sweeper,
}

/// A child that waits for its blueprint, and ends if the socket closes first.
pub(in crate::linux) struct BlankKeeper {
    pub(in crate::linux) child: Pid,
    pub(in crate::linux) control: Channel,
}

/// The id that the other end announces. A keeper may get its own failure in first.
pub(in crate::linux) fn announced(control: &Channel) -> Result<Pid, Failure> {
    let mut failure = Failure::Gone;
    loop {
        match (control.receive(), &failure) {
            (Ok((KeeperNews::Forked(id), _)), Failure::Gone) => {
                return Pid::from_raw(id).ok_or(failure);
            }
            (Ok((KeeperNews::Forked(id), _)), _) => {
                Pid::from_raw(id).into_iter().for_each(reap_later)
            }
            (Ok((KeeperNews::Failed(said), _)), _) => failure = said,
            _ => return Err(failure),
        }
    }
}
