//! The keeper: the process that builds a sandbox, starts commands in it, and ends it.
//!
//! Its main thread stays outside Landlock and seccomp, and keeps the namespace's capabilities, as
//! only such a thread can mount. Commands are started from a thread that has given all that up.

mod bounds;
mod children;
mod commands;
mod exec;
mod fitting;
mod grace;
mod leftovers;
mod life;
mod live_orders;
mod neighbours;
mod process;
mod serve;
pub(super) mod setup;
mod sole;
mod starter;
mod state;
mod unwatching;
mod waiter;
mod watcher;

pub(super) use life::{keep_envelope, sweep_after};
