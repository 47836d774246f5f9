//! What is left to do once the running work gives a value or fails.

use std::sync::Arc;

use firn_lang::Shape;

use super::iterate::Iteration;
use super::retry::Retries;
use super::{Frame, Machine, ModuleKey, Step, Want, World};
use crate::builtins::{Cells, conform};
use crate::context::{Context, Replacement, Trail};
use crate::error::Result;
use crate::meter::Meter;
use crate::streams::{Buffer, Sink, Streams};
use crate::value::Value;

pub(crate) enum Pending {
    Return(Frame),
    /// The value is a function, and these are the arguments that were left over.
    Apply(Vec<Value>, Want),
    /// The value is replaced by this one.
    Give(Value),
    Conform(Arc<Shape>),
    Iterate(Box<Iteration>),
    /// The alternatives that are left, the next one last.
    Fallback(Vec<Value>, Want),
    Catch(Value, Want),
    Retry(Box<Retries>),
    /// The value is whether there was no failure.
    Verdict,
    CleanUp(Value),
    /// A clean-up is running after a body that ended like this.
    Conclude(Result<Value>, Option<Meter>),
    /// The value is what was written to the buffer.
    Collect(Arc<Buffer>),
    RestoreStreams(Box<Streams>),
    /// Files that take their names on success.
    Commit(Vec<Replacement>),
    /// Ends a dynamic scope. The working directory is restored only if the scope set it.
    RestoreContext {
        outer: Box<Context>,
        with_directory: bool,
    },
    /// Ends a block that has limits, and goes back to this meter.
    LeaveLimits(Meter),
    Report(Arc<Trail>),
    /// The value is a handler's, and is written if it is text.
    Answer,
    /// The value is the bindings of this module.
    Remember(ModuleKey),
}

