//! Shows that the Linux enforcers do what a policy says, against the real kernel.
//!
//! This one program has three parts, so that it runs in a bare guest. The *runner* starts a
//! *worker* for each case in each setting, and a worker launches *probes*, confined or not, which
//! run the closures that it sends them.
//!
//! `FIRN_TEST_SCALE` multiplies the rounds of repeated tests, and `FIRN_TEST_SEED` moves the first
//! seed of random ones. `--include-ignored` adds more simulated hosts.

#![allow(unsafe_code, reason = "probes make raw system calls")]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[cfg(target_os = "linux")]
#[macro_use]
mod harness;
#[cfg(target_os = "linux")]
mod cases;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    harness::main(&cases::all())
}

#[cfg(not(target_os = "linux"))]
fn main() {}
