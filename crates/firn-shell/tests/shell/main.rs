//! Scripts and profiles, run in this process against real files and real programs.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

mod bench;

mod builtins;
mod codecs;
mod commands;
mod guard;
mod language;
mod limits;
mod profiles;
mod retries;
mod sessions;
mod workers;
