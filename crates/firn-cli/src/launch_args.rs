//! The flags of everything that launches programs, and the set-up that they describe.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use firn::internal::{Cause, Extras, Run, builder_for, ceiling_of, freeze};
use firn::{Enforcer, Policy};
use firn_engine::Options;
use firn_grant::internal::messages::escaped;
use firn_host::watch::{Refusals, Report, Watcher, Withheld};
use firn_host::{Ceiling, Launcher, PolicyRequest, Remark, run_id};
use firn_proxy::Notices;

use crate::help::heading;
use crate::record_args::RecordArgs;
use crate::status::{Failure, SUCCESS};
use crate::{output, steering};

#[derive(clap::Args, Debug)]
#[command(next_help_heading = heading::SANDBOX)]
pub(crate) struct LaunchArgs {
    /// When the run ends, list what was refused and how to permit it
    #[arg(long)]
    pub(crate) explain: bool,
    /// Append each refusal to FILE, as a line of JSON
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// Let programs ask for more access, which you can give with `firn allow` or `firn watch`
    #[arg(long)]
    pub(crate) ask: bool,
    /// Choose how Linux enforces the sandbox; the default is the first that works
    #[arg(long, value_parser = enforcer())]
    pub(crate) enforcer: Option<Enforcer>,
    #[command(flatten)]
    pub(crate) recording: RecordArgs,
}

fn enforcer() -> impl TypedValueParser<Value = Enforcer> {
    PossibleValuesParser::new(["envelope", "supervised"]).map(|name| match &*name {
        "envelope" => Enforcer::Envelope,
        _ => Enforcer::Supervised,
    })
}

pub(crate) fn enforcer_name(enforcer: Enforcer) -> String {
    format!("{enforcer:?}").to_lowercase()
}

pub(crate) fn warn_of(remarks: &[Remark]) {
    let news = remarks.iter().filter(|remark| !remark.routine);
    news.for_each(|remark| output::warn(&remark.text));
}

/// Makes this process a run under `policy`. `command` is what its user knows it by.
pub(crate) fn begin_run(policy: &Policy, command: &[OsString]) -> Result<Arc<Ceiling>, Failure> {
    #[cfg(target_os = "linux")]
    let complain = crate::records::recording::complainer();
    #[cfg(not(target_os = "linux"))]
    let complain = |_: &Path, _: &str| ();
    let mut run = Run::begin(policy, run_id(), command, complain)?;
    #[cfg(target_os = "linux")]
    crate::records::recording::keep(run.recording);
    if run.command != command {
        output::warn(
            "a sealed value is among the arguments, where your other processes can see it; let the program read its variable instead, as in sh -c 'tool \"$NAME\"'",
        );
        // One that was forked early has a copy of them.
        #[cfg(target_os = "linux")]
        firn_sandbox::internal::await_keepers();
    }
    steering::begin(&mut run.ceiling, &run.command)?;
    Ok(Arc::new(run.ceiling))
}

impl LaunchArgs {
    /// The launcher, and the collector of refusals if a flag asks for them.
    pub(crate) fn start(
        &self,
        request: &PolicyRequest,
        command: &[OsString],
    ) -> Result<(Launcher, Option<Arc<Refusals>>), Failure> {
        self.start_under(&self.policy(request, None)?, command)
    }

    pub(crate) fn start_under(
        &self,
        policy: &Policy,
        command: &[OsString],
    ) -> Result<(Launcher, Option<Arc<Refusals>>), Failure> {
        let ceiling = begin_run(policy, command)?;
        let is_watched = self.explain || self.audit.is_some();
        let refusals = is_watched.then(|| self.refusals()).transpose()?;
        let watcher = refusals.clone().map(|refusals| refusals as _);
        Ok((self.launcher(ceiling, watcher)?, refusals))
    }

    /// `output` is one more file that the program must not change.
    pub(crate) fn policy(
        &self,
        request: &PolicyRequest,
        output: Option<PathBuf>,
    ) -> Result<Policy, Failure> {
        let mut builder = builder_for(request.clone());
        self.recording.ask_of(&mut builder);
        let extras = Extras {
            audit: self.protected_audit()?,
            protected: output,
            takes_approvals: self.ask,
        };
        let policy = freeze(&builder, extras).inspect_err(|cause| {
            if let Cause::Seal(_, remarks) = cause {
                warn_of(remarks);
            }
        })?;
        warn_of(&ceiling_of(&policy).remarks);
        Ok(policy)
    }

