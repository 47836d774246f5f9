//! Why a policy was not built, a command did not run, or a record could not be used.

use std::fmt;

use firn_grant::AdmitError;
use firn_grant::internal::secrets::SealError;
use firn_host::{ComposeError, Remark};
use firn_proxy::NetError;
use firn_sandbox::LaunchError;

/// A failure of firn's. It displays its cause and the remedy, on one line or several.
///
/// A command that runs and fails is no error: its status says so.
pub struct Error(Box<Cause>);

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A profile or a setting is wrong.
    Policy,
    /// The project's trusted profile cannot be used, as when it permits more than it did.
    Trust,
    /// A sealed variable has no value, or one that cannot be used.
    Secret,
    /// A setting cannot be used on this system, or inside another run.
    Unsupported,
    /// There is no such program.
    NotFound,
    /// The policy does not let the program run.
    Refused,
    /// The program could not be started, or this host cannot enforce the policy. Nothing ran.
    Launch,
    /// The program started, and firn had to end it or could not follow it.
    Lost,
    /// A record cannot be made, ended, read or undone.
    Record,
}

#[derive(Debug, thiserror::Error)]
#[doc(hidden)]
pub enum Cause {
    #[error(transparent)]
    Compose(#[from] ComposeError),
    /// One of the remarks may name the variable that was meant.
    #[error("{}{}{}", .0, other_source(.0), as_warnings(.1))]
    Seal(ComposeError, Vec<Remark>),
    #[error(transparent)]
    Network(#[from] NetError),
    #[error(transparent)]
    Admit(#[from] AdmitError),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error("{1}")]
    Other(ErrorKind, String),
}

fn other_source(error: &ComposeError) -> &'static str {
    match error {
        ComposeError::Seal(SealError::Unset(_)) => {
            "\n  help: `PolicyBuilder::sealed_value` takes a value that is not in the environment"
        }
        _ => "",
    }
}

fn as_warnings(remarks: &[Remark]) -> String {
    let news = remarks.iter().filter(|it| !it.routine);
    news.map(|it| format!("\n  warning: {}", it.text)).collect()
}

impl ErrorKind {
    pub(crate) fn because(self, message: impl fmt::Display) -> Cause {
        Cause::Other(self, message.to_string())
    }
}

impl Error {
    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        match &*self.0 {
            Cause::Compose(ComposeError::Trust(_)) => ErrorKind::Trust,
            Cause::Compose(_) | Cause::Network(_) => ErrorKind::Policy,
            Cause::Seal(..) => ErrorKind::Secret,
            Cause::Admit(AdmitError::NotFound(_)) => ErrorKind::NotFound,
            Cause::Admit(AdmitError::Refused(_)) => ErrorKind::Refused,
            Cause::Admit(_) | Cause::Launch(_) => ErrorKind::Launch,
            Cause::Other(kind, _) => *kind,
        }
    }
}

#[doc(hidden)]
impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A `main` that returns an error shows this, so it has the remedy too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
