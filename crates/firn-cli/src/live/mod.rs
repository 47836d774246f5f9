//! What the subcommands on live runs share.

#[cfg(target_os = "linux")]
pub(crate) mod choice;
pub(crate) mod own_run;
#[cfg(target_os = "linux")]
pub(crate) mod survey;
#[cfg(target_os = "linux")]
pub(crate) mod watch;
#[cfg(target_os = "linux")]
pub(crate) mod words;
