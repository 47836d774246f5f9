//! Starting programs and shells under a ceiling.

use std::ffi::{OsStr, OsString};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::internal::authoring::find_program;
use firn_grant::internal::enforcer::{Network, missing_interpreter};
use firn_grant::internal::network::Destination;
use firn_grant::{AdmitError, GrantStack, Request};
use firn_proxy::{Egress, NetError, NetRefusal, Proxy};
use firn_sandbox::internal::Gateway;
use firn_sandbox::{Command, Enforcer};
use firn_shell::Config;

use crate::watch::Watcher;
use crate::{Ceiling, builtin};

/// What every launch of one invocation shares. It is cheap to clone.
#[derive(Clone)]
pub struct Launcher {
    ceiling: Arc<Ceiling>,
    enforcer: Option<Enforcer>,
    proxy: Arc<Proxy>,
    variables: Arc<[(String, String)]>,
    watcher: Option<Arc<dyn Watcher>>,
}

impl Launcher {
    /// `notify` hears of each destination that the Managed network's proxy refuses.
    pub fn new(
        ceiling: Arc<Ceiling>,
        enforcer: Option<Enforcer>,
        watcher: Option<Arc<dyn Watcher>>,
        notify: impl Fn(&NetRefusal) + Send + Sync + 'static,
    ) -> Result<Self, NetError> {
        let told = watcher.clone();
        let witness = move |verdict: Result<&Destination, &NetRefusal>| {
            if let Some(watcher) = &told {
                watcher.proxied(verdict);
            }
            verdict.map(drop).unwrap_or_else(&notify);
        };
        let proxy = Arc::new(Proxy::new(ceiling.pins.clone(), witness));
        if ceiling.stack.network() == Network::Managed {
            Egress::new(&proxy, &ceiling.stack).check()?;
        }
        Ok(Self {
            ceiling,
            enforcer,
            proxy,
            variables: Arc::default(),
            watcher,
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

    /// Points programs at the proxy although the network is open, so that the names that they
    /// reach are seen. It is served at this address until the last part is dropped.
    pub(crate) fn offer_proxy(&mut self) -> Option<(SocketAddr, impl Send + use<>)> {
        let stack = &self.ceiling.stack;
        let egress = (stack.network() == Network::Open).then(|| Egress::new(&self.proxy, stack))?;
        let (address, serving) = egress.offer().ok()?;
        self.variables = egress.environment(address).into();
        Some((address, serving))
    }

    pub fn ceiling(&self) -> &Ceiling {
        &self.ceiling
    }

    /// Admits a program, and readies its launch in the ceiling's working directory.
    pub fn command(&self, program: &OsStr, args: &[OsString]) -> Result<Command, AdmitError> {
        let Ceiling { stack, ctx, .. } = &*self.ceiling;
        let (cwd, path) = (ctx.cwd(), ctx.var("PATH"));
        // The stack does not tell whether a hidden path exists, but our callers may ask that.
        let admitted = stack.admit(program, cwd, path).map_err(|error| {
            let found = find_program(program, cwd, path);
            found.map_or_else(|plainer| plainer, |path| plainest(error, path, stack))
        });
        if let (Err(AdmitError::Refused(refusal)), Some(watcher)) = (&admitted, &self.watcher) {
            watcher.guarded(refusal);
        }
        let mut command = Command::new(admitted?);
        command.args(args).envs(self.variables.iter().cloned());

        self.prepare(&mut command, stack);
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
        config.prepare = Some(Arc::new(move |command, stack| {
            launcher.prepare(command, stack);
        }));
        if let Some(watcher) = self.watcher.clone() {
            config.on_refusal = Some(Arc::new(move |refusal| watcher.guarded(refusal)));
        }
        config
    }

    /// `stack` is the ceiling's, with any grants that a script has added.
    fn prepare(&self, command: &mut Command, stack: &GrantStack) {
        if let Some(enforcer) = self.enforcer {
            command.enforcer(enforcer);
        }
        if stack.network() == Network::Managed {
            command.gateway(Arc::new(Egress::new(&self.proxy, stack)));
        }
        if let Some(observer) = self.watcher.clone().and_then(|w| w.observer(stack)) {
            command.observe(observer);
        }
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
