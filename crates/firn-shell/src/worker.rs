//! Blocks that run in the background.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::Signal;

use crate::error::{Error, Result};
use crate::machine::{Fork, Want};
use crate::process::{Cancel, Grouping};
use crate::streams::{Buffer, Input, Sink, Streams};
use crate::value::{Nested, Value};
use crate::{locked, new_thread};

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
    pub(crate) fn start(mut fork: Fork, block: Value) -> Result<Arc<Self>> {
        let (output, errors) = (Buffer::new(None), Buffer::new(None));
        fork.cancel = fork.cancel.child();
        fork.context.grouping = Grouping::Apart;
        fork.streams = Streams {
            input: Input::from_text(String::new())?,
            output: Sink::Buffer(output.clone()),
            errors: Sink::Buffer(errors.clone()),
        };
        let worker = Arc::new(Self {
            cancel: fork.cancel.clone(),
            outcome: Mutex::default(),
            ended: Condvar::new(),
            errors,
        });
        let (host, this) = (fork.context.host.clone(), worker.clone());
        new_thread().spawn(move || {
            let text = |buffer: &Buffer| Value::from(&*String::from_utf8_lossy(&buffer.take()));
            let outcome = fork.call(block, None, Want::BOTH).map(|value| {
                Value::table([
                    ("value", value),
                    ("stdout", text(&output)),
                    ("stderr", text(&this.errors)),
                ])
            });
            locked(&this.outcome).0 = Some(outcome);
            this.ended.notify_all();
        })?;
        let mut workers = locked(&host.workers);
        workers.retain(|worker| locked(&worker.outcome).is_none());
        workers.push(worker.clone());
        Ok(worker)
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
            false => error,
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
