//! The builtins that reach the line editor.

use firn_grant::Verb;
use firn_lang::Builtin as B;

use crate::editor::{Block, Editor};
use crate::error::{Error, Result, misdirected};
use crate::machine::{Machine, Step, Want};
use crate::value::Value;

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
