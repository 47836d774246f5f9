//! What the user is told of the record of this process's own run.

mod summary;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::panic::RefUnwindSafe;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use firn::internal::Recording;
use firn_host::run_id;

use super::words;
use crate::output::{self, DIM};

/// A program may go on to meet the same refusal at thousands of paths.
const MOST_COMPLAINTS: usize = 10;

static RECORDING: OnceLock<Recording> = OnceLock::new();
static AGENT: OnceLock<String> = OnceLock::new();

/// Has the run end with a line that sums up what this agent changed, wherever standard error leads.
pub(crate) fn sum_up_for(agent: &str) {
    let _ = AGENT.set(agent.into());
}

/// Holds the run's record, if it has one, until [`finish`].
pub(crate) fn keep(recording: Option<Recording>) {
    if let Some(recording) = recording {
        let _ = RECORDING.set(recording);
    }
}

pub(crate) fn complainer() -> impl Fn(&Path, &str) + Send + Sync + RefUnwindSafe {
    let told = Mutex::new(HashSet::new());
    move |path, why| {
        let Some(Recording { about, .. }) = RECORDING.get() else {
            return;
        };
        let mut told = told.lock().unwrap_or_else(PoisonError::into_inner);
        if told.len() == MOST_COMPLAINTS || !told.insert(path.to_owned()) {
            return;
        }
        let path = words::path(about, path);
        output::error(format_args!("refused a change to {path}, as {why}"));
        if told.len() == MOST_COMPLAINTS {
            output::error("more changes may be refused, and they will not be named");
        }
    }
}

/// Call it once every sandbox has ended.
pub(crate) fn finish() {
    let Some(recording) = RECORDING.get() else {
        return;
    };
    match (recording.finish(), AGENT.get()) {
        (Ok(_), Some(agent)) => output::tell(summary::line(agent, &recording.store)),
        (Ok(true), None) if io::stderr().is_terminal() => output::tell(format_args!(
            "{DIM}firn: recorded as run {}; see `firn changes`, or `firn undo`{DIM:#}",
            run_id()
        )),
        (Ok(_), None) => {}
        (Err(error), _) => output::warn(error),
    }
}
