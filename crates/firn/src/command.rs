//! The builder that describes one command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::{fmt, io};

use firn_grant::internal::messages::escaped;
use firn_host::watch::{Refusals, Watcher};
use firn_host::{Launcher, Outset, new_run_id};
use firn_sandbox::internal::{Ending, is_inside_a_run};

use crate::child::Aftermath;
use crate::error::Cause;
use crate::hearing::{Hearing, Listener};
use crate::run::Run;
use crate::stdio::Direction;
use crate::{Child, Error, ErrorKind, Output, Policy, Refusal, Stdio};

/// A program to run under a [`Policy`], in the manner of [`std::process::Command`].
///
/// It starts in the policy's directory, with those of this process's variables that the policy
/// passes. A sealed value in an argument or a variable is replaced by its stand-in.
pub struct Command {
    policy: Policy,
    program: OsString,
    args: Vec<OsString>,
    inherits_environment: bool,
    changed_variables: BTreeMap<OsString, Option<OsString>>,
    directory: Option<PathBuf>,
    streams: [Option<Stdio>; 3],
    listener: Option<Listener>,
}

impl Command {
    /// The same as [`Policy::command`]. A bare name is looked for in `PATH`, and a relative path
    /// starts from the command's directory.
    pub fn new(policy: &Policy, program: impl AsRef<OsStr>) -> Self {
        Self {
            policy: policy.clone(),
            program: program.as_ref().into(),
            args: Vec::new(),
            inherits_environment: true,
            changed_variables: BTreeMap::new(),
            directory: None,
            streams: [None, None, None],
            listener: None,
        }
    }

