//! Composes firn's policies and serves them to programs, agents and remote hosts.
//!
//! This crate is internal to firn: its API may change in any release.

pub mod builtin;
mod credentials;
mod environment;
pub mod net;
mod request;

pub use environment::EnvFilter;
pub use request::{Foundation, PolicyRequest, ProfileRef, Quick};
