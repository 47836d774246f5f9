//! Collecting the refusals that matter, in bounded memory.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, Write};
use std::mem::discriminant;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use firn_grant::internal::enforcer::{Network, Projection};
use firn_grant::internal::messages::escaped;
use firn_grant::{GrantStack, Refusal, Request};
use firn_proxy::{Destination, NetRefusal};
use firn_sandbox::internal::{Attempt, Observation, Observer};
use serde_json::Value;

use super::listeners::lies_outside;
use super::{Report, Touch, Watcher};
use crate::Denial;
use crate::lock;

/// A report holds this many refusals, and counts the rest.
const MOST_KEPT: usize = 1000;
/// Repeats are recognised among this many.
const MOST_REMEMBERED: usize = 100_000;

/// One thing that was refused.
#[derive(Clone, Debug)]
pub struct Refused {
    /// `None` when firn refused itself, or the proxy cannot tell who asked.
    pub program: Option<PathBuf>,
    pub denial: Denial,
    /// Where a refused connection was going.
    pub address: Option<SocketAddr>,
    /// What judged it, for asking whether one allowance would serve its neighbours too.
    pub(super) stack: Option<GrantStack>,
}

impl Refused {
    fn new(denial: Denial) -> Self {
        Self {
            program: None,
            denial,
            address: None,
            stack: None,
        }
    }

    /// As `firn why` takes it.
    pub fn request(&self) -> String {
        match self.address {
            Some(address) if address.port() != 0 => format!("net {address}"),
            _ => self.denial.request(),
        }
    }

    pub fn to_json(&self) -> Value {
        let mut object = self.denial.to_json();
        object["request"] = self.request().into();
        object["program"] = self.program.as_ref().map(escaped).into();
        object
    }
}

/// A [`Watcher`] that keeps refusals until they are taken.
#[derive(Default)]
pub struct Refusals {
    state: Mutex<State>,
    hasher: RandomState,
}

#[derive(Default)]
struct State {
    report: Report,
    seen: HashSet<u64>,
    audit: Option<File>,
    audit_error: Option<io::Error>,
}

impl Refusals {
    /// Also writes every refusal to `file` as it happens, a line of JSON each.
    pub fn audited(file: File) -> Self {
        let refusals = Self::default();
        lock(&refusals.state).audit = Some(file);
        refusals
    }

    /// What was refused since the last call.
    pub fn take(&self) -> Report {
        let mut state = lock(&self.state);
        state.seen.clear();
        std::mem::take(&mut state.report)
    }

    /// The failure that ended the audit early, if one did.
    pub fn audit_error(&self) -> Option<io::Error> {
        lock(&self.state).audit_error.take()
    }

    /// Records an attempt if `stack`, which `projection` flattens, refuses it.
    pub(crate) fn judge(&self, stack: &GrantStack, projection: &Projection, seen: &Observation) {
        let Observation { program, attempt } = seen;
        let by_program = |denial, address| Refused {
            program: Some(program.clone()),
            denial,
            address,
            stack: Some(stack.clone()),
        };
        if let Attempt::Connect(address) = *attempt {
            if projection.network() != Network::Open && lies_outside(address) {
                let refused = || Some(by_program(closed(stack, address), Some(address)));
                self.record(seen, refused);
            }
        } else if let Some(touch) = Touch::of(attempt)
            && let Some(request) = touch.suspect(attempt, projection)
        {
            let kind = discriminant(&request);
            self.record((program, kind, &touch.real), || {
                let refusal = stack.judge(request).err()?;
                Some(by_program(Denial::Grant(refusal), None))
            });
        }
    }

    /// Explaining a refusal is slow, so `explain` is called only when somebody will see it.
    fn record(&self, identity: impl Hash, explain: impl FnOnce() -> Option<Refused>) {
        let state = &mut *lock(&self.state);
        if state.seen.len() >= MOST_REMEMBERED {
            state.seen.clear();
        }
        if !state.seen.insert(self.hasher.hash_one(identity)) {
            return;
        }
        let is_full = state.report.refused.len() >= MOST_KEPT;
        if is_full && state.audit.is_none() {
            state.report.omitted += 1;
        } else if let Some(refused) = explain() {
            state.write_audit(&refused);
            state.report.omitted += usize::from(is_full);
            state.report.refused.extend((!is_full).then_some(refused));
        }
    }
}

impl State {
    fn write_audit(&mut self, refused: &Refused) {
        let Some(file) = &mut self.audit else { return };
        if let Err(error) = file.write_all(format!("{}\n", refused.to_json()).as_bytes()) {
            (self.audit, self.audit_error) = (None, Some(error));
        }
    }
}

fn closed(stack: &GrantStack, address: SocketAddr) -> Denial {
    match stack.judge(Request::Net) {
        Err(offline) => Denial::Grant(offline),
        Ok(()) => Denial::Unproxied(address),
    }
}

impl Watcher for Refusals {
    fn observer(self: Arc<Self>, stack: &GrantStack) -> Option<Observer> {
        if !stack.is_restrictive() {
            return None;
        }
        let (stack, projection) = (stack.clone(), stack.projection());
        Some(Arc::new(move |seen| self.judge(&stack, &projection, &seen)))
    }

    fn guarded(&self, refusal: &Refusal) {
        let refused = || Some(Refused::new(Denial::Grant(refusal.clone())));
        self.record(refusal.request(), refused);
    }

    fn proxied(&self, verdict: Result<&Destination, &NetRefusal>) {
        if let Err(refusal) = verdict {
            self.record(refusal, || {
                Some(Refused::new(Denial::Proxy(refusal.clone())))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use firn_grant::{Origin, Policy};

    use super::*;

    #[test]
    fn a_million_distinct_refusals_take_bounded_memory() {
        let stack = GrantStack::root().push(Policy::deny_all(), Origin::new("test"));
        let refusals = Arc::new(Refusals::default());
        let observe = refusals.clone().observer(&stack).unwrap();
        for number in 0..1_000_000 {
            let attempt = Attempt::Make(format!("/absent-{number}").into());
            let program = "/bin/mkdir".into();
            observe(Observation { program, attempt });
        }
        assert!(lock(&refusals.state).seen.capacity() <= 2 * MOST_REMEMBERED);
        let report = refusals.take();
        assert_eq!(report.refused.len(), MOST_KEPT);
        assert_eq!(report.omitted, 1_000_000 - MOST_KEPT);
        assert!(report.to_string().lines().count() < 12, "{report}");
        assert!(refusals.take().is_empty());
    }
}
