//! Owns the state that a whole process shares: its signals, group, terminal and children.
//!
//! This crate is internal to firn: its API may change in any release. It knows nothing of grants,
//! and changes nothing until it is asked to.

#![expect(unsafe_code, reason = "rustix leaves signals to libc")]

mod census;
mod child;
pub mod descendants;
mod descriptors;
pub mod foreground;
mod group;
mod orphans;
mod programs;
pub mod reaping;
pub mod signals;
mod streams;
mod table;
pub mod terminal;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use census::Census;
pub use child::{Change, Signaller, pid};
pub use descriptors::allow_descriptors;
pub use group::Group;
pub use orphans::Orphans;
pub use programs::Programs;
pub use rustix::process::{Pid, Signal};
pub use streams::take_standard_streams;
pub use table::{KEEPER_NAME, ProcessInfo, initial_environment, own_umask};

/// Nothing here is left half-changed by a panic, and programs must still be ended after one.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
