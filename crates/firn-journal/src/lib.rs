//! Records what a run changes in some directories, and takes it back.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! A [`Journal`] hears of each change before it is made, and saves what that would lose. It leaves
//! a [`Record`] in the [`Store`]. An undo goes through a journal of its own, so a redo is the undo
//! of that. Nothing here knows how changes are caught. `docs/record-format.md` describes the files.

#![cfg(target_os = "linux")]

mod changes;
mod contents;
mod error;
mod git;
mod history;
mod journal;
mod ledger;
mod log;
mod record;
mod revert;
mod spot;
mod state;
mod store;
mod survey;
mod vault;

pub use changes::{Changed, Changes, Effect, Since, Version};
pub use error::Error;
pub use git::git_directory_of;
pub use journal::{Journal, Unrecorded};
pub use log::{About, Time};
pub use record::Record;
pub use revert::{Left, Report, Request};
pub use state::Shape;
pub use store::{Listed, Store};
