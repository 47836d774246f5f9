//! The language server of firn's shell.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! It runs nothing but a profile's pure evaluation, and writes no file.

mod completion;
mod diagnostics;
mod document;
mod hover;
mod markup;
mod params;
mod positions;
mod profile;
mod server;
mod subject;
mod transport;
mod uri;
mod workspace;

pub use server::{Ending, serve};
