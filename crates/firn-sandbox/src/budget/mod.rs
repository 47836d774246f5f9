//! Holding limits on time, memory and processes over any number of launches.

mod account;
mod overrun;

use std::iter::successors;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use firn_grant::internal::enforcer::{Limit, Limits};
use firn_process::signals::SignalSet;

use self::account::Account;
pub use self::account::Demand;
pub use self::overrun::Overrun;
pub(crate) use self::overrun::exit_status_past;
use crate::error::Cause;
use crate::{LaunchError, os};

/// One run of some limits, from its start. It is cheap to clone, and lasts as long as any clone or
/// any program that was launched under it.
#[derive(Clone)]
pub struct Budget(Arc<Run>);

/// The fields are dropped from the inside out.
struct Run {
    /// No other budget shares these, so an envelope's processes and `/tmp` all count here.
    residents: os::Residents,
    account: Arc<Account>,
    watcher: Option<JoinHandle<()>>,
    outer: Option<Budget>,
    /// What an outer firn knows it by, and its own limits.
    #[cfg(target_os = "linux")]
    identity: (u64, Limits),
}

/// For a sandbox, which a budget may own.
#[cfg(target_os = "linux")]
pub(crate) struct WeakBudget(std::sync::Weak<Run>);

#[cfg(target_os = "linux")]
impl WeakBudget {
    pub(crate) fn upgrade(&self) -> Option<Budget> {
        self.0.upgrade().map(Budget)
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// For a firn inside a run, whose limits the outer one holds.
#[cfg(target_os = "linux")]
impl Budget {
    pub(crate) fn new_number() -> u64 {
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
    }

    /// It and each around it, outermost first.
    pub(crate) fn lineage(&self) -> Vec<(u64, Limits)> {
        let around = self.0.outer.iter().flat_map(Self::lineage);
        around.chain([self.0.identity]).collect()
    }

    pub(crate) fn downgrade(&self) -> WeakBudget {
        WeakBudget(Arc::downgrade(&self.0))
    }
}

impl Budget {
    /// Starts the clock. What is launched under it counts against `outer` too. Once a limit is
    /// passed, `listener` hears of each demand on the programs before they do, on any thread.
    pub fn start(
        limits: Limits,
        outer: Option<&Self>,
        listener: impl Fn(Limit, Demand) + Send + Sync + 'static,
    ) -> Result<Self, LaunchError> {
        let gauge = os::Gauge::new(limits, outer.and_then(Self::gauge))?;
        let account = Arc::new(Account::open(limits.time, gauge, Box::new(listener)));
        let watched = Arc::clone(&account);
        let watch = move || watched.watch();
        // The process's signals are for its other threads.
        let watcher = SignalSet::all().blocked(|| thread::Builder::new().spawn(watch));
        let watcher = watcher.map_err(|error| Cause::Step {
            step: "start a thread to hold the limits".into(),
            error,
        })?;
        Ok(Self(Arc::new(Run {
            residents: os::Residents::default(),
            account,
            watcher: Some(watcher),
            outer: outer.cloned(),
            #[cfg(target_os = "linux")]
            identity: (Self::new_number(), limits),
        })))
    }

    pub(crate) fn residents(&self) -> &os::Residents {
        &self.0.residents
    }

    /// The innermost one, if this or an outer budget limits memory or processes.
    pub(crate) fn gauge(&self) -> Option<&Arc<os::Gauge>> {
        self.accounts().find_map(Account::gauge)
    }

    /// Counts a tree in which no program has started yet. Returns whether one may start.
    #[must_use]
    pub(crate) fn enrol(&self, tree: &Arc<os::Tree>) -> bool {
        self.accounts().all(|account| account.enrol(tree))
    }

    /// The limit that was passed, in the outermost budget that has one.
    pub(crate) fn passed(&self) -> Option<Limit> {
        self.accounts().filter_map(Account::passed).last()
    }

    /// Returns whether the kernel has acted on a limit, which may end a program before the next
    /// measurement. If so, the rest is ended too.
    pub(crate) fn heed_kernel(&self) -> bool {
        self.accounts().any(Account::heed_kernel)
    }

    fn accounts(&self) -> impl Iterator<Item = &Account> {
        successors(Some(self), |budget| budget.0.outer.as_ref()).map(|budget| &*budget.0.account)
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.account.close();
        // Otherwise the process could exit before that thread had let the control group go.
        let _ = self.watcher.take().map(JoinHandle::join);
    }
}
