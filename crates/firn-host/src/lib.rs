//! Composes firn's policies and serves them to programs, agents and remote hosts.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! A [`PolicyRequest`] is evaluated to a [`Plan`], which is frozen to a [`Ceiling`], under which a
//! [`Launcher`] starts programs.

pub mod builtin;
mod ceiling;
mod comparison;
mod credentials;
pub mod engine;
mod environment;
mod error;
mod launch;
pub mod learn;
pub mod mcp;
pub mod net;
pub mod plan;
mod request;
mod rules;
mod starter;
mod verdict;
pub mod watch;

pub use ceiling::{Ceiling, Remark, check_profile, here};
pub use comparison::compare_profiles;
pub use environment::EnvFilter;
pub use error::ComposeError;
pub use launch::Launcher;
pub use plan::Plan;
pub use request::{Foundation, PolicyRequest, ProfileRef, Quick, as_file_argument};
pub use starter::{Starter, Toolchain};
pub use verdict::{Denial, Question, Verdict};
