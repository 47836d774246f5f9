//! Starting programs and shells under a ceiling.

use std::ffi::{OsStr, OsString};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_credentials::{Holder, StackLender};
use firn_grant::internal::authoring::find_program;
use firn_grant::internal::enforcer::{Network, missing_interpreter};
use firn_grant::{AdmitError, GrantStack, Refusal, Request};
use firn_proxy::{Egress, Listener, NetError, NetRefusal, Proxy};
use firn_sandbox::internal::decisions::CAN_OBSERVE;
use firn_sandbox::internal::{Gateway, NamedPipes};
use firn_sandbox::{Command, Enforcer};
use firn_shell::{Config, TrailHook};

use crate::live::LaunchAttendant;
use crate::runs::RUN_VARIABLE;
use crate::watch::Watcher;
use crate::{Ceiling, Denial, builtin};

/// What every launch of one invocation shares. It is cheap to clone.
#[derive(Clone)]
pub struct Launcher {
    ceiling: Arc<Ceiling>,
    enforcer: Option<Enforcer>,
    proxy: Arc<Proxy>,
    holder: Arc<Holder>,
    /// Set if programs are to show which hosts they reach on an open network.
    announces_proxy: bool,
    variables: Arc<[(String, String)]>,
    pipes: NamedPipes,
    watcher: Option<Arc<dyn Watcher>>,
    /// Whether the watcher is to go without the decisions on programs.
    is_blind: bool,
}

/// Where a program is looked for, and what it starts with.
pub struct Outset<'a> {
    pub directory: &'a Path,
    pub search_path: Option<&'a OsStr>,
    /// If not, it has only the variables that firn sets.
    pub inherits_environment: bool,
}

impl Launcher {
    /// `notify` hears of each destination and each use of a secret that is refused.
    pub fn new(
        ceiling: Arc<Ceiling>,
        enforcer: Option<Enforcer>,
        watcher: Option<Arc<dyn Watcher>>,
        notify: impl Fn(&NetRefusal) + Send + Sync + 'static,
    ) -> Result<Self, NetError> {
        let live = ceiling.live.clone();
        let approver = live.as_ref().and_then(|live| live.approver());
        let on_refusal = move |refusal: &NetRefusal| {
            if let Some(live) = &live {
                live.log_denial(refusal.request(), Denial::Proxy(refusal.clone()));
            }
            notify(refusal);
        };
        let proxy = Arc::new(Proxy::new(ceiling.pins.clone(), on_refusal).asking(approver));
        if ceiling.stack.network() == Network::Managed {
            Egress::new(&proxy, &ceiling.stack).check()?;
        }
        let holder = Holder::new(
            ceiling.ctx.clone(),
            ceiling.stack.clone(),
            Arc::clone(&proxy),
        );
        Ok(Self {
            holder,
            announces_proxy: false,
            ceiling,
            enforcer,
            proxy,
            variables: Arc::default(),
            pipes: NamedPipes::default(),
            watcher,
            is_blind: false,
        })
    }

    /// The same proxy and enforcer, for a narrower ceiling and another watcher.
    pub fn for_job(&self, ceiling: Arc<Ceiling>, watcher: Option<Arc<dyn Watcher>>) -> Self {
        Self {
            ceiling,
            watcher,
            ..self.clone()
        }
    }

    /// Offers programs the pipes that this process's variables name, or these words of its user's.
    #[must_use]
    pub fn offering_pipes(mut self, words: &[OsString]) -> Self {
        self.pipes = NamedPipes::named_by(words, std::env::vars_os());
        self
    }

    /// Where programs cannot be observed, they then run all the same.
    #[must_use]
    pub fn observing_if_able(mut self) -> Self {
        self.is_blind = !CAN_OBSERVE;
        self
    }

    /// Points programs at the proxy although the network is open, so that the names that they
    /// reach are seen. It is served at this address until the last part is dropped.
    pub(crate) fn offer_proxy(&mut self) -> Option<(SocketAddr, impl Send + use<>)> {
        let stack = &self.ceiling.stack;
        self.announces_proxy = true;
        let egress = (stack.network() == Network::Open).then(|| self.egress(stack));
        // One with secrets serves its sandbox alone, and starts with it.
        let egress = egress.filter(|it| it.diverted().is_none())?;
        let (address, serving) = egress.offer().ok()?;
        self.variables = egress.environment(address).into();
        Some((address, serving))
    }

    pub fn ceiling(&self) -> &Ceiling {
        &self.ceiling
    }

    /// Admits a program, and readies its launch in the ceiling's working directory.
    pub fn command(&self, program: &OsStr, args: &[OsString]) -> Result<Command, AdmitError> {
        let outset = Outset {
            directory: self.ceiling.ctx.cwd(),
            search_path: self.ceiling.ctx.var("PATH"),
            inherits_environment: true,
        };
        self.command_from(&outset, program, args)
    }

