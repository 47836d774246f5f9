//! A shell that keeps its bindings, their types and its directory from one script to the next.

mod config;
mod piece;

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use firn_grant::GrantStack;
use firn_lang::{Diagnostic, Source, ast, check_script};
use rustix::process::Signal;

pub use self::config::Config;
use self::piece::{Piece, Progress};
use crate::cancel::Cancel;
use crate::context::Context;
use crate::editor::Block;
use crate::error::{Error, Result};
use crate::locked;
use crate::machine::{Machine, Want, World};
use crate::meter::Meter;
use crate::modules::Modules;
use crate::process::{Grouping, signals};
use crate::source::{Library, Script};
use crate::streams::Streams;
use crate::value::{Fields, Value};

/// Runs scripts. Dropping it ends its workers and jobs, and removes its temporary files.
pub struct Session {
    context: Context,
    /// As it was before any [`Self::set_stack`].
    first_context: Context,
    library: Library,
    types: firn_lang::Session,
    bindings: Fields,
    /// Above every line at the prompt.
    cancel: Cancel,
}

/// The value of a script's last statement. It displays as `str` would give it.
pub struct Answer(Value);

impl Session {
    /// A session that changes nothing about the process, so several can share one.
    pub fn new(config: Config) -> Self {
        let library = config.library;
        let context = config.into_context();
        Self {
            library,
            first_context: context.clone(),
            context,
            types: firn_lang::Session::new(),
            bindings: Fields::new(),
            cancel: Cancel::new(),
        }
    }

    /// A session for [`Self::run_line`], which takes over the process's signals.
    pub fn for_prompt(config: Config) -> Result<Self> {
        let session = Self::new(config);
        signals::serve_prompt(session.cancel.clone(), session.context.shared.clone())?;
        Ok(session)
    }

    /// Runs a script as all that this process does: with its streams, terminal and signals.
    pub fn run_main(mut self, script: &Script, warn: impl FnMut(&Diagnostic)) -> Result<()> {
        let mut modules = Modules::new(
            script,
            &self.context.cwd,
            self.library,
            self.context.stack(),
        );
        let checked = check_script(script.source.clone(), &mut modules)?;
        self.context.shared.sources.add(script, &modules.files);
        checked.warnings().iter().for_each(warn);
        let cancel = self.cancel.clone();
        signals::serve_script(&cancel)?;
        if modules.may_use_scratch() {
            self.context.shared.scratch.prepare();
        }
        self.context.grouping = Grouping::Shared;
        let result =
            self.piece(checked)
                .run(self.context.clone(), Streams::inherited(), cancel.clone());
        self.report_lost_workers();
        drop(self);
        if cancel.signal().is_some() {
            // What the clean-ups left behind goes too.
            cancel.for_clean_up().stop(Signal::TERM);
        }
        result.map(drop)
    }

    /// A worker that nobody awaits does not fail the script, but its failure may be why it failed.
    fn report_lost_workers(&self) {
        let workers = locked(&self.context.shared.workers).clone();
        for worker in workers {
            if let Some(failure) = worker.unseen_failure() {
                let mut report = worker.take_output();
                let cause = failure.headline();
                report.extend(
                    format!("firn: a worker that was never awaited failed: {cause}\n").bytes(),
                );
                let _ = (Streams::inherited().errors).write(&report, Some(&self.cancel));
            }
        }
    }

    /// Runs a script. Each program gets a process group of its own, and so cannot read a terminal.
    pub fn run(&mut self, script: &Script, streams: Streams, cancel: &Cancel) -> Result<Answer> {
        self.advance(script, |piece, context| {
            piece.run(context, streams, cancel.clone())
        })
    }

    /// Runs a script as a job that has the terminal. If Ctrl-Z suspends it, that is a quiet error.
    pub fn run_line(&mut self, script: &Script) -> Result<Answer> {
        let session = self.cancel.clone();
        self.advance(script, |piece, context| {
            as_job(
                script.source.text(),
                context,
                &session,
                |context, cancel| piece.run(context, Streams::inherited(), cancel),
            )
        })
    }

