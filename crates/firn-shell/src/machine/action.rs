//! Starts the commands that may run other blocks or programs.

use firn_lang::ast::Script;

use super::{Machine, ModuleKey, Pending, Step, Want, World};
use crate::compile::code::Action;
use crate::compile::{Product, compile};
use crate::error::{Error, Result};
use crate::locked;
use crate::process::{self, Invocation};
use crate::value::{Fields, Value};

impl Machine<'_> {
    pub(super) fn act(&mut self, action: &Action, operands: usize, want: Want) -> Result<Step> {
        match action {
            Action::Call => Ok(Step::Call(self.pop(), operands - 1, want)),
            Action::CallFor(shape) => {
                self.expect_shape(self.stack.len() - operands, shape)?;
                self.act(&Action::Call, operands, want)
            }
            Action::Program { handled } => {
                let invocation = self.pop_invocation()?;
                self.program(&invocation, *handled, want)
                    .map_err(|error| error.in_command(&invocation.name))
            }
            Action::Pipeline => {
                let stages = self.pop_many(operands);
                self.pipeline(stages, want).map(Step::Done)
            }
            Action::Fallback => {
                let mut alternatives = self.pop_many(operands);
                alternatives.reverse();
                Ok(self.attempt(alternatives, want))
            }
            Action::Redirect(plan) => {
                let (body, operands) = (self.pop(), self.pop_many(plan.len()));
                Ok(Step::force(body, self.redirect(plan, &operands, want)?))
            }
            Action::Try | Action::Guard => {
                let (after, body) = (self.pop(), self.pop());
                self.then(match action {
                    Action::Try => Pending::Catch(after, want),
                    _ => Pending::CleanUp(after),
                });
                Ok(Step::force(body, want))
            }
            Action::Grant { is_computed } => {
                let (body, record) = (self.pop(), self.pop());
                self.enter_grant(&record, *is_computed)
                    .map_err(|error| error.in_command("grant"))?;
                Ok(Step::force(body, want))
            }
            Action::Within => {
                let body = self.pop();
                self.enter_within()
                    .map_err(|error| error.in_command("within"))?;
                Ok(Step::force(body, want))
            }
            Action::Detach => self.detach().map_err(|error| error.in_command("detach")),
            Action::Use(module) => self
                .use_module(module)
                .map_err(|error| error.in_command("use")),
            Action::False => {
                Err(Error::new("`false` failed, as it always does").in_command("false"))
            }
        }
    }

    fn pop_invocation(&mut self) -> Result<Invocation> {
        // Before the words are copied, which no meter counts.
        self.world.context("run a program")?;
        let (args, name) = (self.pop(), self.pop());
        self.trace("", std::iter::once(&name).chain(args.as_list()?.iter()))?;
        let args = args
            .as_list()?
            .iter()
            .map(|arg| Ok(arg.as_word()?.into_owned()));
        Ok(Invocation {
            name: name.as_word()?.into_owned(),
            args: args.collect::<Result<_>>()?,
        })
    }

    fn program(&mut self, invocation: &Invocation, handled: bool, want: Want) -> Result<Step> {
        self.begin_writer(want);
        if handled && let Some(step) = self.hand_over(invocation) {
            return Ok(step);
        }
        let context = self.world.context("run a program")?;
        process::run(context, invocation, &self.streams, self.meter.token()?)?;
        Ok(Step::Done(Value::Unit))
    }

    fn detach(&mut self) -> Result<Step> {
        let (invocation, label) = (self.pop_invocation()?, self.pop());
        let context = self.world.context("run a program")?;
        let pid = process::detach(context, &invocation, &self.streams)?;
        Ok(Step::Done(Value::table([
            ("pid", Value::count(pid)),
            ("desc", (*label.as_word()?).into()),
        ])))
    }

    /// The module was read before anything ran, so the grants in force are asked now.
    fn use_module(&mut self, module: &Script) -> Result<Step> {
        let name = module.source.name();
        self.meter.charge_bytes(name.len())?;
        let is_built_in = name.starts_with(crate::source::LIBRARY_PREFIX);
        if let World::Shell(context) = &self.world
            && !is_built_in
        {
            context.require_reading(name.as_ref())?;
        }
        let key = ModuleKey {
            name: name.to_owned(),
            directory: is_built_in.then(|| self.surroundings().cwd().into()),
        };
        if let Some(bindings) = locked(&self.modules).get(&key) {
            return Ok(Step::Done(bindings.clone()));
        }
        let block = compile(
            &module.source,
            &module.statements,
            &Fields::new(),
            Product::Bindings,
            &mut self.meter,
        )?;
        self.then(Pending::Remember(key));
        Ok(Step::force(block, Want::STREAM))
    }

    pub(super) fn remember(&mut self, key: ModuleKey, bindings: Value) -> Result<Value> {
        if let (World::Shell(context), Some(directory)) = (&self.world, &key.directory)
            && let Some(profile) = bindings.as_table()?.get("profile")
        {
            let profile = profile.to_data(&mut self.meter)?;
            context.shared.bases.note(directory.clone(), profile);
        }
        locked(&self.modules).insert(key, bindings.clone());
        Ok(bindings)
    }
}
