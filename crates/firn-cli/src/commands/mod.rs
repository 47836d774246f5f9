//! One module for each thing that the binary does.

#[cfg(target_os = "linux")]
pub(crate) mod changes;
pub(crate) mod check;
pub(crate) mod completions;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod engine;
#[cfg(target_os = "linux")]
pub(crate) mod forget;
pub(crate) mod init;
pub(crate) mod learn;
pub(crate) mod man_pages;
pub(crate) mod mcp;
#[cfg(target_os = "linux")]
pub(crate) mod ps;
pub(crate) mod run;
pub(crate) mod script;
pub(crate) mod show;
pub(crate) mod trust;
#[cfg(target_os = "linux")]
pub(crate) mod undo;
pub(crate) mod why;
