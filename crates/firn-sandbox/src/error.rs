//! Why a launch did not happen.

use std::io;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::{Limit, has_byte_order_mark, missing_interpreter};
use firn_grant::internal::messages::escaped;

use crate::advice::Advice;
use crate::budget::Overrun;

/// A launch that did not happen, with its cause and remedy. Nothing ran.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct LaunchError(#[from] Cause);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error(
        "cannot run {}: {error}{}",
        shown(program),
        exec_advice(program, error)
    )]
    Exec { program: PathBuf, error: io::Error },
    #[error("cannot give a program {0}, as it has a NUL character; remove that")]
    Nul(String),
    #[error(
        "cannot set a variable whose name has `=` after {0}; give the name and the value separately"
    )]
    EqualsInName(String),
    #[error(
        "cannot enter the working directory {}: {error}; run from a directory that exists and that the policy does not deny",
        shown(directory)
    )]
    Directory {
        directory: PathBuf,
        error: io::Error,
    },
    #[error("the allowance {} now leads through a symbolic link, which it did not when the grant was frozen; remove the link, or grant the place that it leads to", shown(.0))]
    Redirected(PathBuf),
    #[error("cannot hold {rule}: {missing}; {remedy}")]
    Unsupported {
        rule: &'static str,
        missing: String,
        remedy: &'static str,
    },
    #[error("cannot {step}: {error}; {}", Advice::Diagnose)]
    Step { step: String, error: io::Error },
    #[error("the network is Managed, but the launch has no proxy to reach it through")]
    NoGateway,
    #[error("cannot start the proxy: {0}")]
    Gateway(io::Error),
    #[error(
        "the policy has a secret that programs may use and not hold, but the launch has nothing to hold it for them"
    )]
    NoLender,
    #[cfg(target_os = "linux")]
    #[error("{0}")]
    Loan(String),
    #[error(
        "cannot detach a program that uses a secret through firn, as nothing would go on holding that; use `spawn`, or detach it inside grant [secrets: []]"
    )]
    DetachedWithLoan,
    #[error(
        "cannot detach a program under a limit, as nothing would go on holding it to that; use `spawn`, or detach it outside the limit"
    )]
    DetachedUnderLimit,
    #[error(
        "cannot detach a program in a recorded run, as nothing would go on recording its changes; use `spawn`"
    )]
    DetachedWhileRecorded,
    #[cfg(target_os = "linux")]
    #[error(
        "a command inside a run has the tier of that run; {}",
        Advice::TakeAnyEnforcer
    )]
    OtherTierInside,
    #[error("{}", Overrun::from(*.0))]
    Passed(Limit),
    #[error("{0}")]
    Lost(io::Error),
}

impl LaunchError {
    /// The status that a shell would give: 127 for a program that is not found, 126 for one that
    /// cannot run, and 125 when the policy could not be enforced. A limit that was passed
    /// before the program could start gives 124 or 137.
    pub fn exit_code(&self) -> u8 {
        match &self.0 {
            Cause::Exec { error, .. } if error.kind() == io::ErrorKind::NotFound => 127,
            Cause::Exec { .. } => 126,
            Cause::Passed(limit) => Overrun::from(*limit).status(),
            _ => 125,
        }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn cause(&self) -> &Cause {
        &self.0
    }

    pub(crate) fn lost(error: io::Error) -> Self {
        Cause::Lost(error).into()
    }
}

pub(crate) fn shown(path: &Path) -> String {
    escaped(path)
}

fn exec_advice(program: &Path, error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::ENOEXEC) if has_byte_order_mark(program) => {
            "; it starts with a byte order mark, so save it as plain UTF-8".into()
        }
        Some(libc::ENOEXEC) => "; if it is a script, start it with a line such as #!/bin/sh".into(),
        Some(libc::ENOENT) => match missing_interpreter(program) {
            Some(reason) => format!("; {reason}"),
            None => "; its interpreter or loader is missing, or the policy hides it".into(),
        },
        _ => String::new(),
    }
}
