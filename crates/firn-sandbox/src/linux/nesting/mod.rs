//! firn inside firn.
//!
//! A confined process can build no sandbox. So it knocks, the keeper gets it a line to the outer
//! firn, and that starts the command in a sandbox beside its own, under both stacks.

mod bequest;
mod caller;
mod credentials;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod inheritance;
mod inner_launch;
mod placement;
mod protocol;
mod reception;
mod relay;
mod visitor;

pub(super) use bequest::Bequest;
pub(crate) use caller::delegate;
pub(super) use inheritance::Inheritance;
pub(crate) use inheritance::Outer;
pub use protocol::OuterPolicy;
pub(super) use reception::{Reception, receive};
pub(super) use visitor::announce_launch;
pub use visitor::{ask_outside, is_inside_a_run, outer_policy};
