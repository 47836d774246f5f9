//! The dynamic scopes: `grant`, `within`, `audit` and a running handler.

use std::sync::Arc;

use super::{Machine, Pending, Step, Want, World};
use crate::context::{Context, Handlers, Trail};
use crate::error::Result;
use crate::process::Invocation;
use crate::value::{Fields, Value};

impl Machine<'_> {
    /// Changes the context until the work that starts next has ended.
    fn enter(
        &mut self,
        deed: &str,
        with_directory: bool,
        change: impl FnOnce(&mut Context) -> Result<()>,
    ) -> Result<()> {
        let context = self.world.context(deed)?;
        let outer = Box::new(context.clone());
        let changed = change(context);
        self.then(Pending::RestoreContext {
            outer,
            with_directory,
        });
        changed
    }

    pub(super) fn enter_grant(&mut self, record: &Value) -> Result<()> {
        let data = record.to_data(&mut self.meter)?;
        let site = self.site.clone();
        let mut warnings = Vec::new();
        self.enter("use `grant`", false, |context| {
            warnings = context.restrict(&data, &site)?;
            Ok(())
        })?;
        warnings
            .iter()
            .try_for_each(|warning| self.warn(warning.as_bytes()))
    }

    pub(super) fn enter_within(&mut self) -> Result<()> {
        let (fallback, named, variables, directory) =
            (self.pop(), self.pop(), self.pop(), self.pop());
        let is_given = |option: &Value| !matches!(option, Value::Unit);
        self.enter("use `within`", is_given(&directory), |context| {
            if is_given(&directory) {
                context.move_to((*directory.as_word()?).as_ref())?;
            }
            for (name, value) in &table_or_nothing(&variables)? {
                context.set_variable(name, &value.as_word()?)?;
            }
            let (named, fallback) = (table_or_nothing(&named)?, Some(fallback).filter(is_given));
            if !named.is_empty() || fallback.is_some() {
                let outer = context.handlers.take();
                context.handlers = Some(Arc::new(Handlers {
                    named,
                    fallback,
                    outer,
                }));
            }
            Ok(())
        })
    }

    pub(crate) fn audit(&mut self, body: &Value, want: Want) -> Result<Step> {
        let trail = Trail::inside(self.world.context("use `audit`")?.trail.clone());
        self.then(Pending::Report(trail.clone()));
        self.enter("use `audit`", false, |context| {
            context.trail = Some(trail);
            Ok(())
        })?;
        Ok(Step::force(body.clone(), want))
    }

    /// Calls the handler for this program, if there is one. It sees only the handlers outside
    /// its own scope, so that it can call the program that it stands in for.
    pub(super) fn hand_over(&mut self, invocation: &Invocation) -> Option<Step> {
        let World::Shell(context) = &mut self.world else {
            return None;
        };
        let name = invocation.name.as_str();
        let scope = Handlers::find(context.handlers.as_ref(), name)?.clone();
        let outer = Box::new(context.clone());
        context.handlers = scope.outer.clone();
        self.then(Pending::RestoreContext {
            outer,
            with_directory: false,
        });
        self.then(Pending::Answer);
        let args = Value::list(invocation.args.iter().map(String::as_str));
        Some(match scope.named.get(name) {
            Some(handler) => self.calling(handler.clone(), [args], Want::STREAM),
            None => self.calling(scope.fallback.clone()?, [name.into(), args], Want::STREAM),
        })
    }
}

fn table_or_nothing(option: &Value) -> Result<Fields> {
    match option {
        Value::Unit => Ok(Fields::new()),
        Value::List(items) if items.is_empty() => Ok(Fields::new()),
        other => other.as_table().cloned(),
    }
}
