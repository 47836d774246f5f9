//! Fragments that a user adds to the base while a run lasts.
//!
//! Every stack that derives from one that takes them has each at once, beneath its own layers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::layers::{Layer, Layers};
use crate::policy::Fragment;
use crate::stack::GrantStack;

/// A stack's view of its run's approvals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Approvals {
    all: Arc<Ledger>,
    /// How many of them its layers have.
    applied: usize,
}

#[derive(Debug, Default)]
struct Ledger {
    fragments: Mutex<Vec<Fragment>>,
    count: AtomicUsize,
}

impl Layers {
    pub(crate) fn lacks_approvals(&self) -> bool {
        let mut approvals = self.approvals.iter();
        approvals.any(|it| it.applied < it.all.count.load(Ordering::Acquire))
    }

    pub(crate) fn with_approvals(&self) -> Self {
        let mut next = self.clone();
        if let Some(Approvals { all, applied }) = self.approvals.clone() {
            let fragments = all.fragments.lock().unwrap_or_else(PoisonError::into_inner);
            for fragment in &fragments[applied..] {
                next.extend_base(fragment.clone());
            }
            next.approvals = Some(Approvals {
                all: Arc::clone(&all),
                applied: fragments.len(),
            });
        }
        next
    }

    fn extend_base(&mut self, fragment: Fragment) {
        if let Some(base) = self.layers.iter_mut().find(|it| it.origin.is_outermost()) {
            *base = Arc::new(Layer {
                policy: base.policy.clone().extend(fragment),
                origin: base.origin.clone(),
            });
        }
    }
}

#[doc(hidden)]
impl GrantStack {
    #[must_use]
    pub fn taking_approvals(&self) -> Self {
        self.derived(|content| content.approvals = Some(Approvals::default()))
    }

    pub fn takes_approvals(&self) -> bool {
        self.content().approvals.is_some()
    }

    /// How many its run has had.
    pub fn approvals(&self) -> usize {
        self.content().approvals.as_ref().map_or(0, |it| it.applied)
    }

    /// Widens the base of this stack and of all its relatives, if they take approvals.
    pub fn approve(&self, fragment: Fragment) {
        if let Some(Approvals { all, .. }) = &self.content().approvals {
            let mut fragments = all.fragments.lock().unwrap_or_else(PoisonError::into_inner);
            fragments.push(fragment);
            all.count.store(fragments.len(), Ordering::Release);
        }
    }

    /// What this stack would be with one more approval. No other stack changes.
    #[must_use]
    pub fn as_if_approved(&self, fragment: Fragment) -> Self {
        self.derived(|content| {
            content.approvals = None;
            content.extend_base(fragment);
        })
    }

    /// Whether any approval would give the two the same. Layers that narrow nothing now may later.
    pub fn widens_as(&self, other: &Self) -> bool {
        fn narrowing(stack: &GrantStack) -> impl Iterator<Item = *const Layer> {
            let layers = stack.layers().iter();
            let inner = layers.skip_while(|it| !it.origin.is_outermost()).skip(1);
            inner.map(Arc::as_ptr)
        }
        !self.takes_approvals() || narrowing(self).eq(narrowing(other))
    }
}
