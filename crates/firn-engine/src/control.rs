//! Stopping a job from another thread.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::lock;

/// Signals go by name, since their numbers differ between systems.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stop {
    Hangup,
    Interrupt,
    Quit,
    Terminate,
    /// Ends the job and all that it started, whatever they do about it.
    Kill,
}

impl Stop {
    /// Those that a process can catch, and pass on.
    pub(super) const CAUGHT: [Self; 4] =
        [Self::Hangup, Self::Interrupt, Self::Quit, Self::Terminate];

    pub(super) fn signal(self) -> Signal {
        match self {
            Self::Hangup => Signal::HUP,
            Self::Interrupt => Signal::INT,
            Self::Quit => Signal::QUIT,
            Self::Terminate => Signal::TERM,
            Self::Kill => Signal::KILL,
        }
    }
}

#[derive(Default)]
struct Orders {
    pending: VecDeque<Stop>,
    finished: bool,
}

/// The way to stop one job. It may be used before the job has started, and after it has ended.
#[derive(Default)]
pub struct Control {
    orders: Mutex<Orders>,
    changed: Condvar,
}

impl Control {
    /// Never blocks.
    pub(crate) fn stop(&self, how: Stop) {
        let mut orders = lock(&self.orders);
        if !orders.pending.contains(&how) {
            orders.pending.push_back(how);
        }
        self.changed.notify_all();
    }

    pub(super) fn is_killed(&self) -> bool {
        lock(&self.orders).pending.contains(&Stop::Kill)
    }

    /// Does `work`, while another thread gives each order to `obey`.
    pub(super) fn during<T>(&self, obey: impl Fn(Stop) + Send, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            scope.spawn(move || std::iter::from_fn(|| self.next()).for_each(obey));
            let outcome = work();
            lock(&self.orders).finished = true;
            self.changed.notify_all();
            outcome
        })
    }

    fn next(&self) -> Option<Stop> {
        let idle = |orders: &mut Orders| orders.pending.is_empty() && !orders.finished;
        let mut orders = self
            .changed
            .wait_while(lock(&self.orders), idle)
            .unwrap_or_else(PoisonError::into_inner);
        if orders.finished {
            None
        } else {
            orders.pending.pop_front()
        }
    }
}
