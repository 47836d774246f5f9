//! The editor as scripts see it.
//!
//! No script runs while the line editor does: a bound key ends the editing, its block changes
//! this copy of the line, and editing starts again from it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use firn_shell::{Block, Editor};
use rustyline::KeyEvent;

use super::keys;
use super::screen::harmless;

#[derive(Clone, Default)]
pub(super) struct Line {
    pub(super) text: String,
    /// In bytes.
    pub(super) cursor: usize,
}

#[derive(Default)]
pub(super) struct SharedLine(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    pub(super) line: Line,
    pub(super) history: Vec<String>,
    /// The bindings that the line editor has yet to learn.
    pub(super) new_bindings: Vec<(KeyEvent, Block)>,
    /// The block of the key that ended the editing.
    pub(super) pressed: Option<Block>,
    pub(super) accepted: bool,
}

impl SharedLine {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The line, if a block has asked for it to be entered.
    pub(super) fn take_accepted(&self) -> Option<Line> {
        let mut state = self.state();
        std::mem::take(&mut state.accepted).then(|| std::mem::take(&mut state.line))
    }
}

impl Editor for SharedLine {
    fn line(&self) -> (String, usize) {
        let Line { text, cursor } = self.state().line.clone();
        let before = text[..cursor].chars().count();
        (text, before)
    }

    fn history(&self) -> Vec<String> {
        self.state().history.clone()
    }

    fn set(&self, text: &str, cursor: usize) {
        let before: String = text.chars().take(cursor).collect();
        let (text, cursor) = (harmless(text), harmless(&before).len());
        self.state().line = Line { text, cursor };
    }

    fn insert(&self, text: &str) {
        let (text, line) = (harmless(text), &mut self.state().line);
        line.text.insert_str(line.cursor, &text);
        line.cursor += text.len();
    }

    fn accept(&self) {
        self.state().accepted = true;
    }

    fn bind(&self, key: &str, block: Block) -> Result<(), String> {
        self.state().new_bindings.push((keys::parse(key)?, block));
        Ok(())
    }
}
