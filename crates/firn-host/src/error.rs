//! Why the policy flags give no ceiling.

use std::io;
use std::path::PathBuf;

use firn_grant::internal::authoring::List;
use firn_grant::internal::messages::{Addition, Slot, escaped};
use firn_grant::internal::secrets::SealError;
use firn_grant::{Origin, PolicyError};

use crate::advice::Advice;
use crate::trust::TrustError;

#[derive(Debug, thiserror::Error)]
pub enum ComposeError {
    #[error("cannot load {origin}\n{error}")]
    Load {
        origin: Origin,
        error: firn_shell::Error,
    },
    #[error("{origin}: {}\n  help: {}", error.message(), error.hint())]
    Freeze { origin: Origin, error: PolicyError },
    #[error("{origin}: {advice}")]
    Name { origin: Origin, advice: String },
    #[error(
        "{role} comes from a pipe, so its own version of the module {} cannot be found\n  \
         help: unpack that version whole, as with `git archive main | tar -x -C DIR`, and name \
         the profile in DIR",
        escaped(module)
    )]
    ModuleOfAPipe { role: &'static str, module: String },
    #[error(
        "{origin}: a text has no directory to find the module {} in\n  \
         help: give the module's absolute path, or put the profile in a file beside it",
        escaped(module)
    )]
    ModuleOfAText { origin: Origin, module: String },
    #[error(
        "the working directory {} is home or above it, and firn will not make all of home \
         writable unasked\n  help: run from a project's directory, or pass {} to do it \
         on purpose, or {} read-only to write nothing",
        escaped(.0),
        Addition::new(Slot::List(List::Write), "."),
        Advice::Base
    )]
    HomeIsNoProject(PathBuf),
    #[error(
        "cannot protect {} from the program, as its path is not Unicode; rename or move it",
        escaped(.0)
    )]
    Unprotectable(PathBuf),
    #[error("cannot find firn's own binary, to protect it: {0}")]
    OwnBinary(io::Error),
    #[error("cannot find the working directory: {0}; change to one that exists")]
    WorkingDirectory(io::Error),
    #[error(
        "{0} names nothing, and allowances take no patterns\n  help: name each path or program, or a directory that holds them"
    )]
    PatternInAllowance(Addition),
    #[error("cannot ask the run around this process for its policy: {0}")]
    OuterRun(io::Error),
    #[error(transparent)]
    Trust(#[from] TrustError),
    #[error(transparent)]
    Seal(#[from] SealError),
}

impl ComposeError {
    /// Its display, with any source lines in colour if that is wanted.
    pub fn render(&self, colour: bool) -> String {
        match self {
            Self::Load { origin, error } => {
                format!("cannot load {origin}\n{}", error.render(colour))
            }
            other => other.to_string(),
        }
    }
}
