//! The names of keys, and what a bound key does.

use std::sync::Arc;

use firn_grant::internal::escaped;
use firn_shell::Block;
use rustyline::{
    Cmd, ConditionalEventHandler, Event, EventContext, KeyCode, KeyEvent, Modifiers, RepeatCount,
};

use super::line::{Line, SharedLine};

/// `ctrl-t`, `alt-x` or `f5`.
pub(super) fn parse(name: &str) -> Result<KeyEvent, String> {
    let only = |text: &str| text.parse::<char>().ok();
    let lower = name.to_ascii_lowercase();
    let key = match lower.split_once('-') {
        Some(("ctrl", "c" | "h" | "i" | "j" | "m")) => {
            return Err(format!(
                "{lower} cannot be bound: it is the terminal's interrupt, backspace, tab or enter"
            ));
        }
        Some(("ctrl", letter)) => only(letter)
            .filter(char::is_ascii_lowercase)
            .map(KeyEvent::ctrl),
        Some(("alt", _)) => only(&name["alt-".len()..])
            .filter(char::is_ascii_graphic)
            .map(KeyEvent::alt),
        _ => {
            let number = lower
                .strip_prefix('f')
                .and_then(|number| number.parse().ok());
            number
                .filter(|number| (1..=12).contains(number))
                .map(|number| KeyEvent(KeyCode::F(number), Modifiers::NONE))
        }
    };
    key.ok_or_else(|| {
        format!(
            "`{}` is not a key: write one such as ctrl-t, alt-x or f5",
            escaped(name)
        )
    })
}

/// Ends the editing, and leaves the line and the block for the shell to find.
pub(super) struct Binding {
    pub(super) block: Block,
    pub(super) line: Arc<SharedLine>,
}

impl ConditionalEventHandler for Binding {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext) -> Option<Cmd> {
        let mut state = self.line.state();
        state.line = Line {
            text: context.line().to_owned(),
            cursor: context.pos(),
        };
        state.pressed = Some(self.block.clone());
        Some(Cmd::AcceptLine)
    }
}
