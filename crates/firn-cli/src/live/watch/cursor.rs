//! Which question a key would answer, and from when.
//!
//! A program chooses when its questions come and go. So a key counts only for a question that has
//! stood under the cursor, unchanged, for long enough to be seen.

use std::time::{Duration, Instant};

/// Longer than a keyboard waits before it repeats a key that is held.
const TIME_TO_SETTLE: Duration = Duration::from_millis(800);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Up,
    Down,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Readiness {
    Unsettled,
    /// The window is too small for all that it would grant.
    CutOff,
    Ready,
}

pub(super) struct Cursor<Q> {
    chosen: Option<Q>,
    drawn: Option<Drawn>,
}

struct Drawn {
    since: Instant,
    is_whole: bool,
}

impl<Q> Default for Cursor<Q> {
    fn default() -> Self {
        let (chosen, drawn) = (None, None);
        Self { chosen, drawn }
    }
}

impl<Q: Clone + PartialEq> Cursor<Q> {
    pub(super) fn chosen(&self) -> Option<&Q> {
        self.chosen.as_ref()
    }

    pub(super) fn position(&self, all: &[Q]) -> Option<usize> {
        all.iter().position(|it| Some(it) == self.chosen())
    }

    /// Stays on its question while that is among `all`, and otherwise goes to the first.
    pub(super) fn follow(&mut self, all: &[Q]) {
        self.choose(all.get(self.position(all).unwrap_or(0)));
    }

    pub(super) fn step(&mut self, step: Step, all: &[Q]) {
        let next = self.position(all).and_then(|position| match step {
            Step::Up => position.checked_sub(1),
            Step::Down => Some(position + 1),
        });
        if let Some(question) = next.and_then(|it| all.get(it)) {
            self.choose(Some(question));
        }
    }

    fn choose(&mut self, question: Option<&Q>) {
        if question != self.chosen() {
            (self.chosen, self.drawn) = (question.cloned(), None);
        }
    }

    pub(super) fn note_drawn(&mut self, is_whole: bool, since: Instant) {
        if self.chosen.is_some() && self.drawn.as_ref().map(|it| it.is_whole) != Some(is_whole) {
            self.drawn = Some(Drawn { since, is_whole });
        }
    }

    pub(super) fn readiness(&self, when: Instant) -> Readiness {
        match &self.drawn {
            Some(drawn) if when < drawn.since + TIME_TO_SETTLE => Readiness::Unsettled,
            Some(drawn) if drawn.is_whole => Readiness::Ready,
            Some(_) => Readiness::CutOff,
            None => Readiness::Unsettled,
        }
    }

    /// Each press starts the wait again, so a key that is held or hammered never lands.
    pub(super) fn press(&mut self, when: Instant) -> Readiness {
        let readiness = self.readiness(when);
        self.drawn = None;
        readiness
    }

    pub(super) fn time_to_settle(&self) -> Option<Duration> {
        TIME_TO_SETTLE.checked_sub(self.drawn.as_ref()?.since.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use super::Readiness::{CutOff, Ready, Unsettled};
    use super::*;

    const SOON: Duration = Duration::from_millis(100);

    /// It has settled on the first of `all` by the time that is given.
    fn settled_on(all: &[char]) -> (Cursor<char>, Instant) {
        let (mut cursor, start) = (Cursor::default(), Instant::now());
        cursor.follow(all);
        assert_eq!(cursor.readiness(start + TIME_TO_SETTLE), Unsettled);
        cursor.note_drawn(true, start);
        assert_eq!(cursor.readiness(start + SOON), Unsettled);
        assert_eq!(cursor.readiness(start + TIME_TO_SETTLE), Ready);
        (cursor, start + TIME_TO_SETTLE)
    }

    #[test]
    fn a_question_that_arrives_does_not_take_the_cursor() {
        let (mut cursor, now) = settled_on(&['b']);
        cursor.follow(&['a', 'b', 'c']);
        cursor.note_drawn(true, now);
        assert_eq!((cursor.press(now), cursor.chosen()), (Ready, Some(&'b')));
    }

    #[test]
    fn a_key_does_not_land_on_the_question_that_took_anothers_place() {
        let (mut cursor, now) = settled_on(&['a', 'b']);
        cursor.follow(&['b']);
        cursor.note_drawn(true, now);
        assert_eq!(cursor.chosen(), Some(&'b'));
        assert_eq!(cursor.press(now + SOON), Unsettled);
    }

    #[test]
    fn nor_on_one_that_the_cursor_has_just_reached() {
        let (mut cursor, now) = settled_on(&['a', 'b']);
        cursor.step(Step::Down, &['a', 'b']);
        cursor.note_drawn(true, now);
        assert_eq!(cursor.chosen(), Some(&'b'));
        assert_eq!(cursor.press(now + SOON), Unsettled);
    }

    #[test]
    fn a_key_that_is_held_lands_once() {
        let (mut cursor, now) = settled_on(&['a']);
        let mut press = |repeat| {
            let readiness = cursor.press(now + SOON * repeat);
            cursor.note_drawn(true, now + SOON * repeat);
            readiness
        };
        assert_eq!(press(0), Ready);
        assert!((1..50).all(|repeat| press(repeat) == Unsettled));
    }

    #[test]
    fn a_question_that_was_cut_off_must_settle_again_once_it_is_whole() {
        let (mut cursor, now) = settled_on(&['a']);
        cursor.note_drawn(false, now);
        let later = now + TIME_TO_SETTLE;
        assert_eq!(cursor.readiness(later), CutOff);
        cursor.note_drawn(true, later);
        assert_eq!(cursor.readiness(later + SOON), Unsettled);
    }
}
