//! Runs one piece of source a statement at a time, so that what it achieved before it failed, or
//! was suspended, stays.

use std::path::Path;
use std::sync::{Arc, Mutex};

use firn_lang::ast::Script;

use crate::cancel::Cancel;
use crate::compile::{Product, compile};
use crate::context::Context;
use crate::error::Result;
use crate::locked;
use crate::machine::{Machine, Want, World};
use crate::meter::Meter;
use crate::streams::Streams;
use crate::value::{Fields, Value};

pub(super) struct Piece {
    pub(super) script: Arc<Script>,
    pub(super) progress: Arc<Mutex<Progress>>,
}

#[derive(Clone)]
pub(super) struct Progress {
    pub(super) statements: usize,
    pub(super) bindings: Fields,
    pub(super) cwd: Arc<Path>,
}

impl Piece {
    /// At its end, it names the files that it has itself changed and that tools may run later.
    pub(super) fn run(self, context: Context, streams: Streams, cancel: Cancel) -> Result<Value> {
        let (stack, here, errors) = (
            context.stack().clone(),
            context.cwd.clone(),
            streams.errors.clone(),
        );
        let result = self.run_statements(context, streams, cancel.clone());
        for sentence in stack.take_news(&here) {
            // If nobody reads it, the script's own result still counts.
            let _ = errors.write(
                format!("firn: {sentence}\n").as_bytes(),
                Some(&cancel.for_clean_up()),
            );
        }
        result
    }

    fn run_statements(
        self,
        mut context: Context,
        streams: Streams,
        cancel: Cancel,
    ) -> Result<Value> {
        let cancel = context.start_limits(cancel)?;
        let source = &self.script.source;
        let mut machine = Machine::new(
            World::Shell(context),
            streams,
            Meter::until(cancel),
            source.clone(),
        );
        let mut last = Value::Unit;
        for statement in self.script.statements.chunks(1) {
            let block = compile(
                source,
                statement,
                &locked(&self.progress).bindings,
                Product::ValueAndBindings,
                &mut machine.meter,
            );
            let block = block.map_err(|error| error.at(&machine.site.source, machine.site.span))?;
            let result = machine.call(block, None, Want::STREAM);
            let mut progress = locked(&self.progress);
            progress.cwd = machine.surroundings().cwd().into();
            if let [value, bindings] = &result?.as_list()?[..] {
                last = value.clone();
                progress.bindings.extend(bindings.as_table()?.clone());
            }
            progress.statements += 1;
        }
        machine.meter.check().map(|()| last)
    }
}
