//! Finding out, once, what a trapped call's paths, descriptors and ids lead to.
//!
//! This only looks. It reaches no verdict, and changes nothing for the caller.

mod architecture;
mod contents;
mod detours;
mod glance;
mod hidden;
mod internet;
mod launch;
mod listing;
mod looks;
mod processes;
mod resolver;
mod sockets;
mod walk;

pub(super) use glance::is_for_the_kernel;
pub(super) use resolver::Resolver;
pub(super) use walk::file_kind;
