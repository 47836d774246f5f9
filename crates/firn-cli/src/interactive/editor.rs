//! The line editor, with its history.

use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::internal::messages::escaped;
use firn_shell::Block;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{
    Behavior, Cmd, ColorMode, CompletionType, Config, Editor, EventHandler, KeyCode, KeyEvent,
    Modifiers, Result,
};

use super::binding::Binding;
use super::complete::Completions;
use super::line::{Line, SharedLine};
use super::prompt::Prompt;
use super::{files, screen};
use crate::output;

const HISTORY_LINES: usize = 10_000;

pub(super) enum Input {
    Line(String),
    /// A bound key was pressed.
    Key(Block),
    /// Ctrl-C.
    Abandoned,
    /// Ctrl-D.
    End,
}

pub(super) struct LineEditor {
    editor: Editor<Completions, FileHistory>,
    line: Arc<SharedLine>,
    history: Option<PathBuf>,
}

impl LineEditor {
    pub(super) fn open(line: Arc<SharedLine>, history: Option<PathBuf>) -> Result<Self> {
        let colour = if output::messages_are_coloured() {
            ColorMode::Enabled
        } else {
            ColorMode::Disabled
        };
        let config = Config::builder()
            .behavior(Behavior::PreferTerm)
            .color_mode(colour)
            .completion_type(CompletionType::List)
            .history_ignore_space(true)
            .max_history_size(HISTORY_LINES)?;
        let mut editor = Editor::with_config(config.build())?;
        editor.bind_sequence(KeyEvent::ctrl('z'), Cmd::Noop);
        editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        let mut opened = Self {
            editor,
            line,
            history,
        };
        opened.with_history_file(Editor::load_history);
        opened.line.state().history = opened.editor.history().iter().cloned().collect();
        Ok(opened)
    }

    /// Lets the user edit a line, starting from whatever a block has left in it.
    pub(super) fn read(&mut self, prompt: &Prompt, completions: Completions) -> Result<Input> {
        let Line { text, cursor } = self.prepare();
        self.editor.set_helper(Some(completions));
        screen::start_row();
        let read = self
            .editor
            .readline_with_initial(prompt, text.split_at(cursor));
        let pressed = self.line.state().pressed.take();
        Ok(match (read, pressed) {
            (Ok(text), Some(block)) => {
                screen::erase(prompt, &text);
                Input::Key(block)
            }
            (Ok(text), None) => Input::Line(text),
            (Err(ReadlineError::Eof), _) => Input::End,
            (Err(ReadlineError::Interrupted), _) => Input::Abandoned,
            (Err(ReadlineError::Io(error)), _)
                if error.kind() == std::io::ErrorKind::InvalidData =>
            {
                output::error(
                    "that input is not UTF-8, so the line was dropped; set the terminal to UTF-8",
                );
                Input::Abandoned
            }
            (Err(error), _) => return Err(error),
        })
    }

    fn prepare(&mut self) -> Line {
        let mut state = self.line.state();
        for (key, block) in state.new_bindings.drain(..) {
            let binding = Binding {
                block,
                line: self.line.clone(),
            };
            self.editor
                .bind_sequence(key, EventHandler::Conditional(Box::new(binding)));
        }
        state.accepted = false;
        std::mem::take(&mut state.line)
    }

    /// Saves a line before it runs, so that it outlasts whatever it does.
    pub(super) fn remember(&mut self, text: &str) {
        if self.editor.add_history_entry(text).unwrap_or(false) {
            self.line.state().history.push(text.to_owned());
            self.with_history_file(Editor::append_history);
        }
    }

    /// A file that fails is reported once, and then left alone.
    fn with_history_file(
        &mut self,
        action: fn(&mut Editor<Completions, FileHistory>, &PathBuf) -> Result<()>,
    ) {
        let Some(path) = self.history.take() else {
            return;
        };
        match files::ensure_private(&path)
            .map_err(ReadlineError::Io)
            .and_then(|()| action(&mut self.editor, &path))
        {
            Ok(()) => self.history = Some(path),
            Err(error) => output::warn(format_args!(
                "history will not be saved: {}: {error}",
                escaped(&path)
            )),
        }
    }
}

impl Validator for Completions {
    fn validate(&self, context: &mut ValidationContext) -> Result<ValidationResult> {
        Ok(match firn_lang::is_incomplete(context.input()) {
            true => ValidationResult::Incomplete,
            false => ValidationResult::Valid(None),
        })
    }
}

impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completions {}

impl rustyline::Helper for Completions {}
