//! The plan of a running sandbox. A change swaps the whole of it, so no call sees half of one.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::plan::Plan;

pub(super) struct LivePlan {
    current: RwLock<Arc<Plan>>,
    /// Held while the next is worked out, so that neither of two changes is lost.
    revising: Mutex<()>,
}

impl LivePlan {
    pub(super) fn new(plan: Plan) -> Self {
        Self {
            current: RwLock::new(Arc::new(plan)),
            revising: Mutex::new(()),
        }
    }

    pub(super) fn current(&self) -> Arc<Plan> {
        Arc::clone(&self.current.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn revise(&self, next: impl FnOnce(&Plan) -> Plan) -> Arc<Plan> {
        let _turn = self.revising.lock().unwrap_or_else(PoisonError::into_inner);
        let next = Arc::new(next(&self.current()));
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Arc::clone(&next);
        next
    }

    /// Resolves the exclusions again, against the disk as it stands.
    pub(super) fn refresh(&self) -> Arc<Plan> {
        self.revise(|plan| plan.with_projection(Arc::new(plan.projection().refreshed())))
    }
}
