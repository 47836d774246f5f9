//! The trees that count against one budget: watching them, and ending them.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use firn_grant::internal::enforcer::Limit;

use crate::os::{Gauge, Tree};

/// How long programs have between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How much longer a keeper waits before it kills by itself. A program on a terminal can suspend
/// firn, and this watch with it.
const KEEPERS_DELAY: Duration = Duration::from_millis(500);
/// Many commands have ended by then, and are never measured.
const FIRST_LOOK: Duration = Duration::from_millis(10);

/// What a budget demands of its programs once a limit has been passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// They get SIGTERM. Clean-ups may still start.
    Terminate,
    /// They get SIGKILL, and nothing starts any more.
    Kill,
}

type Listener = Box<dyn Fn(Limit, Demand) + Send + Sync>;

pub(super) struct Account {
    opened: Instant,
    time: Option<Duration>,
    gauge: Option<Arc<Gauge>>,
    listener: Listener,
    /// The first limit that was passed.
    passed: OnceLock<Limit>,
    /// `None` once the account is closed.
    trees: Mutex<Option<Vec<Weak<Tree>>>>,
    changed: Condvar,
}

/// Why a watch ended.
enum Sight {
    Closed,
    Deadline,
    Passed(Limit),
}

impl Account {
    pub(super) fn open(time: Option<Duration>, gauge: Option<Gauge>, listener: Listener) -> Self {
        Self {
            opened: Instant::now(),
            time,
            gauge: gauge.map(Arc::new),
            listener,
            passed: OnceLock::new(),
            trees: Mutex::new(Some(Vec::new())),
            changed: Condvar::new(),
        }
    }

    pub(super) fn gauge(&self) -> Option<&Arc<Gauge>> {
        self.gauge.as_ref()
    }

    pub(super) fn passed(&self) -> Option<Limit> {
        // Waits for a demand that is being made, which must not hit a clean-up that it set off.
        let _trees = self.lock();
        // Just after a suspension, the watch may not have noticed yet.
        let overdue = self.time_to_kill().filter(Duration::is_zero).and(self.time);
        self.passed.get().copied().or(overdue.map(Limit::Time))
    }

    fn time_to_kill(&self) -> Option<Duration> {
        Some(
            self.time?
                .checked_add(GRACE)?
                .saturating_sub(self.opened.elapsed()),
        )
    }

    /// Returns whether the account is still open.
    pub(super) fn enrol(&self, tree: &Arc<Tree>) -> bool {
        let mut trees = self.lock();
        let Some(trees) = trees.as_mut() else {
            return false;
        };
        trees.retain(|tree| tree.strong_count() > 0);
        trees.push(Arc::downgrade(tree));
        if let Some(left) = self.time_to_kill() {
            tree.kill_after(left + KEEPERS_DELAY);
        }
        self.changed.notify_all();
        true
    }

    /// Gives the trees that it had.
    pub(super) fn close(&self) -> Vec<Weak<Tree>> {
        let trees = self.lock().take();
        self.changed.notify_all();
        trees.unwrap_or_default()
    }

    pub(super) fn heed_kernel(&self) -> bool {
        let passed = self.gauge().and_then(|gauge| gauge.passed_in_kernel());
        passed.map(|limit| self.kill(limit)).is_some()
    }

    /// Holds the limits until the account is closed.
    pub(super) fn watch(&self) {
        let deadline = self.time.and_then(|time| self.opened.checked_add(time));
        match (self.watch_until(deadline), self.time.map(Limit::Time)) {
            (Sight::Passed(limit), _) => self.kill(limit),
            (Sight::Deadline, Some(limit)) => {
                self.terminate(limit);
                match self.watch_until(Some(Instant::now() + GRACE)) {
                    Sight::Closed => {}
                    Sight::Deadline | Sight::Passed(_) => self.kill(limit),
                }
            }
            (Sight::Closed | Sight::Deadline, _) => {}
        }
    }

    fn watch_until(&self, deadline: Option<Instant>) -> Sight {
        let left = || {
            deadline.map_or(Duration::MAX, |deadline| {
                deadline.saturating_duration_since(Instant::now())
            })
        };
        let mut pause = self.gauge().map_or(Duration::MAX, |_| FIRST_LOOK);
        loop {
            let is_idle = |trees: &[Weak<Tree>]| trees.iter().all(|it| it.strong_count() == 0);
            if !(self.rest(left(), is_idle) && self.rest(pause.min(left()), |_| true)) {
                return Sight::Closed;
            }
            if left().is_zero() {
                return Sight::Deadline;
            }
            match self.gauge().map(|gauge| gauge.look(|| self.trees())) {
                Some(Ok(until_next)) => pause = until_next,
                Some(Err(limit)) => return Sight::Passed(limit),
                None => {}
            }
        }
    }

    /// Waits while `holds` does, for at most this long. Returns whether the account is still open.
    fn rest(&self, longest: Duration, holds: impl Fn(&[Weak<Tree>]) -> bool) -> bool {
        let waited = self
            .changed
            .wait_timeout_while(self.lock(), longest, |trees| {
                trees.as_deref().is_some_and(&holds)
            });
        waited.unwrap_or_else(PoisonError::into_inner).0.is_some()
    }

    fn terminate(&self, limit: Limit) {
        let trees = self.lock();
        self.demand(limit, Demand::Terminate);
        let living = trees.iter().flatten().filter_map(Weak::upgrade);
        living.for_each(|tree| tree.terminate());
    }

    fn kill(&self, limit: Limit) {
        self.demand(limit, Demand::Kill);
        let trees = self.close();
        trees
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|tree| tree.kill());
    }

    fn demand(&self, limit: Limit, demand: Demand) {
        (self.listener)(*self.passed.get_or_init(|| limit), demand);
    }

    fn trees(&self) -> Vec<Arc<Tree>> {
        self.lock()
            .iter()
            .flatten()
            .filter_map(Weak::upgrade)
            .collect()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Vec<Weak<Tree>>>> {
        self.trees.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn with_time(time: Duration) -> (Account, mpsc::Receiver<(Limit, Demand)>) {
        let (tell, heard) = mpsc::channel();
        let listener = move |limit, demand| tell.send((limit, demand)).unwrap();
        (Account::open(Some(time), None, Box::new(listener)), heard)
    }

    #[test]
    fn time_is_demanded_politely_and_then_by_force() {
        let time = Duration::from_millis(20);
        let (account, heard) = with_time(time);
        account.watch();
        assert!(account.opened.elapsed() >= time + GRACE);
        let demands = [Demand::Terminate, Demand::Kill].map(|it| (Limit::Time(time), it));
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), demands);
    }

    #[test]
    fn closing_ends_the_watch_however_far_the_deadline_is() {
        let (account, heard) = with_time(Duration::MAX);
        std::thread::scope(|scope| {
            scope.spawn(|| account.watch());
            account.close();
        });
        assert!(heard.try_recv().is_err() && account.passed().is_none());
    }
}
