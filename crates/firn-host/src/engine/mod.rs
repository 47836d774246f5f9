//! A policy that is frozen once and then runs jobs: in this process, or on an engine that a byte
//! stream leads to. `docs/engine.md` describes the protocol.
//!
//! A [`Site`] holds the policy of whoever owns the machine. Attaching a [`Plan`](crate::Plan) to
//! it gives a [`Local`] executor. [`serve`] offers that on a stream, and a [`Remote`] is the
//! same executor seen from the other end.

mod blocking;
mod carrier;
mod control;
mod error;
mod frame;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod job;
mod link;
mod local;
mod message;
mod probe;
mod process;
mod pump;
mod remote;
mod server;
mod site;
mod work;

pub use control::{Control, Stop};
pub use error::EngineError;
pub use job::{Description, Executor, Job, Judgment, Outcome, Stream, Streams, Word, Work};
pub use local::{Local, Options};
pub(crate) use process::take_standard_streams;
pub use process::{leave_terminal, run_in_foreground, serve};
pub use remote::Remote;
pub use site::Site;

/// For threads that run jobs: as much as a main thread, which checking the deepest script needs.
pub(crate) const STACK: usize = 8 << 20;