    pub(crate) fn refuse_for_engine(&self) -> Result<(), Failure> {
        if self.ask {
            let advice = "on its machine, use `firn run --ask` or `firn mcp --ask`";
            return Err(format!(
                "--ask cannot be used here, as an engine takes no approvals; {advice}"
            )
            .into());
        }
        self.recording.refuse_for_engine()
    }

    pub(crate) fn protected_audit(&self) -> io::Result<Option<PathBuf>> {
        let audit = self.audit.as_deref().filter(|file| !is_stream(file));
        audit.map(path::absolute).transpose()
    }

    fn audit_file(&self) -> Result<Option<File>, Failure> {
        let open = |path| open_audit(path).map_err(|e| format!("--audit {}: {e}", escaped(path)));
        Ok(self.audit.as_deref().map(open).transpose()?)
    }

    pub(crate) fn refusals(&self) -> Result<Arc<Refusals>, Failure> {
        let audited = self.audit_file()?.map(Refusals::audited);
        Ok(Arc::new(audited.unwrap_or_default()))
    }

    /// The same flags, for a process that serves many jobs.
    pub(crate) fn options(&self) -> Result<Options, Failure> {
        Ok(Options {
            enforcer: self.enforcer,
            explain: self.explain,
            audit: self.audit_file()?,
            describe: crate::description::describe,
            messages: || Box::new(steering::Messages),
        })
    }

    /// One that was given, and that only the machine which runs the program can obey.
    pub(crate) fn local_flag(&self) -> Option<&'static str> {
        let audit = self.audit.as_ref().map(|_| "--audit");
        audit.or(self.enforcer.map(|_| "--enforcer"))
    }

    pub(crate) fn launcher(
        &self,
        ceiling: Arc<Ceiling>,
        watcher: Option<Arc<dyn Watcher>>,
    ) -> Result<Launcher, Failure> {
        let notices = (!self.explain).then(|| Notices::new(steering::Messages));
        let launcher = Launcher::new(ceiling, self.enforcer, watcher, move |refusal| {
            notices.iter().for_each(|notices| notices.tell(refusal));
        });
        Ok(launcher?)
    }

    /// [`Self::conclude`], and what programs started without. `words` are the user's own for them.
    pub(crate) fn conclude_all(
        &self,
        refusals: &Refusals,
        launcher: &Launcher,
        words: &[OsString],
        status: u8,
    ) -> Report {
        let report = self.conclude(refusals);
        let list = || Withheld::under(launcher.ceiling(), words, status != SUCCESS, &report);
        if let Some(withheld) = self.explain.then(list).filter(|it| !it.is_empty()) {
            output::error(format_args!("programs did not get:\n{withheld}"));
        }
        report
    }

    /// Says what the flags asked to be told when the program ends.
    pub(crate) fn conclude(&self, refusals: &Refusals) -> Report {
        let report = refusals.take();
        if self.explain && !report.is_empty() {
            output::error(format_args!("the policy refused:\n{report}"));
        }
        let killed = refusals.take_killed();
        if self.explain && !killed.is_empty() {
            output::error(format_args!("the sandbox killed:\n{killed}"));
        }
        if let Some(error) = refusals.audit_error() {
            output::warn(format_args!("the audit is incomplete: {error}"));
        }
        report
    }
}

/// Such as `/dev/stderr`, which is the program's to write as well.
pub(crate) fn is_stream(path: &Path) -> bool {
    path == "-" || (path.starts_with("/dev") && !path.starts_with("/dev/shm"))
}

/// Opening a redirected standard stream again would give two writers that overwrite each other.
pub(crate) fn open_stream(path: &Path) -> io::Result<File> {
    match path.to_str() {
        Some("-" | "/dev/stdout") => Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
        Some("/dev/stderr") => Ok(io::stderr().as_fd().try_clone_to_owned()?.into()),
        _ => File::options().append(true).open(path),
    }
}

/// Appends, so that no earlier record is lost.
fn open_audit(path: &Path) -> io::Result<File> {
    if is_stream(path) {
        return open_stream(path);
    }
    // An earlier confined run may have left a link here, to a file that it could not write itself.
    if path.is_symlink() {
        return Err(io::Error::other(
            "it is a symbolic link; name the file itself",
        ));
    }
    File::options().create(true).append(true).open(path)
}
