//! Telling callers what becomes of their commands.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::linux::channel::{Channel, Event, Sighting};

/// Past this many, sightings are forgotten, and repeats of them are reported again.
const MOST_REMEMBERED: usize = 100_000;

/// The commands that are running in a sandbox.
#[derive(Default)]
pub(in crate::linux) struct Audience(Mutex<Vec<Weak<Reporter>>>);

/// The channel to one command's caller.
pub(in crate::linux) struct Reporter {
    channel: Mutex<Channel>,
    reported: Mutex<HashSet<u64>>,
    hasher: RandomState,
}

impl Audience {
    pub(in crate::linux) fn admit(&self, channel: Channel) -> Arc<Reporter> {
        let reporter = Arc::new(Reporter {
            channel: Mutex::new(channel),
            reported: Mutex::default(),
            hasher: RandomState::new(),
        });
        let mut members = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        members.retain(|member| member.strong_count() > 0);
        members.push(Arc::downgrade(&reporter));
        reporter
    }

    /// Commands that share an envelope share a grant, and each hears what any of them attempts.
    pub(super) fn report(&self, sighting: &Sighting) {
        let members: Vec<_> = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for member in members.iter().filter(|member| member.is_new(sighting)) {
            member.tell(&Event::Observed(sighting.clone()), &[]);
        }
    }
}

impl Reporter {
    /// A caller that has gone is told nothing.
    pub(in crate::linux) fn tell(&self, event: &Event, descriptors: &[BorrowedFd<'_>]) {
        let _ = self
            .channel
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .send(event, descriptors);
    }

    fn is_new(&self, sighting: &Sighting) -> bool {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.len() == MOST_REMEMBERED {
            reported.clear();
        }
        reported.insert(self.hasher.hash_one(sighting))
    }
}
