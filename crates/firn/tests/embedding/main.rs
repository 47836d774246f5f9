//! The crate as a host program uses it, against the real kernel.
//!
//! Each case is a process of its own with a scratch home, and must print nothing. It runs in each
//! tier, and under root also as an ordinary user.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "tests"
)]

#[cfg(target_os = "linux")]
mod cases;
#[cfg(target_os = "linux")]
mod runner;
#[cfg(target_os = "linux")]
mod service;
#[cfg(target_os = "linux")]
mod world;

fn main() {
    #[cfg(target_os = "linux")]
    runner::main();
}
