//! The refusals that an `audit` block meets.

use std::collections::HashSet;
use std::fmt::Display;
use std::iter::successors;
use std::sync::{Arc, Mutex};

use firn_grant::{GrantStack, Request};
use firn_sandbox::internal::decisions::{Blocked, Observer};

use crate::error::Result;
use crate::locked;
use crate::value::Value;

/// Adds what one launch was refused to an `audit` block's trail, with a message. It ignores repeats.
pub type TrailHook = Arc<dyn Fn(&Request, &dyn Display) + Send + Sync>;

pub(crate) struct Trail {
    entries: Mutex<Vec<Value>>,
    outer: Option<Arc<Trail>>,
}

impl Trail {
    pub(crate) fn inside(outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            entries: Mutex::default(),
            outer,
        })
    }

    pub(super) fn record(&self, request: &Request, message: &dyn Display) {
        let entry = Value::table([
            ("request", request.to_string().into()),
            ("message", message.to_string().into()),
        ]);
        for trail in successors(Some(self), |trail| trail.outer.as_deref()) {
            locked(&trail.entries).push(entry.clone());
        }
    }

    /// For one launch.
    pub(crate) fn hook(self: Arc<Self>) -> TrailHook {
        let seen = Mutex::new(HashSet::new());
        Arc::new(move |request, message| {
            if locked(&seen).insert(request.clone()) {
                self.record(request, message);
            }
        })
    }

    /// What `audit` gives for a body that ended like this.
    pub(crate) fn report(&self, result: Result<Value>) -> Result<Value> {
        let outcome = match result {
            Ok(value) => Value::tag("ok", Some(value)),
            Err(error) if error.is_recoverable() => Value::tag("err", Some(Value::from(&error))),
            Err(error) => return Err(error),
        };
        let trail = Value::List(locked(&self.entries).clone().into());
        Ok(Value::table([("outcome", outcome), ("trail", trail)]))
    }
}

/// Records what the sandbox refuses to a program that runs under `stack`.
pub(crate) fn observer(record: TrailHook, stack: GrantStack) -> Observer {
    let projection = stack.projection();
    Arc::new(move |decision| {
        if let Some(refusal) = Blocked::by(decision, &projection).and_then(|it| it.cite(&stack)) {
            record(refusal.request(), &refusal);
        }
    })
}