    /// Adds an argument.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.args.push(arg.as_ref().into());
        self
    }

    /// Adds arguments.
    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        args.into_iter().fold(self, Self::arg)
    }

    /// Sets a variable, even one that the policy would not pass on. Those that steer the
    /// loader, such as `LD_PRELOAD`, are still left out. The sandbox's own values replace yours for
    /// `TMPDIR`, and for the variables that point tools at its proxy and its certificates.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.change(name.as_ref(), Some(value.as_ref()))
    }

    /// Sets variables.
    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        (variables.into_iter()).fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Removes a variable.
    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.change(name.as_ref(), None)
    }

    /// Passes none of this process's variables. The command still gets its stand-ins, and the
    /// variables that point tools at the sandbox's proxy, scratch and caches.
    pub fn env_clear(&mut self) -> &mut Self {
        self.inherits_environment = false;
        self.changed_variables.clear();
        self
    }

    /// Sets where the command starts. A relative path starts from the policy's directory. This
    /// changes nothing that the policy permits.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.directory = Some(self.policy.0.ceiling.ctx.cwd().join(directory));
        self
    }

    /// Sets standard input.
    pub fn stdin(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.streams[0] = Some(stream.into());
        self
    }

    /// Sets standard output.
    pub fn stdout(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.streams[1] = Some(stream.into());
        self
    }

    /// Sets standard error.
    pub fn stderr(&mut self, stream: impl Into<Stdio>) -> &mut Self {
        self.streams[2] = Some(stream.into());
        self
    }

    /// Has `listener` hear what the command and its descendants are refused, as that happens. It
    /// hears of a refusal once, and has heard of all by the time that waiting ends.
    ///
    /// It is called on threads of firn's, and the command may wait for it to return. So send each
    /// refusal to a channel if you have much to do, and never wait for the command in it. On
    /// macOS it hears only of the proxy's refusals, and of a program that may not start.
    pub fn on_refusal(&mut self, listener: impl Fn(Refusal) + Send + Sync + 'static) -> &mut Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Starts the command, and returns once it is running. Streams that were not set are inherited.
    pub fn spawn(&mut self) -> Result<Child, Error> {
        Ok(self.start([Stdio::inherit(), Stdio::inherit(), Stdio::inherit()])?)
    }

    /// Runs the command to its end. Streams that were not set are inherited.
    pub fn status(&mut self) -> Result<ExitStatus, Error> {
        self.spawn()?.wait()
    }

    /// Runs the command to its end, and collects what it writes. Unless they were set, its input is
    /// empty and both its outputs are captured.
    pub fn output(&mut self) -> Result<Output, Error> {
        (self.start([Stdio::null(), Stdio::piped(), Stdio::piped()])?).wait_with_output()
    }

    fn change(&mut self, name: &OsStr, value: Option<&OsStr>) -> &mut Self {
        (self.changed_variables).insert(name.into(), value.map(Into::into));
        self
    }

    fn start(&self, usual_streams: [Stdio; 3]) -> Result<Child, Cause> {
        let open = |number: usize, direction| {
            let stream = self.streams[number].as_ref();
            let ends = stream.unwrap_or(&usual_streams[number]).open(direction);
            ends.map_err(|error: io::Error| {
                let advice = "close some files, or raise the limit on them";
                ErrorKind::Launch.because(format_args!("cannot open a stream: {error}; {advice}"))
            })
        };
        let input = open(0, Direction::Input)?;
        let (output, errors) = (open(1, Direction::Output)?, open(2, Direction::Output)?);

        let (launcher, aftermath) = self.begin_run()?;
        let launch = || {
            let mut command = self.ready(&launcher)?;
            self.place(&mut command);
            input.programs.map(|stream| command.stdin(stream));
            output.programs.map(|stream| command.stdout(stream));
            errors.programs.map(|stream| command.stderr(stream));
            Ok(command.spawn()?)
        };
        let mut child = Child::launch(launch, aftermath)?;
        child.stdin = input.callers.map(Into::into);
        child.stdout = output.callers.map(Into::into);
        child.stderr = errors.callers.map(Into::into);
        Ok(child)
    }

    fn begin_run(&self) -> Result<(Launcher, Aftermath), Cause> {
        let shared = self.policy.launcher()?;
        let hearing = Arc::new(Hearing::new(self.listener.clone()));
        let for_record = Arc::clone(&hearing);
        let complain = move |path: &Path, why: &str| for_record.tell_of_unrecorded(path, why);
        let words = [std::slice::from_ref(&self.program), &self.args].concat();
        let mut run = Run::begin(&self.policy, &new_run_id(), &words, complain)?;
        // This lets a firn inside reach us. The run is not listed, as stopping it would stop the caller.
        run.ceiling.live = (!is_inside_a_run()).then(Arc::default);
        let aftermath = Aftermath {
            live: run.ceiling.live.clone(),
            recording: run.recording,
            hearing: Arc::clone(&hearing),
        };
        let watcher = self.listener.is_some().then(|| -> Arc<dyn Watcher> {
            Arc::new(Refusals::telling(move |it| hearing.tell(Refusal::of(it))))
        });
        Ok((shared.for_job(Arc::new(run.ceiling), watcher), aftermath))
    }

    fn directory(&self) -> &Path {
        (self.directory.as_deref()).unwrap_or(self.policy.0.ceiling.ctx.cwd())
    }

    /// Admits the program, and gives it its arguments and variables.
    fn ready(&self, launcher: &Launcher) -> Result<firn_sandbox::Command, Cause> {
        let ceiling = launcher.ceiling();
        let own_path = self.changed_variables.get(OsStr::new("PATH"));
        let outset = Outset {
            directory: self.directory(),
            search_path: (own_path.and_then(Option::as_deref)).or(ceiling.ctx.var("PATH")),
            inherits_environment: self.inherits_environment,
        };
        let mut command = launcher.command_from(&outset, &self.program, &self.args)?;
        let changes = self.changed_variables.iter();
        let set = changes.filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        let mut set = BTreeMap::from_iter(set);
        ceiling.stack.hide_values(0, &mut set);
        for (name, asked) in &self.changed_variables {
            if ceiling.stack.without_values(name) != *name {
                return Err(ErrorKind::Secret.because(
                    "cannot use a variable whose name holds a sealed value; give the name first, and then the value",
                ));
            }
            match (set.get(name), asked) {
                (Some(value), _) => command.env(name, value),
                (None, None) => command.env_remove(name),
                (None, Some(_)) => return Err(ErrorKind::Secret.because(format_args!(
                    "cannot set {} for one command, as the policy seals it; give that value to `PolicyBuilder::sealed_value`",
                    escaped(name)
                ))),
            };
        }
        Ok(command)
    }

    /// This process may be elsewhere, and a shell would be refused a look at where that is.
    fn place(&self, command: &mut firn_sandbox::Command) {
        command.current_dir(self.directory());
        let rules = self.policy.0.ceiling.stack.variables();
        let is_inherited = |name: &str| {
            let is_changed = self.changed_variables.contains_key(OsStr::new(name));
            self.inherits_environment && !is_changed && rules.passes(name.as_ref())
        };
        if is_inherited("PWD") {
            // Programs trust it to have no `..` in it.
            let real = self.directory().canonicalize();
            command.env("PWD", real.as_deref().unwrap_or(self.directory()));
        }
        if is_inherited("OLDPWD") {
            command.env_remove("OLDPWD");
        }
    }
}

/// Runs a command as if this process were it, with this process's streams and directory.
/// `launcher` is that of a run under the command's policy.
#[doc(hidden)]
pub fn run_in_foreground(command: &Command, launcher: &Launcher) -> Result<Ending, Cause> {
    let launcher = launcher.clone().offering_pipes(&command.args);
    Ok(command.ready(&launcher)?.run_in_foreground()?)
}

/// The variables and the sealed values are left out.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stack = &self.policy.0.ceiling.stack;
        let words = [&self.program].into_iter().chain(&self.args);
        let words = Vec::from_iter(words.map(|it| stack.without_values(it)));
        f.debug_tuple("Command").field(&words).finish()
    }
}
