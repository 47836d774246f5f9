//! Runs a command in the firn sandbox, from a Rust program.
//!
//! ```standalone_crate
//! # if !cfg!(target_os = "linux") { return Ok(()); }
//! # if std::env::var_os("IN_SCRATCH_HOME").is_none() {
//! #     let home = tempfile::tempdir_in("/var/tmp")?;
//! #     let project = tempfile::tempdir_in(&home)?;
//! #     let mut again = std::process::Command::new(std::env::current_exe()?);
//! #     again.args(std::env::args_os().skip(1)).current_dir(&project).env_clear();
//! #     again.env("HOME", home.path()).env("IN_SCRATCH_HOME", "yes");
//! #     assert!(again.status()?.success());
//! #     return Ok(());
//! # }
//! # let token = "ghp_dummy0123456789abcdefghijklmnop";
//! let policy = firn::Policy::builder()
//!     .base("reasonable").extend("registries").record()
//!     .seal("GH_TOKEN", ["api.github.com"]).sealed_value("GH_TOKEN", token)
//!     .build()?;
//! let output = policy.command("sh").args(["-c", "echo $GH_TOKEN >copy; touch ~/.profile"])
//!     .on_refusal(|refusal| eprintln!("{refusal}"))
//!     .output()?;
//! assert!(!output.status.success() && !std::fs::read_to_string("copy")?.contains(token));
//! output.record.ok_or("not recorded")?.undo()?;
//! assert!(!std::fs::exists("copy")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Policy`] is built once, and starts any number of [`Command`]s from any thread. Each command
//! is one run, with a sandbox, limits and a [`Record`] of its own. What this host cannot enforce is
//! an [`Error`], and never a weaker sandbox.
//!
//! The crate prints nothing and installs no signal handler. It leaves your environment, directory
//! and umask alone, and waits only for its own children. It needs no async runtime, and
//! [`Child::wait_async`] works under any.
//!
//! On Linux, each sandbox is kept by your own executable, run again. That process takes over before
//! `main`, so you add no call and install no helper.

#![warn(missing_docs)]

mod advice;
mod child;
mod command;
mod error;
mod hearing;
mod policy;
mod record;
mod refusal;
mod run;
mod stdio;

pub use child::{Child, Limit, Output};
pub use command::Command;
pub use error::{Error, ErrorKind};
#[doc(inline)]
pub use firn_sandbox::Enforcer;
pub use policy::{Policy, PolicyBuilder, Profile};
pub use record::{Change, ChangeKind, Conflict, Record, Undo};
pub use refusal::Refusal;
pub use stdio::Stdio;

/// What only the `firn` binary needs. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::advice::{Advice, WORDING};
    pub use crate::command::run_in_foreground;
    pub use crate::error::Cause;
    pub use crate::policy::{Extras, builder_for, ceiling_of, freeze};
    pub use crate::record::Recording;
    #[cfg(target_os = "linux")]
    pub use crate::record::{size, store_of};
    pub use crate::run::Run;
}

#[cfg(all(doctest, target_os = "linux"))]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
