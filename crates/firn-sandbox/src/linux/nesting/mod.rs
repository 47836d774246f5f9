//! firn inside firn.
//!
//! A confined process can build no sandbox. So it knocks, the keeper gets it a line to the outer
//! firn, and that starts the command in a sandbox beside its own, under both stacks.

mod caller;
mod credentials;
mod inheritance;
mod inner_launch;
mod placement;
mod protocol;
mod reception;
mod relay;
mod visitor;

pub(crate) use caller::delegate;
pub(crate) use inheritance::Outer;
pub(super) use inheritance::{Inheritance, bequeath};
pub use protocol::OuterPolicy;
pub(super) use reception::{Reception, receive};
pub(super) use visitor::announce_launch;
pub use visitor::{ask_outside, is_inside_a_run, outer_policy};
