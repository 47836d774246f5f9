//! What is said of a run that a limit ended.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use firn_grant::internal::enforcer::Limit;
use firn_grant::{GrantStack, Origin};

/// A limit that ended a run.
#[derive(Clone, Debug)]
pub struct Overrun {
    pub limit: Limit,
    pub setter: Option<Origin>,
}

impl Overrun {
    /// As `timeout` gives.
    pub const TIMED_OUT: u8 = 124;
    const KILLED: u8 = 128 + libc::SIGKILL as u8;

    /// For a limit that one of the stack's layers set.
    pub fn under(stack: &GrantStack, limit: Limit) -> Self {
        let setter = stack.setter_of(limit);
        Self { limit, setter }
    }

    /// The status that a shell gives the run.
    pub fn status(&self) -> u8 {
        match self.limit {
            Limit::Time(_) => Self::TIMED_OUT,
            Limit::Memory(_) | Limit::Processes(_) => Self::KILLED,
        }
    }
}

impl From<Limit> for Overrun {
    fn from(limit: Limit) -> Self {
        let setter = None;
        Self { limit, setter }
    }
}

/// The status of a program that was ended by `limit`, whatever it did about that.
pub(crate) fn exit_status_past(limit: Limit) -> ExitStatus {
    ExitStatus::from_raw(match limit {
        Limit::Time(_) => i32::from(Overrun::TIMED_OUT) << 8,
        Limit::Memory(_) | Limit::Processes(_) => libc::SIGKILL,
    })
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stopped at {}", self.limit)?;
        match &self.setter {
            Some(setter) => write!(f, ", set by {setter}"),
            None => Ok(()),
        }
    }
}
