//! The interactive shell.

mod binding;
mod complete;
mod editor;
mod files;
mod keys;
mod line;
mod prompt;
mod screen;

use std::error::Error;
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::FreezeCtx;
use firn_shell::{Answer, Config, Script, Session};

use self::complete::Completions;
use self::editor::{Input, LineEditor};
use self::line::{Line, SharedLine};
use self::prompt::Prompt;
use crate::output;
use crate::status::Outcome;

/// Reads and runs lines until the user leaves. `after_line` may print a report on each.
pub(crate) fn run(config: Config, after_line: &dyn Fn()) -> Outcome {
    output::become_the_prompt();
    let ctx = FreezeCtx::new(&config.cwd, config.env.clone());
    let shell = Shell::start(config, &ctx, after_line);
    let status = shell.and_then(|shell| shell.run(files::rc(&ctx)));
    Ok(status.map_err(|error| format!("cannot use the terminal: {error}"))?)
}

struct Shell<'a> {
    session: Session,
    editor: LineEditor,
    line: Arc<SharedLine>,
    after_line: &'a dyn Fn(),
    /// The latest line's exit status.
    status: u8,
    /// Whether the user has just tried to leave, and was told of stopped jobs.
    warned: bool,
}

impl<'a> Shell<'a> {
    fn start(
        mut config: Config,
        ctx: &FreezeCtx,
        after_line: &'a dyn Fn(),
    ) -> Result<Self, Box<dyn Error>> {
        let line = Arc::new(SharedLine::default());
        config.editor = Some(line.clone());
        let editor = LineEditor::open(line.clone(), files::history(ctx))?;
        let session = Session::for_prompt(config)?;
        Ok(Self {
            session,
            editor,
            line,
            after_line,
            status: 0,
            warned: false,
        })
    }

    fn run(mut self, rc: Option<PathBuf>) -> Result<u8, Box<dyn Error>> {
        if let Some(rc) = rc {
            let result = Script::file(&rc).and_then(|script| self.session.run_line(&script));
            if let Break(status) = self.settle(result) {
                return Ok(status);
            }
        }
        loop {
            if let Break(status) = self.step()? {
                return Ok(status);
            }
        }
    }

    fn step(&mut self) -> rustyline::Result<ControlFlow<u8>> {
        let prompt = Prompt::new(&self.session, self.status);
        Ok(
            match self.editor.read(&prompt, Completions::of(&self.session))? {
                Input::Line(text) => self.enter(&text),
                Input::Key(block) => {
                    let result = self.session.force(&block);
                    let flow = self.settle(result);
                    match self.line.take_accepted() {
                        Some(Line { text, .. }) if flow.is_continue() => {
                            screen::echo(&prompt, &text);
                            self.enter(&text)
                        }
                        _ => flow,
                    }
                }
                Input::Abandoned => Continue(()),
                Input::End => self.leave(self.status),
            },
        )
    }

    fn enter(&mut self, text: &str) -> ControlFlow<u8> {
        if text.trim().is_empty() {
            return Continue(());
        }
        self.editor.remember(text);
        let result = self.session.run_line(&Script::text("<prompt>", text));
        let result = result.map_err(firn_shell::Error::first_alone);
        let program_failed = (result.as_ref()).is_err_and(firn_shell::Error::is_of_program);
        let flow = self.settle(result);
        if program_failed {
            screen::suggest_glob(text);
        }
        flow
    }

    /// Shows what came of a line.
    fn settle(&mut self, result: Result<Answer, firn_shell::Error>) -> ControlFlow<u8> {
        if let Err(error) = &result
            && error.is_exit()
        {
            return self.leave(error.status());
        }
        self.warned = false;
        self.status = result
            .as_ref()
            .map_or_else(firn_shell::Error::status, |_| 0);
        match result {
            Ok(answer) if !answer.is_empty() => screen::show(&answer),
            Err(error) if !error.is_quiet() => screen::complain(&error),
            _ => {}
        }
        crate::live::own_run::sum_up();
        (self.after_line)();
        Continue(())
    }

    fn leave(&mut self, status: u8) -> ControlFlow<u8> {
        let jobs = self.session.stopped_jobs();
        if jobs == 0 || std::mem::replace(&mut self.warned, true) {
            return Break(status);
        }
        let jobs = prompt::jobs(jobs);
        output::warn(format_args!(
            "leaving would end {jobs}: see `jobs`, or leave again"
        ));
        Continue(())
    }
}
