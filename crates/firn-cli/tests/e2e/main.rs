//! The `firn` binary, driven as a user drives it, against the real kernel.

#![cfg(target_os = "linux")]
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

mod conversation;
mod fixture;
mod outcome;
mod terminal;

mod agents;
mod asking;
mod bases;
mod bounds;
mod carriers;
mod checking;
mod diff;
mod engine;
mod everyday;
mod examples;
mod explain;
mod floor;
mod foreground;
mod fragments;
mod full_disk;
mod grant_blocks;
mod init;
mod inspect;
mod interactive;
mod interrupts;
mod learn;
mod limits;
mod lsp;
mod manual;
mod mcp;
mod names;
mod nesting;
mod network;
mod pipes;
mod policy;
mod processes;
mod protocol;
mod reference;
mod released;
mod run;
mod scripts;
mod secrets;
mod stored_records;
mod toolchains;
mod tools;
mod triggers;
mod undo;
mod usage;
mod watching;
mod wording;
