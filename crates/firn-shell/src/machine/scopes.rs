//! The dynamic scopes: `grant`, `within`, `audit` and a running handler.

use std::sync::Arc;

use firn_grant::Origin;
use firn_grant::internal::enforcer::Limits;

use super::{Machine, Pending, Step, Want, World};
use crate::context::{Context, Handlers, SpareThreads, Trail};
use crate::error::Result;
use crate::meter::Meter;
use crate::process::Invocation;
use crate::value::Value;

impl Machine<'_> {
    /// Changes the context until the work that starts next has ended.
    fn enter<T>(
        &mut self,
        deed: &str,
        with_directory: bool,
        change: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let context = self.world.context(deed)?;
        let outer = Box::new(context.clone());
        let changed = change(context);
        self.then(Pending::RestoreContext {
            outer,
            with_directory,
        });
        changed
    }

    pub(super) fn enter_grant(&mut self, record: &Value, is_computed: bool) -> Result<()> {
        self.trace("grant", [record])?;
        let data = match record {
            // The decoder would take it for a profile that restricts nothing.
            Value::Unit => return Err(record.is_not("a grant")),
            Value::List(items) if items.is_empty() => {
                Value::empty_table().to_data(&mut self.meter)?
            }
            _ => record.to_data(&mut self.meter)?,
        };
        let site = self.site.clone();
        let layer = self.enter("use `grant`", false, |it| {
            it.restrict(&data, is_computed, &site)
        })?;
        for warning in &layer.warnings {
            self.warn(warning.as_bytes())?;
        }
        match layer.limits.is_unlimited() {
            true => Ok(()),
            false => self.enter_limits(layer.limits, layer.origin),
        }
    }

    fn enter_limits(&mut self, limits: Limits, origin: Origin) -> Result<()> {
        let context = self.world.context("use `grant`")?;
        let setter = move |_| Some(origin.clone());
        let cancel = context.add_limits(limits, setter, self.meter.token()?)?;
        let outer = std::mem::replace(&mut self.meter, Meter::until(cancel));
        self.then(Pending::LeaveLimits(outer));
        Ok(())
    }

    /// Outside its block, a limit that was passed is a failure like any other.
    pub(super) fn leave_limits(&mut self, outer: Meter, result: Result<Value>) -> Result<Value> {
        let inner = std::mem::replace(&mut self.meter, outer);
        let result = match (inner.check(), result) {
            // The block's own failure says where it was stopped.
            (Err(_), Err(error)) if error.is_overrun() => Err(error),
            (checked, result) => checked.and(result),
        };
        self.meter.check()?;
        result.map_err(|error| error.outside_limit().in_command("grant"))
    }

    pub(super) fn enter_within(&mut self) -> Result<()> {
        let [jobs, fallback, named, variables, directory] = [(); 5].map(|()| self.pop());
        let is_given = |option: &Value| !matches!(option, Value::Unit);
        self.enter("use `within`", is_given(&directory), |context| {
            if is_given(&directory) {
                context.move_to((*directory.as_word()?).as_ref())?;
            }
            if is_given(&jobs) {
                context.spare_threads = Some(SpareThreads::for_jobs(jobs.as_positive("jobs")?));
            }
            for (name, value) in &variables.as_table_or_nothing()? {
                context.set_variable(name, &value.as_word()?)?;
            }
            let (named, fallback) = (
                named.as_table_or_nothing()?,
                Some(fallback).filter(is_given),
            );
            if !named.is_empty() || fallback.is_some() {
                let outer = context.handlers.take();
                context.handlers = Some(Arc::new(Handlers {
                    named,
                    fallback,
                    outer,
                }));
            }
            Ok(())
        })?;
        // Only now does the trace know which of the values to hide.
        for (form, option) in [("within dir", &directory), ("within env", &variables)] {
            if is_given(option) {
                self.trace(form, [option])?;
            }
        }
        Ok(())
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
