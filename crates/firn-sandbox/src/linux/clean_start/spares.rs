//! Keepers that were made ahead of the launches that will use them.

use std::sync::Mutex;

use firn_process::reaping::reap_later;

use super::blank::BlankKeeper;
use crate::linux::failure::Failure;
use crate::lock;

const MOST_SPARES: usize = 4;

#[derive(Default)]
pub(in crate::linux) struct SpareKeepers(Mutex<Vec<BlankKeeper>>);

impl SpareKeepers {
    /// A launch that comes meanwhile waits for this one, which is sooner than another.
    pub(in crate::linux) fn add(&self, make: impl FnOnce() -> Result<BlankKeeper, Failure>) {
        let mut spares = lock(&self.0);
        if spares.len() < MOST_SPARES {
            spares.extend(make());
        }
    }

    pub(in crate::linux) fn take(&self) -> Option<BlankKeeper> {
        lock(&self.0).pop()
    }
}

impl Drop for SpareKeepers {
    fn drop(&mut self) {
        for BlankKeeper { child, control } in lock(&self.0).drain(..) {
            control.hang_up();
            reap_later(child);
        }
    }
}
