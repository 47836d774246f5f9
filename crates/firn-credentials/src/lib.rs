//! Holds the credentials that programs use and never see.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! Each sandbox with such a secret gets a *loan*: a directory of its own, with the authorities that
//! it is to trust, and with sockets that stand in for git's credential helper and for the ssh agent.
//! Both are served here, outside the sandbox. The proxy does the rest.

mod error;
mod files;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git;
mod lender;
mod loan;
mod outside;
mod socket;
mod ssh;
mod trust;

pub use lender::{Holder, StackLender};
