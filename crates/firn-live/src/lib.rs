//! Lets a user see and steer a run while it lasts.
//!
//! There is no daemon. Each [`Run`] serves a socket of its own, which is its entry in the user's
//! registry, and serves only those who prove that they are outside every sandbox.
//!
//! This crate is internal to firn: its API may change in any release.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux has a reader for a run's log")
)]

mod desk;
mod held_back;
#[cfg(target_os = "linux")]
mod linux;
mod log;
mod run;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use desk::{Desk, Question, Subject};
pub use held_back::HeldBack;
#[cfg(target_os = "linux")]
pub use linux::{
    Answer, Connection, Entry, Feed, News, Process, Reading, Registry, Reply, Status, Unreachable,
};
pub use log::{Logged, Refusal};
pub use run::{About, Run};

/// Nothing here is left half-changed by a panic.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
