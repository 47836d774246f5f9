//! The plan of a running sandbox. A change swaps the whole of it, so no call sees half of one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use firn_grant::internal::enforcer::Excluded;

use super::moved::Marks;
use super::paths::{Identity, pin};
use super::plan::Plan;
use crate::lock;

pub(super) struct LivePlan {
    current: RwLock<Arc<Plan>>,
    /// Held while the next is worked out, so that neither of two changes is lost.
    revising: Mutex<()>,
    marks: Mutex<Marks>,
}

impl LivePlan {
    pub(super) fn new(plan: Plan, mut marks: Marks) -> Self {
        marks.renew(plan.projection(), &[]);
        Self {
            current: RwLock::new(Arc::new(plan.with_denied_objects(marks.denied_objects()))),
            marks: Mutex::new(marks),
            revising: Mutex::new(()),
        }
    }

    pub(super) fn current(&self) -> Arc<Plan> {
        Arc::clone(&self.current.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn revise(&self, next: impl FnOnce(&Plan) -> Plan) -> Arc<Plan> {
        let _turn = lock(&self.revising);
        let next = Arc::new(next(&self.current()));
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Arc::clone(&next);
        next
    }

    /// Resolves the exclusions again, against the disk as it stands.
    pub(super) fn refresh(&self) -> Arc<Plan> {
        let mut marks = lock(&self.marks);
        self.revise(|plan| {
            let new_names = marks.new_names();
            let projection = plan.projection().refreshed_denying(&new_names);
            marks.renew(&projection, &new_names);
            let mut next = plan.with_projection(Arc::new(projection));
            let find = |path: &Path| pin(path).and_then(Identity::of_fd).ok();
            if next.read_rules().is_some_and(|it| !it.are_in_place(find)) {
                next = next.with_read_rules(None);
            }
            next.with_denied_objects(marks.denied_objects())
        })
    }

    /// The real paths that are denied now, with those to which the host has moved what was.
    pub(super) fn denied_places(&self) -> Vec<PathBuf> {
        let mut places = lock(&self.marks).new_names();
        let plan = self.current();
        let exclusions = plan.projection().exclusions().iter();
        let denied = exclusions.filter(|it| it.kind() == Excluded::Deny);
        places.extend(denied.map(|it| it.real().to_owned()));
        places
    }

    /// A directory that the host has moved out from under its rules.
    pub(super) fn escaped(&self) -> Option<PathBuf> {
        let marks = lock(&self.marks);
        marks.escaped(self.current().projection())
    }
}
