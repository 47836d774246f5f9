//! The supervisor: threads of the keeper that answer the calls which the filter traps.
//!
//! It copies a call's arguments once, resolves them as the caller would, has `decide` rule on the
//! result, and performs the call itself. A call goes back to the kernel only where the plan says
//! that this is safe, so a caller that rewrites its arguments gains nothing.

mod abstract_names;
mod answer;
mod busy_thread;
mod caller;
mod crowd;
mod door;
mod handle;
mod held;
mod inet;
mod ipc;
mod kept_sockets;
mod launchers;
mod led_peers;
mod listener;
mod loopback;
mod own_files;
mod perform;
mod recording;
mod records;
mod reserve;
mod resolve;
mod same_processor;
mod socket_names;
mod substitute;
mod terminals;
mod tracer;
mod tree_lock;
mod umask;
mod undumpable;
mod whereabouts;
mod workers;

pub(super) use answer::{Config, start};
pub(super) use door::keep_door;
pub(super) use held::{Closer, HeldFiles, OuterHolder, Running};
pub(super) use launchers::Launchers;
pub(super) use loopback::Relatives;
pub(super) use tracer::{ChildEvent, Tracer, Tracing};
