//! Points the standard streams elsewhere for one command.

use std::path::Path;

use firn_lang::ast::WriteMode;

use super::{Machine, Pending, Want};
use crate::compile::code::Redirect;
use crate::context::Replacement;
use crate::error::Result;
use crate::streams::{Input, Sink};
use crate::value::Value;

impl Machine<'_> {
    /// Gives what is still wanted of the command's streams.
    pub(super) fn redirect(
        &mut self,
        plan: &[Redirect],
        operands: &[Value],
        mut want: Want,
    ) -> Result<Want> {
        let mut streams = self.streams.clone();
        let mut replacements = Vec::new();
        for (redirect, operand) in plan.iter().zip(operands) {
            if let Some(sign) = redirect.sign() {
                self.trace(sign, [operand])?;
            }
            let operand = operand.as_word()?;
            // These names mean the command's streams, which need not be this process's.
            let own = match &*operand {
                "/dev/stdout" | "/dev/fd/1" => Some((streams.output.clone(), want.output)),
                "/dev/stderr" | "/dev/fd/2" => Some((streams.errors.clone(), want.errors)),
                _ => None,
            };
            let sink = |mode| match own {
                Some(own) => Ok(own),
                None => self
                    .open_sink((*operand).as_ref(), mode, &mut replacements)
                    .map(|sink| (sink, false)),
            };
            match *redirect {
                Redirect::Output(mode) => (streams.output, want.output) = { sink }(mode)?,
                Redirect::Error(mode) => (streams.errors, want.errors) = { sink }(mode)?,
                Redirect::ErrorToOutput => {
                    (streams.errors, want.errors) = (streams.output.clone(), want.output)
                }
                Redirect::Input if operand == "/dev/stdin" => {}
                Redirect::Input => {
                    let context = self.world.context("read a file")?;
                    streams.input = Input::from_fd(
                        context
                            .open_to_read((*operand).as_ref(), self.meter.token()?)?
                            .into(),
                    );
                }
                Redirect::Text => {
                    self.world.context("redirect its input")?;
                    streams.input = Input::from_text(operand.into_owned())?;
                }
            }
        }
        self.then(Pending::Commit(replacements));
        let outer = std::mem::replace(&mut self.streams, streams);
        self.then(Pending::RestoreStreams(Box::new(outer)));
        Ok(want)
    }

    fn open_sink(
        &mut self,
        path: &Path,
        mode: WriteMode,
        replacements: &mut Vec<Replacement>,
    ) -> Result<Sink> {
        let context = self.world.context("write a file")?;
        let (file, replacement) = context.open_to_write(path, mode, self.meter.token()?)?;
        replacements.extend(replacement);
        Ok(Sink::from_fd(file.into()))
    }
}
