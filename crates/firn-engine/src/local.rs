//! A policy that this process holds.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use firn_grant::internal::authoring::Authorship;
use firn_grant::internal::messages::escaped;
use firn_grant::{Origin, Policy};
use firn_host::watch::{Refusals, Report, Watcher};
use firn_host::{Ceiling, Launcher, Question, builtin};
use firn_process::Orphans;
use firn_proxy::{NetRefusal, Notices};
use firn_sandbox::Enforcer;
use firn_sandbox::internal::{Residents, remove_scratch, temp_dir};
use firn_shell::{Loader, Script, Session};

use super::probe::FilteredSurroundings;
use super::pump::pumped;
use super::work::{self, JobStreams};
use super::{Control, Description, EngineError, Executor, Job, Judgment, Outcome, Streams, Work};
use crate::lock;

/// What the flags of the process that runs the jobs ask for.
pub struct Options {
    pub enforcer: Option<Enforcer>,
    /// Whether each job's refusals are also listed on this process's standard error.
    pub explain: bool,
    pub audit: Option<File>,
    pub describe: fn(&Ceiling) -> Description,
    /// Gives this process's standard error, for whole lines.
    pub messages: fn() -> Box<dyn Write + Send>,
}

impl Options {
    fn reports(&self) -> bool {
        self.explain || self.audit.is_some()
    }
}

pub struct Local {
    ceiling: Arc<Ceiling>,
    launcher: Launcher,
    options: Options,

    session: Mutex<Option<(Session, Arc<Refusals>)>>,
    residents: Residents,
    /// What unconfined jobs leave behind.
    orphans: Orphans,
    /// Last, so that it goes after whatever uses it.
    scratch: Scratch,
}

impl Local {
    pub fn new(mut ceiling: Ceiling, options: Options) -> Result<Self, EngineError> {
        let scratch = Scratch::new()?;
        ceiling.stack = ceiling.stack.with_session_scratch(&scratch.0);
        let ceiling = Arc::new(ceiling);
        let notices = Notices::new((options.messages)());
        let notify = move |refusal: &NetRefusal| notices.tell(refusal);
        let launcher = Launcher::new(ceiling.clone(), options.enforcer, None, notify);
        let mut launcher = launcher.map_err(EngineError::failed)?;
        if !options.reports() {
            launcher = launcher.observing_if_able();
        }
        Ok(Self {
            launcher,
            ceiling,
            options,
            session: Mutex::default(),
            residents: Residents::default(),
            orphans: Orphans::adopt(),
            scratch,
        })
    }

    /// The ceiling under one more layer. Its author is as confined as the job.
    fn narrowed(
        &self,
        grant: &str,
        warnings: &mut impl Write,
    ) -> Result<Arc<Ceiling>, EngineError> {
        let Ceiling { stack, ctx, .. } = &*self.ceiling;
        let loader = Loader {
            surroundings: &FilteredSurroundings::new(&self.ceiling, stack.clone()),
            library: builtin::source,
        };
        let bad = |why: String| {
            EngineError::Failed(format!("nothing ran, as the grant is wrong:\n{why}"))
        };
        let statement = if grant.trim_start().starts_with('[') {
            "return "
        } else {
            ""
        };
        let record = loader.text_under(
            stack,
            "grant",
            &format!("{statement}{}", grant.trim_start()),
        );
        let record = record.map_err(|error| bad(error.to_string()))?.data;
        let (policy, mut remarks) =
            Policy::decode(&record, ctx).map_err(|error| bad(error.to_string()))?;
        let origin = Origin::new("this call's grant");
        let (stack, doubts) = stack.push_doubting(policy, origin, ctx, Authorship::Text(grant));
        remarks.extend(doubts);
        let mut narrowed = Ceiling::clone(&self.ceiling);
        narrowed.stack = stack;
        let known = narrowed.remarks.len();
        let sealed = narrowed.seal(self.ceiling.stack.layers().len());
        sealed.map_err(|error| bad(error.to_string()))?;
        let remarks = remarks
            .iter()
            .filter(|it| !it.is_routine())
            .map(ToString::to_string);
        for remark in remarks.chain(narrowed.remarks.drain(known..).map(|it| it.text)) {
            writeln!(warnings, "firn: warning: this call's grant: {remark}")?;
        }
        Ok(Arc::new(narrowed))
    }

    fn collector(&self) -> io::Result<Arc<Refusals>> {
        let audit = self
            .options
            .audit
            .as_ref()
            .map(File::try_clone)
            .transpose()?;
        Ok(Arc::new(audit.map(Refusals::audited).unwrap_or_default()))
    }

    fn tell(&self, lines: String) {
        let _ = (self.options.messages)().write_all(lines.as_bytes());
    }

