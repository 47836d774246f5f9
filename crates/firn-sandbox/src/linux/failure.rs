//! What can go wrong in the keeper, in a form that crosses to the caller.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::LaunchError;
use crate::advice::Advice;
use crate::error::{Cause, shown};
use crate::launch_spec::LaunchSpec;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Failure {
    /// Namespaces are unusable here, so the other enforcer is worth a try.
    NoEnvelope(Step),
    /// The disk has changed under a resident envelope, so a new one is needed.
    Stale,
    /// The host has led this exclusion into a tree whose writes the supervisor does not see.
    Escaped(OsString),
    /// The host has moved this directory, whose rules go by its path, to where it is still in reach.
    Moved(OsString),
    /// The keeper ended without a word.
    Gone,
    /// The host's executable did not become a keeper, for this reason.
    CannotRerun(String),
    Step(Step),
    Redirected(OsString),
    AlreadySupervised,
    CallersUnreadable,
    Gateway(String),
    Loan(String),
    Directory(i32),
    Exec(i32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Step {
    what: String,
    errno: i32,
}

impl std::fmt::Display for Step {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "cannot {}: {}",
            self.what,
            io::Error::from_raw_os_error(self.errno)
        )
    }
}

impl Failure {
    /// Marks a failed step as one that only the envelope needs.
    pub(super) fn rules_out_envelope(self) -> Self {
        match self {
            Self::Step(step) => Self::NoEnvelope(step),
            other => other,
        }
    }

    /// Whether the host refuses the envelope by a rule, and not for want of a resource.
    pub(super) fn forbids_envelope(&self) -> bool {
        matches!(self, Self::NoEnvelope(step) if [libc::EPERM, libc::EACCES].contains(&step.errno))
    }

    pub(super) fn explain(self, spec: &LaunchSpec) -> LaunchError {
        let os_error = io::Error::from_raw_os_error;
        match self {
            Self::NoEnvelope(step) => Cause::Unsupported {
                rule: "the policy in the envelope",
                missing: step.to_string(),
                remedy: Advice::DoWithoutEnvelope.text(),
            },
            Self::CannotRerun(reason) => Cause::Unsupported {
                rule: "this policy",
                missing: format!("its keeper is this program run again, which failed: {reason}"),
                remedy: "mount /proc, let this user run the program and read its shared libraries, and restart it if those were replaced",
            },
            Self::AlreadySupervised => Cause::Unsupported {
                rule: "this policy",
                missing: "it needs a seccomp supervisor, and this process already runs under one".into(),
                remedy: "run firn outside the other sandbox, or add these rules to that one",
            },
            Self::CallersUnreadable => Cause::Unsupported {
                rule: "this policy",
                missing: "its supervisor must read the calls of confined programs, which Yama forbids here".into(),
                remedy: "set kernel.yama.ptrace_scope to 1",
            },
            Self::Stale | Self::Escaped(_) | Self::Moved(_) | Self::Gone => Cause::Lost(io::Error::other("the sandbox was ended before the program started")),
            Self::Step(Step { what, errno }) => Cause::Step { step: what, error: os_error(errno) },
            Self::Redirected(path) => Cause::Redirected(path.into()),
            Self::Gateway(reason) => Cause::Gateway(io::Error::other(reason)),
            Self::Loan(reason) => Cause::Loan(reason),
            Self::Directory(errno) => Cause::Directory {
                directory: spec.directory.clone().unwrap_or_else(|| ".".into()),
                error: os_error(errno),
            },
            Self::Exec(errno) => Cause::Exec { program: spec.admitted.path().into(), error: os_error(errno) },
        }
        .into()
    }
}

/// Names the step that a system call was part of.
pub(super) trait Context<T> {
    fn to(self, step: &str) -> Result<T, Failure>;
    fn on(self, verb: &str, path: &Path) -> Result<T, Failure>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn to(self, step: &str) -> Result<T, Failure> {
        self.map_err(|error| failed(step.into(), error.into()))
    }

    fn on(self, verb: &str, path: &Path) -> Result<T, Failure> {
        self.map_err(|error| failed(format!("{verb} {}", shown(path)), error.into()))
    }
}

pub(super) fn failed(what: String, error: io::Error) -> Failure {
    Failure::Step(Step {
        what,
        errno: error.raw_os_error().unwrap_or(libc::EINVAL),
    })
}
