//! A policy that is frozen once and then runs jobs: in this process, or on an engine that a byte
//! stream leads to. `docs/engine.md` describes the protocol.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! An [`OwnerPolicy`] is that of whoever owns the machine. Attaching a client's policy to it gives
//! a [`Local`] executor. [`serve`] offers that on a stream, and a [`Remote`] is the same executor
//! seen from the other end. [`mcp`] offers either to a model.

mod advice;
mod blocking;
mod carrier;
mod connection;
mod control;
mod error;
mod frame;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod job;
mod local;
pub mod mcp;
mod message;
mod owner;
mod probe;
mod process;
mod pump;
mod remote;
mod remote_surroundings;
mod server;
mod vocabulary;
mod work;

pub use advice::{Advice, WORDING};
pub use error::EngineError;
pub use job::{Description, Executor, Job, Judgment, Word, Work};
pub use local::{Local, Options};
pub use owner::OwnerPolicy;
pub use process::{run_in_foreground, serve};
pub use remote::Remote;

use control::{Control, Stop};
use job::{Outcome, Stream, Streams};

/// Of the protocol.
const VERSION: u32 = 1;

/// For threads that run jobs: as much as a main thread, which checking the deepest script needs.
const STACK: usize = 8 << 20;

/// Locks state that is valid between any two statements, so that poison means nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
