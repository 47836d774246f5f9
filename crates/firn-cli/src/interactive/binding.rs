//! What a bound key does.

use std::sync::Arc;

use firn_shell::Block;
use rustyline::{Cmd, ConditionalEventHandler, Event, EventContext, RepeatCount};

use super::line::{Line, SharedLine};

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
