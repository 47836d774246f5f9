//! Composes the policy of one invocation, launches programs under it, and reports what it refused.
//!
//! This crate is internal to firn: its API may change in any release.
//!
//! A [`PolicyRequest`] is evaluated to an [`UnfrozenPolicy`], which is frozen to a [`Ceiling`],
//! under which a [`Launcher`] starts programs.

mod advice;
pub mod builtin;
mod ceiling;
mod comparison;
mod environment;
mod error;
#[cfg(target_os = "linux")]
mod inside;
mod launch;
pub mod learn;
mod live;
mod request;
mod rules;
mod runs;
mod stacking;
mod starter;
pub mod trust;
mod unfrozen;
mod verdict;
pub mod watch;

pub use advice::{Advice, WORDING};
pub use ceiling::{Ceiling, Remark, check_profile, here};
pub use comparison::compare_profiles;
pub use error::ComposeError;
pub use launch::{Launcher, Outset};
pub use live::{LiveRun, USUAL_WAIT};
pub use request::{
    BaseRequest, Foundation, PolicyRequest, ProfileRef, Quick, Setting, as_file_argument,
};
pub use runs::{live_directory, new_run_id, records_directory, run_id};
pub use starter::StarterProfile;
pub use unfrozen::{UnfrozenPolicy, configuration_directory};
pub use verdict::{Denial, Question, Verdict};

/// Locks state that is valid between any two statements, so that poison means nothing.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
