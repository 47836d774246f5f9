//! The questions that wait for an answer. However many a program asks, there are few.

use std::collections::HashSet;
use std::sync::Arc;

use firn_grant::internal::messages::Addition;
use firn_grant::{GrantStack, Request};
use firn_live::Question;

use super::approval::Approval;

pub(super) const MOST_PENDING: usize = 32;
/// In characters.
const LONGEST_REASON: usize = 500;

#[derive(Default)]
pub(super) struct Questions {
    /// Oldest first.
    pending: Vec<Pending>,
    asked_so_far: u64,
    /// By their keys. They are not put to the user again.
    refused: HashSet<String>,
    pub(super) approved: Vec<Addition>,
}

struct Pending {
    number: u64,
    approval: Approval,
    source: Source,
    /// Worked out when it is first shown.
    gains: Option<Vec<String>>,
    waiting: Waiting,
}

/// Whoever waits for a question holds one, which keeps it from making way for another.
pub(super) type Waiting = Arc<()>;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Source {
    /// The proxy refused it.
    Connection,
    Program {
        name: Option<String>,
        reason: Option<String>,
    },
}

impl Source {
    pub(super) fn program(name: Option<String>, reason: Option<&str>) -> Self {
        let reason = reason.map(|it| match it.char_indices().nth(LONGEST_REASON) {
            Some((end, _)) => format!("{}…", &it[..end]),
            None => it.to_owned(),
        });
        Self::Program { name, reason }
    }
}

impl Questions {
    /// Merges it with an equal question, whose words stay as they were. `None` if there is no room.
    pub(super) fn add(&mut self, approval: Approval, source: Source) -> Option<Waiting> {
        if let Some(same) = self
            .pending
            .iter_mut()
            .find(|it| it.approval.key == approval.key)
        {
            if same.source == Source::Connection {
                same.source = source;
            }
            return Some(Arc::clone(&same.waiting));
        }
        if self.pending.len() == MOST_PENDING {
            let is_idle = |it: &Pending| Arc::strong_count(&it.waiting) == 1;
            let oldest = |wanted: &dyn Fn(&Pending) -> bool| self.pending.iter().position(wanted);
            let connection = oldest(&|it| is_idle(it) && it.source == Source::Connection);
            let any = || oldest(&is_idle).filter(|_| source != Source::Connection);
            self.pending.remove(connection.or_else(any)?);
        }
        self.asked_so_far += 1;
        let waiting = Waiting::default();
        self.pending.push(Pending {
            number: self.asked_so_far,
            approval,
            source,
            gains: None,
            waiting: Arc::clone(&waiting),
        });
        Some(waiting)
    }

    pub(super) fn numbered(&self, number: u64) -> Option<&Approval> {
        let mut pending = self.pending.iter();
        pending
            .find(|it| it.number == number)
            .map(|it| &it.approval)
    }

    /// The one that is shown so, or else was asked so by a way that the run cannot change.
    pub(super) fn about(&self, request: &Request) -> Option<&Approval> {
        let all = || self.pending.iter().map(|it| &it.approval);
        let shown = all().find(|it| it.request == *request);
        shown.or_else(|| all().find(|it| it.spelled == *request && !it.has_doubtful_link))
    }

    pub(super) fn is_refused(&self, key: &str) -> bool {
        self.refused.contains(key)
    }

    pub(super) fn refuse(&mut self, key: &str) {
        self.pending.retain(|it| it.approval.key != key);
        self.refused.insert(key.into());
    }

    /// `ceiling` has the approval, which may have answered other questions too.
    pub(super) fn allow(&mut self, approval: Approval, ceiling: &GrantStack) {
        self.refused.remove(&approval.key);
        self.pending.retain(|it| {
            it.approval.key != approval.key && ceiling.judge(it.approval.request.clone()).is_err()
        });
        self.pending.iter_mut().for_each(|it| it.gains = None);
        self.approved.push(approval.addition);
    }

    pub(super) fn shown(&mut self, ceiling: &GrantStack) -> Vec<Question> {
        let show = |it: &mut Pending| {
            let (program, reason) = match it.source.clone() {
                Source::Connection => (None, None),
                Source::Program { name, reason } => (name, reason),
            };
            Question {
                number: it.number,
                request: it.approval.request.to_string(),
                gains: it
                    .gains
                    .get_or_insert_with(|| it.approval.gains(ceiling))
                    .clone(),
                reason,
                program,
            }
        };
        self.pending.iter_mut().map(show).collect()
    }
}
