//! Carrying out what the holder of a project's triggers rules.
//!
//! A file whose meaning matters is never written by a command. The command writes a *draft* in
//! memory, or a lock file, and the supervisor writes the bytes that were judged to a new file.

mod changes;
mod closer;
mod drafts;
mod files;
mod host_files;
mod publish;
mod second_opinion;
mod standard_error;
mod turn;

pub(in crate::linux) use closer::{Closer, Running};
pub(in crate::linux) use files::HeldFiles;
pub(in crate::linux) use second_opinion::OuterHolder;
pub(super) use turn::Failed;
