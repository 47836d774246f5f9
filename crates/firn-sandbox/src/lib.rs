//! Runs a program under a firn grant, held by the kernel.
//!
//! A [`Command`] starts from the token that `GrantStack::admit` returns, so nothing is launched
//! that the grant has not judged. What this host cannot hold is a [`LaunchError`], never a weaker
//! sandbox.
//!
//! On Linux, each sandbox is kept by a process that holds none of the caller's memory. It is the
//! caller's own executable run again, and it takes over before `main`.
//!
//! This confines a shell to ``[fs: [read: [`cwd src]], net: `offline]``:
//!
//! ```
//! use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};
//!
//! let fs = Data::record([("read", Data::list([Data::tagged("cwd", "src")]))]);
//! let record = Data::record([("fs", fs), ("net", Data::tag("offline"))]);
//! let (policy, _warnings) = Policy::decode(&record, &FreezeCtx::of_process()?)?;
//! let stack = GrantStack::root().push(policy, Origin::new("the example"));
//!
//! let sh = stack.admit("/bin/sh", &std::env::current_dir()?, None)?;
//! let script = "cat src/lib.rs >/dev/null && ! cat Cargo.toml";
//! let status = firn_sandbox::Command::new(sh).args(["-c", script]).status()?;
//! assert!(status.success());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![expect(
    unsafe_code,
    reason = "confining a process takes calls that no library wraps"
)]

mod advice;
mod attendant;
mod blocked;
mod budget;
mod child;
mod command;
mod decision;
mod diagnosis;
mod enforcer;
mod error;
mod foreground;
mod gateway;
mod hardening;
mod host_servers;
mod launch_spec;
mod leading;
mod lender;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod named_pipes;
mod plain;
mod running;
mod scratch;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;

#[cfg(target_os = "linux")]
use linux as os;
#[cfg(target_os = "macos")]
use macos as os;

pub use child::Child;
pub use command::Command;
pub use enforcer::Enforcer;
pub use error::LaunchError;

/// What firn's other crates need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::advice::{Advice, WORDING};
    pub use crate::attendant::{Attendant, DestinationListener, Petition, Wish};
    pub use crate::budget::{Budget, Demand, Overrun};
    pub use crate::foreground::Ending;
    pub use crate::gateway::{Gateway, GatewaySockets, InboundConnector};
    pub use crate::lender::{Lender, Loan};
    #[cfg(all(target_os = "linux", any(test, fuzzing)))]
    pub use crate::linux::fuzz;
    #[cfg(target_os = "linux")]
    pub use crate::linux::{
        OuterPolicy, ask_outside, await_keepers, fork_keeper_early, outer_policy,
    };
    #[cfg(target_os = "macos")]
    pub use crate::macos::is_sandboxed;
    pub use crate::named_pipes::{NamedPipes, Unpassed, fifos_named_by};
    pub use crate::os::{Residents, Sandboxes, is_inside_a_run};
    pub use crate::scratch::{remove_scratch, temp_dir};
    #[cfg(any(target_os = "macos", test))]
    pub use crate::seatbelt::refusals::shortfall;

    /// What the sandbox decided, for whatever explains, audits or learns.
    pub mod decisions {
        pub use crate::blocked::Blocked;
        pub use crate::decision::{
            Attempt, CAN_OBSERVE, Decision, FileKind, FileUse, Location, Observer, Permission,
            Rule, Verdict,
        };
    }

    /// What the supervisor and the proxy say to each other.
    pub mod leading {
        pub use crate::leading::{
            Answer, Diverted, MARK, Pass, RESOLVER, Request, destination, request,
        };
    }

    /// What this host can hold, and how.
    pub mod doctor {
        pub use crate::diagnosis::{Diagnosis, Finding, HandBack, LimitHolder, PlanSummary};
        pub use crate::os::{diagnose, plan_summary};
    }
}

/// Locks state that is valid between any two statements, so that poison means nothing.
#[cfg(target_os = "linux")]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
