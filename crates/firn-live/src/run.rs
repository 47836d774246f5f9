//! This process's own run.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Desk;

/// What a run is.
#[derive(Clone, Debug)]
pub struct About {
    pub id: String,
    pub cwd: PathBuf,
    pub project: PathBuf,
    pub command: Vec<OsString>,
}

/// One refusal, in words that a terminal does not act on.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// As `firn why` takes it.
    pub request: String,
    pub program: Option<String>,
    pub reasons: Vec<String>,
    /// The flag that would be enough to permit it.
    pub flag: Option<String>,
}

pub struct Run;

impl Run {
    /// `directory` holds the entries of live runs. There is a `desk` if the run asks.
    pub fn new(_: About, _: Option<PathBuf>, _: Option<Arc<dyn Desk>>) -> Arc<Self> {
        Arc::new(Self)
    }

    /// Makes the run known to its user's other commands. Later calls do nothing.
    pub fn register(self: &Arc<Self>) -> io::Result<()> {
        Ok(())
    }

    /// Logs a refusal, unless one with this `identity` is there. Explaining is slow, so `explain` is
    /// called only when somebody will see it.
    pub fn refused(&self, _identity: u64, _explain: impl Fn() -> Option<Refusal> + Send + 'static) {
    }

    /// Logs what firn would have said on a terminal that is in raw mode.
    pub fn hold_back(&self, _text: &str) {}

    /// Whether somebody is there to answer a question with a key.
    pub fn is_watched(&self) -> bool {
        false
    }
}
