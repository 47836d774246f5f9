//! Making a keeper's process that holds none of its caller's memory.
//!
//! A keeper is never a copy of a process that has read anything. It is either the host's own
//! executable run again, or a fork that was made before the host began its work. All that it
//! learns of its caller then arrives on the control socket.

mod blank;
mod early_fork;
mod entry;
mod loaded;
mod rerun;
mod spares;

pub(super) use blank::{BlankKeeper, Role, announced};
pub use early_fork::{await_keepers, fork_keeper_early};
pub(super) use spares::SpareKeepers;

use super::failure::Failure;

/// A child in this role, which holds nothing of this process.
pub(super) fn start(role: Role) -> Result<BlankKeeper, Failure> {
    early_fork::take(role).unwrap_or_else(|| rerun::start(role, None))
}

/// An envelope's keeper in a user namespace that exists already.
pub(super) fn start_in(users: std::os::fd::BorrowedFd<'_>) -> Result<BlankKeeper, Failure> {
    rerun::start(Role::InnerEnvelope, Some(users))
}
