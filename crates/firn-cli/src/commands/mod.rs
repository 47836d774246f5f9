//! One module for each thing that the binary does.

pub(crate) mod check;
pub(crate) mod completions;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod engine;
pub(crate) mod init;
pub(crate) mod learn;
pub(crate) mod man_pages;
pub(crate) mod mcp;
pub(crate) mod run;
pub(crate) mod script;
pub(crate) mod show;
pub(crate) mod trust;
pub(crate) mod why;