    /// Runs a key's block as a job. A `cd` in it lasts.
    pub fn force(&mut self, block: &Block) -> Result<Answer> {
        const NAME: &str = "a key's block";
        let cwd = Arc::new(Mutex::new(self.context.cwd.clone()));
        let mut context = self.context.clone();
        context.narrow_to(block.stack.clone());
        let (block, reached) = (block.code.clone(), cwd.clone());
        let result = as_job(NAME, context, &self.cancel, move |mut context, cancel| {
            let cancel = context.start_limits(cancel)?;
            let mut machine = Machine::new(
                World::Shell(context),
                Streams::inherited(),
                Meter::until(cancel),
                Source::new(NAME, ""),
            );
            let result = machine.call(block, None, Want::STREAM);
            *locked(&reached) = machine.surroundings().cwd().into();
            result
        });
        self.context.cwd = locked(&cwd).clone();
        result.map(Answer)
    }

    fn advance(
        &mut self,
        script: &Script,
        run: impl FnOnce(Piece, Context) -> Result<Value>,
    ) -> Result<Answer> {
        let mut modules = Modules::new(
            script,
            &self.context.cwd,
            self.library,
            self.context.stack(),
        );
        let checked = self.types.check(script.source.clone(), &mut modules)?;
        self.context.shared.sources.add(script, &modules.files);
        let piece = self.piece(checked);
        let progress = piece.progress.clone();
        let result = run(piece, self.context.clone());
        let Progress {
            statements,
            bindings,
            cwd,
        } = locked(&progress).clone();
        self.types.forget_from(statements);
        (self.bindings, self.context.cwd) = (bindings, cwd);
        result.map(Answer)
    }

    fn piece(&mut self, script: Arc<ast::Script>) -> Piece {
        let progress = Progress {
            statements: 0,
            bindings: std::mem::take(&mut self.bindings),
            cwd: self.context.cwd.clone(),
        };
        Piece {
            script,
            progress: Arc::new(Mutex::new(progress)),
        }
    }

    /// The names that are bound.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.bindings.keys().map(|name| &**name)
    }

    /// The type of a binding, as text.
    pub fn type_of(&self, name: &str) -> Option<String> {
        self.types.type_of(name)
    }

    /// The working directory.
    pub fn cwd(&self) -> &Path {
        &self.context.cwd
    }

    /// A variable of the environment.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.context.variable(name)
    }

    /// The authority outside any `grant`.
    pub fn stack(&self) -> &GrantStack {
        self.context.stack()
    }

    /// Sets the authority of the scripts to come: the session's first, with or without more layers.
    /// Workers keep theirs.
    pub fn set_stack(&mut self, stack: GrantStack) {
        let cwd = self.context.cwd.clone();
        self.context = self.first_context.clone();
        self.context.cwd = cwd;
        self.context.narrow_to(stack);
    }

    /// How many jobs wait for `fg`.
    pub fn stopped_jobs(&self) -> usize {
        self.context.shared.jobs.count()
    }
}

fn as_job(
    text: &str,
    mut context: Context,
    session: &Cancel,
    work: impl FnOnce(Context, Cancel) -> Result<Value> + Send + 'static,
) -> Result<Value> {
    let (jobs, cancel) = (context.shared.jobs.clone(), session.for_line());
    let result = jobs.run(text, cancel.clone(), move |job| {
        context.grouping = Grouping::Job(job);
        work(context, cancel)
    });
    session
        .check()
        .map_err(|ended| Error::exit(ended.status()))
        .and(result)
}

impl Drop for Session {
    fn drop(&mut self) {
        self.context.shared.wind_up(&self.cancel);
    }
}

impl Answer {
    /// Whether there is nothing to show: `()`, or the empty String that a program gives.
    pub fn is_empty(&self) -> bool {
        matches!(self.0, Value::Unit) || matches!(&self.0, Value::String(text) if text.is_empty())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.to_text(&mut Meter::until(Cancel::new())) {
            Ok(text) => f.write_str(&text),
            Err(error) => write!(f, "<{}>", error.message()),
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
