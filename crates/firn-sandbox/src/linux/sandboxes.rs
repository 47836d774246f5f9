//! All the sandboxes of one run, which are widened together and end together.

use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

use firn_grant::internal::enforcer::floor::{PROCESSES, SHARED_MEMORY, TERMINALS};
use firn_grant::internal::enforcer::within;

use super::channel::Channel;
use super::plan::TMP;
use super::sandbox::Sandbox;
use crate::lock;

#[derive(Default)]
pub struct Sandboxes {
    /// Each comes after the one that asked for it.
    running: Mutex<Vec<Weak<Sandbox>>>,
    visitors: Arc<Visitors>,
}

#[derive(Default)]
struct Visitors {
    lines: Mutex<Lines>,
    one_left: Condvar,
}

#[derive(Default)]
struct Lines {
    open: Vec<Arc<Channel>>,
    is_closed: bool,
}

/// A line from inside, which counts until this is dropped.
pub(super) struct Seat(Arc<Visitors>, Arc<Channel>);

impl Sandboxes {
    /// Whether an allowance at this real path can be added to a sandbox that is running. It cannot
    /// where it would take the place of the sandbox's own `/tmp`, `/dev` or `/proc`.
    pub fn can_be_given(real: &Path) -> bool {
        let own = [TMP, SHARED_MEMORY, TERMINALS, PROCESSES].map(Path::new);
        !own.iter().any(|own| within(real, own)) && !own[2..].iter().any(|own| within(own, real))
    }

    /// Returns once each has every approval that its stack has. The error is the first failure.
    pub fn widen(&self) -> Result<(), String> {
        let running = lock(&self.running);
        let each = running
            .iter()
            .filter_map(Weak::upgrade)
            .map(|it| it.widen());
        each.fold(Ok(()), Result::and)
    }

    /// Ends the inner commands that are left, and waits for them. No more can start.
    pub fn close(&self) {
        let mut lines = lock(&self.visitors.lines);
        lines.is_closed = true;
        lines.open.iter().for_each(|line| line.hang_up());
        drop(lines);
        let running: Vec<_> = lock(&self.running)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        running
            .into_iter()
            .filter(|it| it.inheritance.is_some())
            .for_each(|it| it.kill());
        let lines = lock(&self.visitors.lines);
        let left = self
            .visitors
            .one_left
            .wait_while(lines, |it| !it.open.is_empty());
        drop(left.unwrap_or_else(PoisonError::into_inner));
    }

    /// For a sandbox whose first command has started.
    pub(super) fn add(&self, sandbox: &Arc<Sandbox>) {
        let mut running = lock(&self.running);
        running.retain(|it| it.strong_count() > 0);
        running.push(Arc::downgrade(sandbox));
        // An approval may have come while it was being built. Without it, it only has less.
        let _ = sandbox.widen();
    }

    pub(super) fn seat(&self, line: &Arc<Channel>, most: usize) -> Option<Seat> {
        let mut lines = lock(&self.visitors.lines);
        (!lines.is_closed && lines.open.len() < most).then(|| {
            lines.open.push(Arc::clone(line));
            Seat(Arc::clone(&self.visitors), Arc::clone(line))
        })
    }
}

impl Seat {
    /// How many there are, with this one.
    pub(super) fn taken(&self) -> usize {
        lock(&self.0.lines).open.len()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let Self(visitors, line) = self;
        lock(&visitors.lines)
            .open
            .retain(|it| !Arc::ptr_eq(it, line));
        visitors.one_left.notify_all();
    }
}
