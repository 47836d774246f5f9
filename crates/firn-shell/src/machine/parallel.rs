//! Work that runs at once: the stages of a pipeline, and the start of a worker.

use std::io::{self, PipeReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Machine, Want, World};
use crate::cancel::Cancel;
use crate::context::Context;
use crate::error::{CallSite, Error, Result};
use crate::limits::NESTING;
use crate::meter::Meter;
use crate::process::Grouping;
use crate::streams::{Buffer, Input, Sink, Streams};
use crate::value::{Value, Worker};
use crate::{join, locked, new_thread};

/// Stages that end this close together count as ending together.
const SAME_MOMENT: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// All that a machine on another thread starts from.
#[derive(Clone)]
pub(crate) struct Fork {
    pub(crate) context: Context,
    pub(crate) streams: Streams,
    pub(crate) cancel: Cancel,
    site: CallSite,
    modules: super::Modules,
}

impl Fork {
    /// Runs a block in the background.
    pub(crate) fn spawn(mut self, block: Value) -> Result<Arc<Worker>> {
        let (output, errors) = (Buffer::new(None), Buffer::new(None));
        self.cancel = self.cancel.child();
        self.context.grouping = Grouping::Apart;
        self.streams = Streams {
            input: Input::from_text(String::new())?,
            output: Sink::Buffer(output.clone()),
            errors: Sink::Buffer(errors.clone()),
        };
        let worker = Arc::new(Worker::new(
            self.cancel.clone(),
            [output.clone(), errors.clone()],
        ));
        let (shared, handle) = (self.context.shared.clone(), worker.clone());
        new_thread().spawn(move || {
            let text = |buffer: &Buffer| Value::from(&*String::from_utf8_lossy(&buffer.take()));
            handle.finish(self.call(block, None, Want::BOTH).map(|value| {
                Value::table([
                    ("value", value),
                    ("stdout", text(&output)),
                    ("stderr", text(&errors)),
                ])
            }));
        })?;
        let mut workers = locked(&shared.workers);
        workers.retain(|worker| worker.is_running() || worker.unseen_failure().is_some());
        workers.push(worker.clone());
        Ok(worker)
    }

    pub(crate) fn call(
        self,
        function: Value,
        argument: Option<Value>,
        want: Want,
    ) -> Result<Value> {
        let meter = Meter::until(self.cancel);
        let mut machine = Machine::new(
            World::Shell(self.context),
            self.streams,
            meter,
            self.site.source,
        );
        (machine.site.span, machine.modules) = (self.site.span, self.modules);
        machine.call(function, argument, want)
    }
}

struct Stage<'p> {
    fork: Fork,
    block: Value,
    /// The pipe that it reads, and where it tells the writer that it has finished.
    upstream: Option<(PipeReader, &'p AtomicBool)>,
    reader_finished: Option<&'p AtomicBool>,
}

impl<'p> Stage<'p> {
    fn new(
        fork: &Fork,
        block: Value,
        upstream: Option<(PipeReader, &'p AtomicBool)>,
    ) -> Result<Self> {
        let mut fork = fork.clone();
        if let Some((pipe, _)) = &upstream {
            fork.streams.input = Input::from_fd(pipe.try_clone()?.into());
        }
        Ok(Self {
            fork,
            block,
            upstream,
            reader_finished: None,
        })
    }

    fn run(self, want: Want) -> Result<Value> {
        // The reader must not see the end of its input before this stage has been judged.
        let output = self.fork.streams.output.clone();
        let result = self.fork.call(self.block, None, want).or_else(|error| {
            let was_writing = error.is_of_program() || error.is_broken_pipe();
            let forgiven = was_writing
                && self
                    .reader_finished
                    .is_some_and(|flag| flag.load(Ordering::SeqCst));
            if forgiven {
                Ok(Value::Unit)
            } else {
                Err(error)
            }
        });
        drop(output);
        if let Some((pipe, finished)) = self.upstream {
            // A writer that fails at once is not excused just because its reader won a race.
            let _ = poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&SAME_MOMENT));
            finished.store(true, Ordering::SeqCst);
        }
        result
    }
}

impl Machine<'_> {
    pub(crate) fn fork(&mut self, deed: &str) -> Result<Fork> {
        let mut context = self.world.context(deed)?.clone();
        context.nesting += 1;
        if context.nesting > NESTING {
            return Err(Error::new(
                "pipelines and workers inside one another passed the depth limit of 256",
            ));
        }
        Ok(Fork {
            context,
            streams: self.streams.clone(),
            cancel: self.meter.token()?.clone(),
            site: self.site.clone(),
            modules: self.modules.clone(),
        })
    }

    /// The leftmost failure is the pipeline's, as it is the likeliest cause of the others.
    pub(super) fn pipeline(&mut self, mut blocks: Vec<Value>, want: Want) -> Result<Value> {
        let fork = self.fork("run a pipeline")?;
        let last = blocks.pop().unwrap_or_default();
        let flags: Vec<_> = blocks.iter().map(|_| AtomicBool::new(false)).collect();
        let result = thread::scope(|scope| {
            let mut writers = Vec::new();
            let mut upstream = None;
            for (block, reader_finished) in blocks.into_iter().zip(&flags) {
                let (reader, writer) = io::pipe()?;
                let mut stage =
                    Stage::new(&fork, block, upstream.replace((reader, reader_finished)))?;
                stage.fork.streams.output = Sink::from_fd(writer.into());
                stage.reader_finished = Some(reader_finished);
                writers.push(new_thread().spawn_scoped(scope, || stage.run(Want::STREAM))?);
            }
            let value = Stage::new(&fork, last, upstream)?.run(want);
            writers
                .into_iter()
                .try_for_each(|writer| join(writer).map(drop))
                .and(value)
        });
        self.meter.check().and(result)
    }
}
