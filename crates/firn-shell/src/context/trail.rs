//! The refusals that an `audit` block meets.

use std::collections::HashSet;
use std::iter::successors;
use std::sync::{Arc, Mutex};

use firn_grant::{GrantStack, Refusal};
use firn_sandbox::internal::decisions::{Blocked, Observer};

use crate::error::Result;
use crate::locked;
use crate::value::Value;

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

    pub(super) fn record(&self, refusal: &Refusal) {
        let entry = Value::table([
            ("request", refusal.request().to_string().into()),
            ("message", refusal.to_string().into()),
        ]);
        for trail in successors(Some(self), |trail| trail.outer.as_deref()) {
            locked(&trail.entries).push(entry.clone());
        }
    }

    /// Records what the sandbox refuses to a program that runs under `stack`, each request once.
    pub(crate) fn observer(self: Arc<Self>, stack: GrantStack) -> Observer {
        let (projection, seen) = (stack.projection(), Mutex::new(HashSet::new()));
        Arc::new(move |decision| {
            if let Some(blocked) = Blocked::by(decision, &projection)
                && let Some(refusal) = blocked.cite(&stack)
                && locked(&seen).insert(refusal.request().clone())
            {
                self.record(&refusal);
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
