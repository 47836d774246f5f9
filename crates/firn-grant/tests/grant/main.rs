//! Tests of grants against a real disk, in a scratch home.
#![cfg(unix)]
#![expect(clippy::unwrap_used, reason = "a failed step fails the test")]
#![expect(
    clippy::disallowed_methods,
    reason = "tests look at the disk around the guard"
)]

mod admit;
mod algebra;
mod axes;
mod diff;
mod drift;
mod fixture;
mod freeze;
mod git;
mod guard;
mod judge;
mod model;
#[cfg(target_os = "linux")]
mod patterns;
mod projection;
mod secrets;
mod wire;
