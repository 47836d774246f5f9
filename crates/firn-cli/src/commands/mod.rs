//! One module for each thing that the binary does.

#[cfg(target_os = "linux")]
pub(crate) mod agent;
#[cfg(target_os = "linux")]
pub(crate) mod answer;
#[cfg(target_os = "linux")]
pub(crate) mod ask;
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
#[cfg(target_os = "linux")]
pub(crate) mod log;
pub(crate) mod lsp;
pub(crate) mod man_pages;
pub(crate) mod mcp;
#[cfg(any(not(target_os = "linux"), test))]
pub(crate) mod needs_linux;
#[cfg(target_os = "linux")]
pub(crate) mod ps;
pub(crate) mod run;
pub(crate) mod script;
pub(crate) mod show;
#[cfg(target_os = "linux")]
pub(crate) mod stop;
pub(crate) mod trust;
#[cfg(target_os = "linux")]
pub(crate) mod undo;
#[cfg(target_os = "linux")]
pub(crate) mod watch;
pub(crate) mod why;

#[cfg(not(target_os = "linux"))]
pub(crate) use self::needs_linux::{
    agent, live as answer, live as ask, live as log, live as ps, live as stop, live as watch,
    records as changes, records as forget, records as undo,
};
