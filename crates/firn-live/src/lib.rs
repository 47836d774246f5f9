//! Lets a user see and steer a run while it lasts.
//!
//! This crate is internal to firn: its API may change in any release.

mod desk;
mod run;

pub use desk::{Desk, Question, Subject};
pub use run::{About, Refusal, Run};
