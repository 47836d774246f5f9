//! Holding what a project's tools run later by themselves, by what each file means.
//!
//! A [`Holder`] rules on each change that a command makes in a project. It keeps one invariant:
//! every git directory there holds only what its user put in it, and changes that were judged. It
//! looks at the disk but changes nothing, so its caller must let no other change pass between a
//! ruling and the act. Only commonplace changes may pass each other.

mod changes;
mod closing;
mod commonplace;
mod configuration;
mod contents;
mod destinations;
mod holder;
mod links;
mod memory;
mod modes;
mod moves;
mod names;
mod new_repository;
mod news;
mod notice;
mod own;
mod project;
mod remotes;
mod role;
mod ruling;
mod scene;
mod sites;
mod sources;
mod undone;
mod worktrees;

pub use closing::Closing;
pub use holder::Holder;
pub use names::ToolName;
pub use notice::Notice;
pub(crate) use own::OwnHolder;
pub use project::Project;
pub use ruling::{Accepted, Arrival, Author, Change, Judging, Rewrite, Ruling};
pub use scene::{Sandbox, Surroundings};