    /// The same, from any outset. It is for the caller to set the command's directory.
    pub fn command_from(
        &self,
        outset: &Outset<'_>,
        program: &OsStr,
        args: &[OsString],
    ) -> Result<Command, AdmitError> {
        let (stack, cwd, path) = (&self.ceiling.stack, outset.directory, outset.search_path);
        let program = &stack.without_values(program);
        // The stack does not tell whether a hidden path exists, but our callers may ask that.
        let admitted = stack.admit(program, cwd, path).map_err(|error| {
            let found = find_program(program, cwd, path);
            found.map_or_else(|plainer| plainer, |path| plainest(error, path, stack))
        });
        if let Err(AdmitError::Refused(refusal)) = &admitted {
            self.guarded(refusal);
        }
        let mut command = Command::new(admitted?);
        if !outset.inherits_environment {
            let stand_ins = self.ceiling.passed_among(Default::default());
            command.env_clear().envs(stand_ins);
        } else if !stack.seals().is_empty() {
            command.envs(self.ceiling.passed_variables());
        }
        command.args(args.iter().map(|arg| stack.without_values(arg)));
        command.envs(self.variables.iter().cloned());
        if let Some(own) = self.ceiling.own_place() {
            own.furnish();
            command.envs(own.variables());
        }
        self.prepare(&mut command, stack, None);
        Ok(command)
    }

    /// A shell whose programs are launched in the same way.
    pub fn shell(&self, args: Vec<String>) -> Config {
        let Ceiling { stack, ctx, .. } = &*self.ceiling;
        let mut config = Config::new(stack.clone(), ctx.cwd().to_owned());
        config.env = self.ceiling.passed_variables().collect();
        config.args = args;
        config.library = builtin::source;
        let launcher = self.clone();
        config.prepare = Some(Arc::new(move |command, stack, trail| {
            let to_trail = |trail: TrailHook| -> Listener {
                Arc::new(move |verdict| {
                    if let Err(refusal) = verdict {
                        trail(refusal.request(), refusal);
                    }
                })
            };
            launcher.prepare(command, stack, trail.map(to_trail));
        }));
        let launcher = self.clone();
        config.on_refusal = Some(Arc::new(move |refusal| launcher.guarded(refusal)));
        config
    }

    /// firn itself was refused something.
    fn guarded(&self, refusal: &Refusal) {
        self.watcher.iter().for_each(|it| it.guarded(refusal));
        if let Some(live) = &self.ceiling.live {
            live.log_denial(refusal.request(), Denial::Grant(refusal.clone()));
        }
    }

    /// `stack` is the ceiling's, with any layers that a script or an inner firn has added.
    pub(crate) fn prepare(
        &self,
        command: &mut Command,
        stack: &GrantStack,
        listener: Option<Listener>,
    ) {
        command.offer(&self.pipes);
        if let Some(enforcer) = self.enforcer {
            command.enforcer(enforcer);
        }
        let credentials = stack.credentials();
        if stack.network() == Network::Managed || !credentials.is_empty() {
            let egress = self.egress(stack).heard_by(listener);
            if !credentials.is_empty() {
                let lender = StackLender::new(&self.holder, stack, credentials, egress.reporter());
                command.lender(Arc::new(lender));
            }
            command.gateway(Arc::new(egress));
        }
        let watcher = self.watcher.clone().filter(|_| !self.is_blind);
        if let Some(observer) = watcher.and_then(|it| it.observer(stack)) {
            command.observe(observer);
        }
        if let Some(witness) = stack.witness() {
            command.record(Arc::clone(witness));
        }
        if command.needs_sandbox() {
            command.env(RUN_VARIABLE, &*self.ceiling.run_id);
            if let Some(live) = self.ceiling.live.clone() {
                // A plain run does not need the user's other commands to find it.
                let _ = live.register();
                let launcher = self.clone();
                command.attend(Arc::new(LaunchAttendant { launcher, live }));
            }
        }
    }

    fn egress(&self, stack: &GrantStack) -> Egress {
        let listener =
            |it: Arc<dyn Watcher>| -> Listener { Arc::new(move |verdict| it.proxied(verdict)) };
        let egress = Egress::new(&self.proxy, stack).announced(self.announces_proxy);
        egress.heard_by(self.watcher.clone().map(listener))
    }
}

/// No allowance would help a script whose interpreter does not exist.
fn plainest(error: AdmitError, path: PathBuf, stack: &GrantStack) -> AdmitError {
    let may_look = matches!(&error, AdmitError::Refused(refusal) if !refusal.is_exclusion())
        && stack.judge(Request::Read(path.clone())).is_ok();
    match may_look.then(|| missing_interpreter(&path)).flatten() {
        Some(reason) => AdmitError::NotRunnable { path, reason },
        None => error,
    }
}
