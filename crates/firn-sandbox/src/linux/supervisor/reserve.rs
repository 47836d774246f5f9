//! The supervisor's threads that have nothing to do. Waking one is far cheaper than starting one.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::lock;

/// A thread that is not needed for this long ends.
const LONGEST_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Reserve {
    count: Mutex<Count>,
    bell: Condvar,
}

#[derive(Default)]
struct Count {
    resting: usize,
    summoned: usize,
}

impl Reserve {
    /// Returns whether the thread is needed again.
    pub(super) fn rest(&self) -> bool {
        let mut count = lock(&self.count);
        count.resting += 1;
        let waited = (self.bell).wait_timeout_while(count, LONGEST_REST, |it| it.summoned == 0);
        let (mut count, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let is_needed = count.summoned > 0;
        count.resting -= 1;
        count.summoned -= usize::from(is_needed);
        is_needed
    }

    /// Returns whether a thread was there to be woken.
    pub(super) fn summon(&self) -> bool {
        let mut count = lock(&self.count);
        let has_one = count.resting > count.summoned;
        count.summoned += usize::from(has_one);
        drop(count);
        has_one.then(|| self.bell.notify_one()).is_some()
    }
}
