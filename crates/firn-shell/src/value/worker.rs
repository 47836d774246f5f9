//! The handle on a block that runs in the background.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::Signal;

use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::locked;
use crate::streams::Buffer;
use crate::value::{Nested, Value};

/// How soon a script that waits for a worker notices that it was itself stopped.
const PATIENCE: Duration = Duration::from_millis(50);

pub(crate) struct Worker {
    cancel: Cancel,
    /// What `await` gives, once the worker has ended.
    outcome: Mutex<Nested<Option<Result<Value>>>>,
    ended: Condvar,
    /// Its standard output, then its standard error.
    written: [Arc<Buffer>; 2],
    was_awaited: AtomicBool,
}

impl Worker {
    pub(crate) fn new(cancel: Cancel, written: [Arc<Buffer>; 2]) -> Self {
        Self {
            cancel,
            outcome: Mutex::default(),
            ended: Condvar::new(),
            written,
            was_awaited: AtomicBool::new(false),
        }
    }

    pub(crate) fn finish(&self, outcome: Result<Value>) {
        locked(&self.outcome).0 = Some(outcome);
        self.ended.notify_all();
    }

    pub(crate) fn is_running(&self) -> bool {
        locked(&self.outcome).is_none()
    }

    pub(crate) fn wait(&self, waiter: &Cancel) -> Result<Value> {
        let outcome = loop {
            let waited =
                self.ended
                    .wait_timeout_while(locked(&self.outcome), PATIENCE, |outcome| {
                        outcome.is_none()
                    });
            let outcome = waited.unwrap_or_else(PoisonError::into_inner).0.0.clone();
            waiter.check()?;
            if let Some(outcome) = outcome {
                break outcome;
            }
        };
        self.was_awaited.store(true, Ordering::Relaxed);
        outcome.map_err(|error| match error.is_interruption() {
            true => Error::new("the worker was cancelled").with_status(error.status()),
            false => error.outside_limit(),
        })
    }

    /// What a worker that failed wrote, which nothing else would show.
    pub(crate) fn take_output(&self) -> Vec<u8> {
        self.written.iter().flat_map(|it| it.take()).collect()
    }

    /// Its own failure, if no `await` or `cancel` has seen that.
    pub(crate) fn unseen_failure(&self) -> Option<Error> {
        let outcome = locked(&self.outcome);
        let failure = outcome.as_ref()?.as_ref().err()?;
        let is_news = failure.is_recoverable() && !self.was_awaited.load(Ordering::Relaxed);
        is_news.then(|| failure.clone())
    }

    /// Ends its processes. Its clean-ups may still be running afterwards.
    pub(crate) fn stop(&self) {
        self.cancel.stop(Signal::TERM);
    }
}