impl Machine<'_> {
    pub(super) fn resume(&mut self, pending: Pending, result: Result<Value>) -> Result<Step> {
        let value = match (pending, result) {
            (Pending::Return(frame), result) => {
                self.calls -= 1;
                self.stack.push(result?);
                return Ok(Step::Run(frame));
            }
            (Pending::Apply(args, want), result) => return Ok(self.calling(result?, args, want)),
            (Pending::Iterate(iteration), result) => {
                return self.continue_iteration(iteration, result?);
            }
            (Pending::Fallback(rest, want), Err(error)) if error.is_recoverable() => {
                self.meter.recover_from(&error)?;
                return Ok(self.attempt(rest, want));
            }
            (Pending::Catch(handler, want), Err(error)) if error.is_recoverable() => {
                self.meter.recover_from(&error)?;
                return Ok(self.calling(handler, [Value::from(&error)], want));
            }
            (Pending::Retry(retries), Err(error)) if error.is_recoverable() => {
                return self.retry(retries, &error);
            }
            (Pending::Verdict, Err(error)) if error.is_recoverable() => {
                self.meter.recover_from(&error).map(|()| false.into())
            }
            (Pending::Verdict, result) => result.map(|_| true.into()),
            (Pending::Fallback(..) | Pending::Catch(..) | Pending::Retry(_), result) => result,
            (Pending::CleanUp(block), result) => {
                let outer = self.meter.shield();
                self.then(Pending::Conclude(result, outer));
                return Ok(Step::force(block, Want::STREAM));
            }
            (Pending::Conclude(body, outer), clean_up) => self.conclude(body, outer, clean_up),
            (Pending::Give(value), result) => result.map(|_| value),
            (Pending::Conform(shape), result) => {
                conform(result?, &shape, Cells::Typed, &mut self.meter)
            }
            (Pending::Collect(buffer), result) => {
                result.and_then(|_| buffer.take_capture().map(Value::from))
            }
            (Pending::RestoreStreams(outer), result) => {
                self.streams = *outer;
                result
            }
            (Pending::Commit(files), result) => {
                let value = result?;
                self.meter.check()?;
                files
                    .into_iter()
                    .try_for_each(Replacement::commit)
                    .map(|()| value)
            }
            (
                Pending::RestoreContext {
                    outer,
                    with_directory,
                },
                result,
            ) => {
                if let World::Shell(context) = &mut self.world {
                    context.restore(*outer, with_directory);
                }
                result
            }
            (Pending::LeaveLimits(outer), result) => self.leave_limits(outer, result),
            (Pending::Report(trail), result) => trail.report(result),
            (Pending::Answer, result) => self.write_answer(&result?),
            (Pending::Remember(key), result) => self.remember(key, result?),
        };
        value.map(Step::Done)
    }

    /// Runs the last of `alternatives`, falling back on the others.
    pub(super) fn attempt(&mut self, mut alternatives: Vec<Value>, want: Want) -> Step {
        let next = alternatives.pop().unwrap_or_default();
        if !alternatives.is_empty() {
            self.then(Pending::Fallback(alternatives, want));
        }
        Step::force(next, want)
    }

    fn conclude(
        &mut self,
        body: Result<Value>,
        outer: Option<Meter>,
        clean_up: Result<Value>,
    ) -> Result<Value> {
        // Only one failure can travel on, and the body's is the cause.
        if let (Err(_), Err(lost)) = (&body, &clean_up)
            && lost.is_recoverable()
        {
            let _ =
                self.warn(format!("firn: a clean-up failed too: {}\n", lost.message()).as_bytes());
        }
        if let Some(outer) = outer {
            self.meter = outer;
        }
        match &clean_up {
            Err(lost) if lost.is_recoverable() => self.meter.recover_from(lost),
            _ => self.meter.check(),
        }?;
        match (body, clean_up) {
            (_, Err(exit)) if exit.is_exit() => Err(exit),
            (body, clean_up) => body.and_then(|value| clean_up.map(|_| value)),
        }
    }

    fn write_answer(&mut self, value: &Value) -> Result<Value> {
        if let Value::String(text) = value
            && !text.is_empty()
        {
            self.write(format!("{text}\n").as_bytes())?;
        }
        Ok(Value::Unit)
    }

    /// The work that starts next is a writer. It must stream; its value is taken care of.
    pub(crate) fn begin_writer(&mut self, want: Want) {
        self.begin_writer_at(self.stack.len(), want);
    }

    pub(super) fn begin_writer_at(&mut self, height: usize, want: Want) {
        if !want.output && !want.errors {
            return self.give_instead(height, self.nothing.clone());
        }
        let buffer = Buffer::new(want.copy.then(|| self.streams.output.clone()));
        self.then_at(height, Pending::Collect(buffer.clone()));
        self.then_at(
            height,
            Pending::RestoreStreams(Box::new(self.streams.clone())),
        );
        if want.errors {
            self.streams.errors = Sink::Buffer(buffer.clone());
        }
        if want.output {
            self.streams.output = Sink::Buffer(buffer);
        }
    }

    /// An outer replacement would hide this one, and leaving it out keeps tail calls flat.
    pub(super) fn give_instead(&mut self, height: usize, value: Value) {
        if !matches!(
            self.waiting.last().map(|waiting| &waiting.pending),
            Some(Pending::Give(_))
        ) {
            self.then_at(height, Pending::Give(value));
        }
    }

    /// Checking twice would add nothing but depth.
    pub(super) fn expect_shape(&mut self, height: usize, shape: &Arc<Shape>) -> Result<()> {
        if let Some(Pending::Conform(expected)) = self.waiting.last().map(|it| &it.pending) {
            self.meter.charge(shape.parts())?;
            if expected == shape {
                return Ok(());
            }
        }
        self.then_at(height, Pending::Conform(shape.clone()));
        Ok(())
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.meter.charge(bytes.len())?;
        self.streams.output.write(bytes, self.meter.cancel())
    }

    pub(crate) fn warn(&mut self, bytes: &[u8]) -> Result<()> {
        self.streams.errors.write(bytes, self.meter.cancel())
    }
}
