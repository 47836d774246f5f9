//! Where the lines of `--trace` go, and what they must not show.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use firn_grant::internal::secrets::looks_like_credential;

use crate::locked;

/// A shorter value is a switch, and hiding it would garble other words.
const SHORTEST_SECRET: usize = 6;

/// Is told what a script is about to do, as one line.
pub(crate) type TraceHook = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Tracer {
    pub(crate) show: TraceHook,
    /// The name of each credential that the session has had, by its value. One may hold another,
    /// so the longest come first.
    secrets: Mutex<BTreeMap<(Reverse<usize>, String), String>>,
}

impl Tracer {
    pub(crate) fn new(show: TraceHook) -> Self {
        let secrets = Mutex::default();
        Self { show, secrets }
    }

    /// A script may keep a value long after its variable has gone.
    pub(crate) fn note_variable(&self, name: &str, value: &str) {
        if value.len() >= SHORTEST_SECRET && looks_like_credential(name) {
            locked(&self.secrets).insert((Reverse(value.len()), value.into()), format!("<{name}>"));
        }
    }

    pub(crate) fn without_secrets(&self, text: &str) -> String {
        let secrets = locked(&self.secrets);
        (secrets.iter()).fold(text.into(), |text: String, ((_, value), name)| {
            text.replace(value, name)
        })
    }
}
