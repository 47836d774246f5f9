//! A run's latest refusals, and what it held back from its terminal.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

const MOST_LINES: usize = 1000;

/// One refusal, in words that a terminal does not act on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// As `firn why` takes it.
    pub request: String,
    pub program: Option<String>,
    pub reasons: Vec<String>,
    /// The flag that would be enough to permit it.
    pub flag: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Logged {
    Refusal(Refusal),
    /// What firn held back from a terminal in raw mode.
    Notice(String),
    /// This many lines had left the log before they could be read.
    Omitted(u64),
}

pub(crate) type Wording = Box<dyn FnOnce() -> Option<Logged> + Send>;

/// It is put into words by its first reader, who holds no lock that the run needs.
pub(crate) type Line = Arc<LazyLock<Option<Logged>, Wording>>;

#[derive(Default)]
pub(crate) struct Log {
    lines: VecDeque<(u64, Line)>,
    identities: HashSet<u64>,
    /// The position of the oldest line, among all that there ever were.
    start: u64,
}

impl Log {
    /// Whether it was new.
    pub(crate) fn add(&mut self, identity: u64, wording: Wording) -> bool {
        if !self.identities.insert(identity) {
            return false;
        }
        if self.lines.len() == MOST_LINES
            && let Some((oldest, _)) = self.lines.pop_front()
        {
            self.identities.remove(&oldest);
            self.start += 1;
        }
        let line = Arc::new(LazyLock::new(wording));
        self.lines.push_back((identity, line));
        true
    }

    /// The position of the next line.
    pub(crate) fn end(&self) -> u64 {
        self.start + self.lines.len() as u64
    }

    pub(crate) fn since(&self, position: u64) -> Vec<Line> {
        let omitted = self.start.saturating_sub(position);
        let gap: Wording = Box::new(move || (omitted > 0).then_some(Logged::Omitted(omitted)));
        let read = position.saturating_sub(self.start) as usize;
        let unread = self.lines.iter().skip(read).map(|(_, line)| line.clone());
        let gap = Arc::new(LazyLock::new(gap));
        [gap].into_iter().chain(unread).collect()
    }
}
