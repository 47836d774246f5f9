//! The bound of `within [jobs: N]`, which every `par` inside it shares.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The thread that calls `par` works too, so a `par` inside another never has to wait for one.
#[derive(Clone)]
pub(crate) struct SpareThreads(Arc<AtomicUsize>);

/// Goes back when it is dropped.
pub(crate) struct Loan<'a>(&'a AtomicUsize);

impl SpareThreads {
    pub(crate) fn for_jobs(jobs: usize) -> Self {
        Self(Arc::new(jobs.saturating_sub(1).into()))
    }

    pub(crate) fn take(&self) -> Option<Loan<'_>> {
        let one_less = |left: usize| left.checked_sub(1);
        let taken = (self.0).fetch_update(Ordering::AcqRel, Ordering::Acquire, one_less);
        taken.ok().map(|_| Loan(&self.0))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::AcqRel);
    }
}
