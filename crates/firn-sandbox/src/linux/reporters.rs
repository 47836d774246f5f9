//! Telling callers what becomes of their commands.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::BorrowedFd;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::channel::{Channel, CommandEvent};
use crate::decision::Decision;

/// Past this many, decisions are forgotten, and repeats of them are reported again.
const MOST_REMEMBERED: usize = 100_000;

/// The commands that are running in a sandbox.
#[derive(Default)]
pub(super) struct Reporters(Mutex<Vec<Weak<Reporter>>>);

/// The channel to one command's caller.
pub(super) struct Reporter {
    channel: Mutex<Channel>,
    reported: Mutex<HashSet<u64>>,
    hasher: RandomState,
}

impl Reporters {
    pub(super) fn add(&self, channel: Channel) -> Arc<Reporter> {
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
    pub(super) fn report(&self, decisions: &[Decision]) {
        let members: Vec<_> = self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for member in &members {
            for decision in decisions.iter().filter(|decision| member.is_new(decision)) {
                member.tell(&CommandEvent::Decided(decision.clone()), &[]);
            }
        }
    }
}

impl Reporter {
    /// A caller that has gone is told nothing.
    pub(super) fn tell(&self, event: &CommandEvent, descriptors: &[BorrowedFd<'_>]) {
        let _ = self
            .channel
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .send(event, descriptors);
    }

    fn is_new(&self, decision: &Decision) -> bool {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.len() == MOST_REMEMBERED {
            reported.clear();
        }
        reported.insert(self.hasher.hash_one(decision))
    }
}
