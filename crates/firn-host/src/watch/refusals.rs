//! Collecting the refusals that matter, in bounded memory.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::{self, Write};
use std::sync::{Arc, LazyLock, Mutex};

use firn_grant::internal::enforcer::Projection;
use firn_grant::internal::network::Destination;
use firn_grant::{GrantStack, Refusal};
use firn_proxy::NetRefusal;
use firn_sandbox::internal::decisions::{Blocked, Decision, Observer};

use super::{Killed, Refused, Report, Watcher};
use crate::Denial;
use crate::lock;

/// A report holds this many refusals, and counts the rest.
const MOST_KEPT: usize = 1000;
/// Repeats are recognised among this many.
const MOST_REMEMBERED: usize = 100_000;

/// A [`Watcher`] that keeps refusals until they are taken.
#[derive(Default)]
pub struct Refusals {
    state: Mutex<State>,
    hasher: RandomState,
    listener: Option<Listener>,
}

type Listener = Box<dyn Fn(Refused) + Send + Sync>;

#[derive(Default)]
struct State {
    report: Report,
    killed: Killed,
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

    /// Keeps none, and gives each to `listener` as it happens.
    pub fn telling(listener: impl Fn(Refused) + Send + Sync + 'static) -> Self {
        Self {
            listener: Some(Box::new(listener)),
            ..Self::default()
        }
    }

    /// What was refused since the last call.
    pub fn take(&self) -> Report {
        let mut state = lock(&self.state);
        state.seen.clear();
        std::mem::take(&mut state.report)
    }

    /// What was killed since the last call.
    pub fn take_killed(&self) -> Killed {
        std::mem::take(&mut lock(&self.state).killed)
    }

    /// The failure that ended the audit early, if one did.
    pub fn audit_error(&self) -> Option<io::Error> {
        lock(&self.state).audit_error.take()
    }

    /// Records a decision on a program under `stack`, if it is a refusal that matters.
    pub(crate) fn note(&self, stack: &GrantStack, projection: &Projection, decision: &Decision) {
        if Killed::is_told_by(decision) {
            return lock(&self.state).killed.note(decision);
        }
        let Some(blocked) = Blocked::by(decision, projection) else {
            return;
        };
        let program = &decision.program;
        let explain = || Refused::of_program(program.clone(), blocked, stack);
        match blocked {
            Blocked::File { access, real, .. } => self.record((program, access, real), explain),
            Blocked::Network(address) => self.record((program, address), explain),
        }
    }

    /// Explaining a refusal is slow, so `explain` is called only when somebody will see it.
    fn record(&self, identity: impl Hash, explain: impl FnOnce() -> Option<Refused>) {
        let mut state = lock(&self.state);
        if state.seen.len() >= MOST_REMEMBERED {
            state.seen.clear();
        }
        if !state.seen.insert(self.hasher.hash_one(identity)) {
            return;
        }
        if let Some(listener) = &self.listener {
            drop(state);
            return explain().into_iter().for_each(listener);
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

impl Watcher for Refusals {
    fn observer(self: Arc<Self>, stack: &GrantStack) -> Option<Observer> {
        if !stack.is_restrictive() {
            return None;
        }
        let (stack, projection) = (stack.clone(), stack.projection());
        let in_force = LazyLock::new(move || {
            // The rule that refused may be one of the run around this process.
            #[cfg(target_os = "linux")]
            if let Ok(whole) = crate::inside::with_outer_layers(&stack) {
                return whole;
            }
            stack
        });
        Some(Arc::new(move |decision| {
            self.note(&in_force, &projection, decision)
        }))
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
    use firn_sandbox::internal::decisions::{Attempt, FileUse, Location, Rule, Verdict};

    use super::*;

    #[test]
    fn a_million_distinct_refusals_take_bounded_memory() {
        let stack = GrantStack::root().push(Policy::deny_all(), Origin::new("test"));
        let refusals = Arc::new(Refusals::default());
        let observe = refusals.clone().observer(&stack).unwrap();
        for number in 0..1_000_000 {
            let location = Location {
                real: format!("/absent-{number}").into(),
                spelled: None,
                found: None,
            };
            observe(&Decision {
                program: Some("/bin/mkdir".into()),
                request: Attempt::File(FileUse::Make, location),
                verdict: Verdict::Refused(Rule::Unlisted),
            });
        }
        assert!(lock(&refusals.state).seen.capacity() <= 2 * MOST_REMEMBERED);
        let report = refusals.take();
        assert_eq!(report.refused.len(), MOST_KEPT);
        assert_eq!(report.omitted, 1_000_000 - MOST_KEPT);
        assert!(report.to_string().lines().count() < 12, "{report}");
        assert!(refusals.take().is_empty());
    }
}
