//! All that the view shows.

use std::collections::VecDeque;
use std::time::Instant;

use firn_live::{Answer, Entry, Logged, News, Question};

use super::cursor::{Cursor, Readiness, Step};
use crate::live::survey::{LiveRun, Standing};

/// More than the tallest window shows.
const MOST_LOGGED: usize = 500;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Asked {
    pub(super) entry: Entry,
    pub(super) question: Question,
}

/// Its text is fit for a terminal.
pub(super) enum Message {
    Success(String),
    Trouble(String),
}

#[derive(Default)]
pub(super) struct Board {
    /// In the order in which they were found.
    pub(super) runs: Vec<LiveRun>,
    /// Oldest first, each with its run's id. It outlasts the runs.
    pub(super) log: VecDeque<(String, Logged)>,
    pub(super) cursor: Cursor<Asked>,
    pub(super) message: Option<Message>,
}

impl Board {
    pub(super) fn questions(&self) -> Vec<Asked> {
        let mut all = Vec::new();
        for run in &self.runs {
            let pending = run.status().into_iter().flat_map(|it| &it.pending);
            all.extend(pending.map(|question| Asked {
                entry: run.entry.clone(),
                question: question.clone(),
            }));
        }
        all
    }

    pub(super) fn add(&mut self, run: LiveRun) {
        match self.runs.iter_mut().find(|it| it.entry == run.entry) {
            Some(known) => *known = run,
            None => self.runs.push(run),
        }
        self.cursor.follow(&self.questions());
    }

    pub(super) fn remove(&mut self, entry: &Entry) {
        self.runs.retain(|it| it.entry != *entry);
        self.cursor.follow(&self.questions());
    }

    pub(super) fn hear(&mut self, entry: &Entry, news: News) {
        match news {
            News::Logged(logged) => {
                if self.log.len() == MOST_LOGGED {
                    self.log.pop_front();
                }
                self.log.push_back((entry.id.clone(), logged));
            }
            News::Pending(pending) => {
                let run = self.runs.iter_mut().find(|it| it.entry == *entry);
                if let Some(Standing::Answering(status)) = run.map(|it| &mut it.standing) {
                    status.pending = pending;
                }
                self.cursor.follow(&self.questions());
            }
        }
    }

    pub(super) fn move_cursor(&mut self, step: Step) {
        self.message = None;
        self.cursor.step(step, &self.questions());
    }

    /// The question that a key answers, if it was pressed `when` the user could know which that is.
    pub(super) fn question_for(&mut self, answer: Answer, when: Instant) -> Option<Asked> {
        let asked = self.cursor.chosen()?.clone();
        let obstacle = match (self.cursor.press(when), answer) {
            (Readiness::Ready, _) | (Readiness::CutOff, Answer::Refuse) => None,
            (Readiness::CutOff, Answer::Allow) => {
                Some("The question does not fit. Enlarge the window, or use `firn allow`.")
            }
            (Readiness::Unsettled, _) => Some("That key came too soon, and was ignored."),
        };
        self.message = obstacle.map(|it| Message::Trouble(it.into()));
        obstacle.is_none().then_some(asked)
    }
}
