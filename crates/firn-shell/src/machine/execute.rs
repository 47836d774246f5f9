//! Runs the instructions of one frame.

use std::sync::Arc;

use super::{Frame, Machine, Pending, Step, Want};
use crate::compile::code::{Action, Mode, Op};
use crate::error::{Error, Result};
use crate::value::{Closure, Function, Value};

/// Finding one reads the whole environment.
const STEPS_PER_DIRECTORY: usize = 100;

/// Why a frame stopped.
enum Pause<'c> {
    Return,
    Act(&'c Action, usize, Mode),
}

impl Machine<'_> {
    pub(super) fn execute(&mut self, mut frame: Frame) -> Result<Step> {
        let function = frame.function.clone();
        let Function::Closure(closure) = &*function else {
            unreachable!("only a closure has a frame");
        };
        let code = closure.code();
        let pause = self.run(closure, &mut frame);
        self.site.span = code.spans[frame.next.saturating_sub(1)];
        if !Arc::ptr_eq(&self.site.source, &code.source) {
            self.site.source = code.source.clone();
        }
        let Pause::Act(action, operands, mode) = pause? else {
            return Ok(Step::Done(self.pop()));
        };
        let height = self.stack.len() - operands;
        let want = match mode {
            Mode::Stream => Want::STREAM,
            Mode::Capture => Want::CAPTURE,
            Mode::Tail => frame.want,
        };
        if mode == Mode::Tail {
            self.stack.drain(frame.base..height);
        } else {
            self.then_at(height, Pending::Return(frame));
        }
        self.act(action, operands, want)
    }

    fn run<'c>(&mut self, closure: &'c Closure, frame: &mut Frame) -> Result<Pause<'c>> {
        let code = closure.code();
        if frame.next == 0 {
            self.meter.charge(code.slots)?;
            self.stack
                .resize_with(frame.base + code.slots, Value::default);
        }
        loop {
            let op = &code.ops[frame.next];
            frame.next += 1;
            self.meter.charge(1)?;
            let value = match op {
                Op::Constant(value) => value.clone(),
                Op::Local(slot) => self.stack[frame.base + slot].clone(),
                Op::Take(slot) => std::mem::take(&mut self.stack[frame.base + slot]),
                Op::Captured(index) => closure.captures[*index].clone(),
                Op::Sibling(member) if *member == closure.member => {
                    Value::Function(frame.function.clone())
                }
                Op::Sibling(member) => self.sibling(closure, *member)?,
                Op::SiblingOf(member) => match &self.pop() {
                    Value::Function(first) if let Function::Closure(first) = &**first => {
                        self.sibling(first, *member)?
                    }
                    _ => unreachable!("the group's first block has just been made"),
                },
                Op::Close { group, captures } => {
                    Function::Closure(Closure::new(group.clone(), 0, self.pop_many(*captures)))
                        .into()
                }
                Op::Binary(operator) => {
                    let (right, left) = (self.pop(), self.pop());
                    self.binary(*operator, &left, &right)?
                }
                Op::Not => Value::Bool(!self.pop().as_bool()?),
                Op::Negate => super::arithmetic::negate(&self.pop())?,
                Op::Directory(anchor) => {
                    self.meter.charge(STEPS_PER_DIRECTORY)?;
                    self.directory(*anchor)?
                }
                Op::Join(count) => self.join(*count)?,
                Op::List(count) => Value::List(self.pop_many(*count).into()),
                Op::Append => self.append()?,
                Op::Extend => self.extend()?,
                Op::Insert => self.insert(false)?,
                Op::Replace => self.insert(true)?,
                Op::Merge => self.merge()?,
                Op::Tag(name) => Value::tag(name.clone(), Some(self.pop())),
                Op::Index => self.index()?,
                Op::Act {
                    action,
                    operands,
                    mode,
                } => return Ok(Pause::Act(action, *operands, *mode)),
                Op::Return => return Ok(Pause::Return),
                _ => {
                    self.steer(op, frame)?;
                    continue;
                }
            };
            self.stack.push(value);
        }
    }

    fn sibling(&mut self, closure: &Closure, member: usize) -> Result<Value> {
        self.meter.charge(closure.captures.len())?;
        Ok(Function::Closure(closure.sibling(member)).into())
    }

    /// The instructions that make no value.
    #[inline]
    fn steer(&mut self, op: &Op, frame: &mut Frame) -> Result<()> {
        match op {
            Op::Store(slot) => self.stack[frame.base + slot] = self.pop(),
            Op::Pop => drop(self.pop()),
            Op::Unpack { items, rest } => self.unpack(*items, *rest)?,
            Op::Jump(target) => frame.next = *target,
            Op::JumpUnless(target) => {
                if !self.pop().as_bool()? {
                    frame.next = *target;
                }
            }
            Op::ShortCircuit(decisive, target) => {
                if self.pop().as_bool()? == *decisive {
                    self.stack.push(Value::Bool(*decisive));
                    frame.next = *target;
                }
            }
            Op::Match(name, target) => {
                self.meter.charge_bytes(name.len())?;
                match self.pop() {
                    Value::Tag(tag) if tag.name == *name => {
                        self.stack.push(tag.payload.0.clone().unwrap_or_default())
                    }
                    other => {
                        self.stack.push(other);
                        frame.next = *target;
                    }
                }
            }
            Op::NoMatch => {
                return Err(Error::new(format!(
                    "`case` has no arm for {}",
                    self.pop().kind()
                )));
            }
            Op::Discard => self.give_instead(frame.base, Value::Unit),
            Op::Write => self.begin_writer_at(frame.base, frame.want),
            _ => unreachable!("every other instruction makes a value"),
        }
        if matches!(op, Op::Discard | Op::Write) {
            frame.want = Want::STREAM;
        }
        Ok(())
    }
}
