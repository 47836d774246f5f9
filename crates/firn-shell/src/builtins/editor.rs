//! The builtins that reach the line editor.

use firn_grant::{GrantStack, Verb};
use firn_lang::Builtin as B;

use super::misdirected;
use crate::error::{Error, Result};
use crate::machine::{Machine, Step, Want};
use crate::value::Value;

/// The line editor of an interactive shell. The verbs have been checked before any call.
pub trait Editor: Send + Sync {
    /// The line being edited, and how many characters lie before the cursor.
    fn line(&self) -> (String, usize);
    /// The lines entered so far, oldest first.
    fn history(&self) -> Vec<String>;
    /// Replaces the line. The cursor is within it.
    fn set(&self, text: &str, cursor: usize);
    /// Inserts text at the cursor.
    fn insert(&self, text: &str);
    /// Enters the line once the running block has ended.
    fn accept(&self);
    /// Makes a key run a block, or says why it cannot.
    fn bind(&self, key: &str, block: Block) -> Result<(), String>;
}

/// A block that a script handed to the editor, for [`Session::force`](crate::Session::force).
#[derive(Clone)]
pub struct Block {
    pub(crate) code: Value,
    /// The grants that it was bound under, which it keeps.
    pub(crate) stack: GrantStack,
}

impl Machine<'_> {
    fn editor(&mut self, verb: Verb) -> Result<&dyn Editor> {
        let context = self.world.context("reach the line editor")?;
        context.require(verb)?;
        context.editor()
    }

    pub(super) fn editor_builtin(&mut self, builtin: B, args: &[Value]) -> Result<Value> {
        match (builtin, args) {
            (B::EdGet, []) => {
                let (text, cursor) = self.editor(Verb::Read)?.line();
                return Ok(Value::table([
                    ("text", text.into()),
                    ("cursor", Value::count(cursor)),
                ]));
            }
            (B::EdHistory, []) => return Ok(Value::list(self.editor(Verb::Read)?.history())),
            (B::EdSet, [line]) => {
                let field = |name| {
                    line.as_table()?
                        .get(name)
                        .ok_or_else(|| line.is_not("[text, cursor]"))
                };
                let (text, cursor) = (field("text")?.as_str()?, field("cursor")?.as_count()?);
                self.editor(Verb::Write)?
                    .set(text, cursor.min(text.chars().count()));
            }
            (B::EdInsert, [text]) => self.editor(Verb::Write)?.insert(text.as_str()?),
            (B::EdAccept, []) => self.editor(Verb::Write)?.accept(),
            (B::BindKey, [key, block]) => {
                let stack = self.world.context("bind a key")?.stack().clone();
                let code = block.clone();
                self.editor(Verb::Write)?
                    .bind(key.as_str()?, Block { code, stack })
                    .map_err(Error::new)?;
            }
            _ => misdirected(builtin),
        }
        Ok(Value::Unit)
    }

    pub(super) fn hand_over_terminal(&mut self, body: &Value, want: Want) -> Result<Step> {
        // The editor has let go of the terminal already: it does so whenever a script runs.
        self.editor(Verb::Tui)?;
        Ok(Step::force(body.clone(), want))
    }
}
