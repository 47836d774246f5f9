//! What a command was refused.

use std::fmt;
use std::path::{Path, PathBuf};

use firn_grant::Request;
use firn_host::watch::Refused;

/// Something that a command tried, and that its policy does not permit.
///
/// It displays as the request and the message. That text is safe to print on a terminal, whatever
/// names the command chose.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    request: String,
    path: Option<PathBuf>,
    program: Option<PathBuf>,
    layer: Option<String>,
    message: String,
}

impl Refusal {
    /// What was asked, such as `write /etc/hosts`, `run /usr/bin/curl` or `net example.org:443`.
    pub fn request(&self) -> &str {
        &self.request
    }

    /// The real path that was to be read, written or run, if it was a path.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The program that asked. The proxy and the record cannot tell, and a command that was refused
    /// its start has none.
    pub fn program(&self) -> Option<&Path> {
        self.program.as_deref()
    }

    /// The first base, fragment or setting that is in the way, in words. There is none if no rule
    /// is the cause, as when a change would not fit in the record.
    pub fn layer(&self) -> Option<&str> {
        self.layer.as_deref()
    }

    /// Each thing in the way and the change that would remove it, on a line each.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn of(refused: Refused) -> Self {
        let by_grant = refused.denial.by_grant();
        let access = by_grant.and_then(|it| it.request().access());
        let obstacle = by_grant.and_then(|it| it.obstacles().first());
        Self {
            request: refused.request(),
            path: access.map(|(_, path)| path.into()),
            layer: obstacle.map(|it| it.origin.to_string()),
            message: refused.denial.reasons().join("\n"),
            program: refused.program,
        }
    }

    pub(crate) fn of_unrecorded(path: &Path, why: &str) -> Self {
        Self {
            request: Request::Write(path.into()).to_string(),
            path: Some(path.into()),
            program: None,
            layer: None,
            message: why.into(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "refused: {}", self.request)?;
        (self.message.lines()).try_for_each(|line| write!(f, "\n  {line}"))
    }
}
