//! The handle on a block that runs in the background.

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
    errors: Arc<Buffer>,
}

impl Worker {
    pub(crate) fn new(cancel: Cancel, errors: Arc<Buffer>) -> Self {
        Self {
            cancel,
            outcome: Mutex::default(),
            ended: Condvar::new(),
            errors,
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
        outcome.map_err(|error| match error.is_interruption() {
            true => Error::new("the worker was cancelled").with_status(error.status()),
            false => error.outside_limit(),
        })
    }

    /// What a worker that failed wrote to standard error, which nothing else would show.
    pub(crate) fn take_complaints(&self) -> Vec<u8> {
        self.errors.take()
    }

    /// Ends its processes. Its clean-ups may still be running afterwards.
    pub(crate) fn stop(&self) {
        self.cancel.stop(Signal::TERM);
    }
}
