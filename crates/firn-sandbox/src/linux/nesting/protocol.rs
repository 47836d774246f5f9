//! What a firn inside a sandbox and the one outside say to each other.
//!
//! Any confined program can speak it. A change to these types, or to what they hold, needs a new
//! `DOOR_VERSION`.

use std::ffi::OsString;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::time::Duration;

use firn_grant::internal::enforcer::{Limit, Limits, SentStack, lossless};
use firn_grant::internal::network::Destination;
use serde::{Deserialize, Serialize};

use crate::attendant::Petition;
use crate::decision::Decision;
use crate::linux::channel::MOST_PIPES;

/// The bytes of one request: twice what Linux passes to a program by default.
pub(super) const LONGEST_VISIT: usize = 4 << 20;
/// How long a request may take to arrive.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// Those that one inner firn adds.
const MOST_LAYERS: usize = 256;
const MOST_BUDGETS: usize = 32;
/// A descriptor's number decides the size of its process's table.
const HIGHEST_PIPE: RawFd = 1 << 16;

/// The one request on a line.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Visit {
    /// The answer is an [`OuterPolicy`].
    Describe,
    /// The answer is a `Result<(), String>`.
    Ask(Petition),
    /// A launch will follow on another line. It has no answer.
    Announce,
    /// Carries the relay's socket, the three streams and the pipes. [`News`] follows.
    Launch(Box<Launch>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OuterPolicy {
    pub stack: SentStack,
    /// The directories that are the run's own, as its programs know them.
    #[serde(with = "lossless")]
    pub scratch: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Launch {
    pub(super) layers: SentStack,
    pub(super) program: OsString,
    pub(super) name: OsString,
    pub(super) arguments: Vec<OsString>,
    pub(super) environment: Vec<(OsString, OsString)>,
    pub(super) directory: OsString,
    pub(super) umask: u32,
    pub(super) pipes: Vec<RawFd>,
    /// Outermost first. Launches that give the same number count against the same limits.
    pub(super) budgets: Vec<(u64, Limits)>,
    /// Whether the caller has forced the envelope, or the other tier.
    pub(super) wants_namespaces: Option<bool>,
    pub(super) is_observed: bool,
    /// Whether it outlives the line, for as long as its relay does.
    pub(super) is_detached: bool,
}

/// What becomes of a launch.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum News {
    Started,
    Failed(Unlaunched),
    Decided(Decision),
    Judged(Destination, bool),
    Stopped(i32),
    Continued,
    Exited(i32, Option<Limit>),
    Lost(String),
}

/// The inner firn words the first two itself, as advice from outside could tell of hidden files.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Unlaunched {
    Exec(i32),
    Directory(i32),
    Passed(Limit),
    Other(String),
}

impl Launch {
    /// Refuses what is past a bound, or what no firn would send.
    pub(super) fn check(&self) -> Result<(), String> {
        let past = |count, most, what| match count > most {
            true => Err(format!(
                "a firn inside a run can have at most {most} {what}"
            )),
            false => Ok(()),
        };
        past(self.layers.layer_count(), MOST_LAYERS, "layers")?;
        past(self.budgets.len(), MOST_BUDGETS, "limited grants in force")?;
        past(self.pipes.len(), MOST_PIPES, "pipes for a command")?;
        let is_absolute = |path: &OsString| path.as_encoded_bytes().starts_with(b"/");
        let is_sound = is_absolute(&self.program)
            && is_absolute(&self.directory)
            && self.pipes.is_sorted_by(|a, b| a < b)
            && self.pipes.iter().all(|it| (3..HIGHEST_PIPE).contains(it))
            && self.budgets.iter().all(|(_, limits)| limits.are_sound());
        is_sound.then_some(()).ok_or_else(malformed)
    }
}

pub(super) fn malformed() -> String {
    "the outer firn could not read the request; use the same release of firn inside and outside"
        .into()
}