    fn collecting(&self, refusals: &Refusals, work: impl FnOnce() -> u8) -> (u8, Report) {
        let status = work();

        let report = refusals.take();
        if self.options.explain && !report.is_empty() {
            self.tell(format!("firn: the policy refused:\n{report}"));
        }
        if let Some(error) = refusals.audit_error() {
            self.tell(format!("firn: warning: the audit is incomplete: {error}\n"));
        }
        (status, report)
    }

    fn perform(
        &self,
        job: &Job,
        mut ends: JobStreams,
        control: &Control,
    ) -> Result<(u8, Report), EngineError> {
        let ceiling = match &job.grant {
            Some(grant) => self.narrowed(grant, &mut ends.stderr)?,
            None => self.ceiling.clone(),
        };
        let refusals = self.collector()?;
        let is_watched = job.explain || self.options.reports();
        let watcher = is_watched.then(|| refusals.clone() as Arc<dyn Watcher>);
        let launcher = self.launcher.for_job(ceiling, watcher);
        let stack = &launcher.ceiling().stack;
        let (status, report) = match &job.work {
            Work::Program { name, args } => self.collecting(&refusals, || {
                let args: Vec<_> = args.iter().map(Into::into).collect();
                let command = launcher.command(&std::ffi::OsString::from(name), &args);
                work::program(command, stack, &self.residents, ends, control)
            }),
            Work::Shell(line) => self.collecting(&refusals, || {
                let command = work::system_shell(&launcher, line, &self.scratch.0);
                work::program(command, stack, &self.residents, ends, control)
            }),
            Work::Script { sources, args } => {
                let script = sources.unpack().map_err(EngineError::failed)?;
                let mut session = Session::new(launcher.shell(args.clone()));
                self.collecting(&refusals, move || {
                    work::script(&mut session, &script, ends, control, |_| None)
                })
            }
            Work::Session(code) => {
                self.continue_session(launcher.ceiling(), code, ends, control)?
            }
        };
        Ok((
            status,
            if job.explain {
                report
            } else {
                Report::default()
            },
        ))
    }

    fn continue_session(
        &self,
        ceiling: &Ceiling,
        code: &str,
        ends: JobStreams,
        control: &Control,
    ) -> Result<(u8, Report), EngineError> {
        let mut session = lock(&self.session);
        if control.is_killed() {
            return Err(EngineError::failed("it was stopped before its turn came"));
        }
        let (session, refusals) = match &mut *session {
            Some(session) => session,
            absent => absent.insert(self.new_session()?),
        };
        session.set_stack(ceiling.stack.clone());
        let script = Script::text("code", code);
        let shown = |value: firn_shell::Answer| (!value.is_empty()).then(|| value.to_string());
        Ok(self.collecting(refusals, || {
            work::script(session, &script, ends, control, shown)
        }))
    }

    fn new_session(&self) -> io::Result<(Session, Arc<Refusals>)> {
        let refusals = self.collector()?;
        let launcher = self
            .launcher
            .for_job(self.ceiling.clone(), Some(refusals.clone()));
        let mut config = launcher.shell(Vec::new());
        config.residents = self.residents.clone();
        config
            .env
            .push(("TMPDIR".into(), self.scratch.0.clone().into()));
        Ok((Session::new(config), refusals))
    }
}

impl Executor for Local {
    fn show(&self) -> Result<Description, EngineError> {
        Ok((self.options.describe)(&self.ceiling))
    }

    fn why(&self, request: &str) -> Result<Judgment, EngineError> {
        let question = Question::parse(request).map_err(EngineError::Failed)?;
        let ceiling = Ceiling::clone(&self.ceiling);
        #[cfg(target_os = "linux")]
        let ceiling = ceiling.for_questions().map_err(EngineError::failed)?;
        Ok(ceiling.why(question).map_err(EngineError::failed)?.into())
    }

    fn run(
        &self,
        job: &Job,
        streams: Streams<'_>,
        control: &Control,
    ) -> Result<Outcome, EngineError> {
        self.orphans.reap();
        let Streams { stdin, output } = streams;
        let (status, report) = pumped(output, |stdout, stderr| {
            self.perform(
                job,
                JobStreams {
                    stdin,
                    stdout,
                    stderr,
                },
                control,
            )
        })??;
        let refusals = report.to_string();
        Ok(Outcome { status, refusals })
    }
}

/// The directory that all jobs share as their `TMPDIR`.
struct Scratch(PathBuf);

impl Scratch {
    fn new() -> Result<Self, EngineError> {
        let private = Permissions::from_mode(0o700);
        let made = tempfile::Builder::new()
            .prefix("firn-")
            .permissions(private)
            .tempdir_in(temp_dir());
        made.map(|directory| Self(directory.keep())).map_err(|error| {
            let parent = escaped(temp_dir());
            EngineError::Failed(format!("cannot make a scratch directory in {parent}: {error}; set TMPDIR to a directory that you may write"))
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove_scratch(&self.0);
    }
}
