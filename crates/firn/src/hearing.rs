//! Calling the caller's listener, for as long as one command's run lasts.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::Refusal;

/// Repeats are recognised among this many paths.
const MOST_REMEMBERED: usize = 10_000;

pub(crate) type Listener = Arc<dyn Fn(Refusal) + Send + Sync>;

/// A listener's panic must not end a thread that the run depends on, so each is caught here.
pub(crate) struct Hearing {
    listener: RwLock<Option<Listener>>,
    unrecorded: Mutex<HashSet<PathBuf>>,
}

impl Hearing {
    pub(crate) fn new(listener: Option<Listener>) -> Self {
        Self {
            listener: RwLock::new(listener),
            unrecorded: Mutex::default(),
        }
    }

    pub(crate) fn tell(&self, refusal: Refusal) {
        let listener = self.listener.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(listener) = &*listener {
            let _ = catch_unwind(AssertUnwindSafe(|| listener(refusal)));
        }
    }

    /// A record complains at every attempt.
    pub(crate) fn tell_of_unrecorded(&self, path: &Path, why: &str) {
        let mut told = (self.unrecorded.lock()).unwrap_or_else(PoisonError::into_inner);
        if told.len() >= MOST_REMEMBERED {
            told.clear();
        }
        if told.insert(path.into()) {
            drop(told);
            self.tell(Refusal::of_unrecorded(path, why));
        }
    }

    /// Waits for the calls in progress and lets the listener go. The proxy's threads may last longer.
    pub(crate) fn close(&self) {
        let mut listener = (self.listener.write()).unwrap_or_else(PoisonError::into_inner);
        let _ = catch_unwind(AssertUnwindSafe(|| drop(listener.take())));
    }
}
