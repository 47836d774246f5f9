//! The builder that describes one launch.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;

use firn_grant::Admitted;
use firn_grant::internal::enforcer::Network;
use firn_grant::internal::recording::Witness;
use firn_process::Group;

use crate::attendant::Attendant;
use crate::budget::Budget;
use crate::decision::Observer;
use crate::error::Cause;
use crate::gateway::Gateway;
use crate::launch_spec::LaunchSpec;
use crate::lender::Lender;
use crate::named_pipes::NamedPipes;
use crate::running::restricts_running;
use crate::{Child, Enforcer, LaunchError, os, plain};

/// A program to run under the grant that admitted it.
///
/// Like [`std::process::Command`], it inherits the environment, the working directory and the
/// three standard streams unless told otherwise. The grant decides which variables are inherited,
/// and those that are set here always pass. It is safe to use from any thread.
pub struct Command {
    pub(crate) spec: LaunchSpec,
    residents: Option<os::Residents>,
}

impl Command {
    /// Starts describing a launch of the admitted program.
    pub fn new(admitted: Admitted) -> Self {
        Self {
            spec: LaunchSpec::new(admitted),
            residents: None,
        }
    }

    /// Adds an argument.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.spec
            .args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets a variable.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.spec
            .changed_variables
            .insert(name.as_ref().into(), Some(value.as_ref().into()));
        self
    }

    /// Sets variables.
    pub fn envs(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        for (name, value) in variables {
            self.env(name, value);
        }
        self
    }

    /// Removes a variable.
    pub fn env_remove(&mut self, name: impl AsRef<OsStr>) -> &mut Self {
        self.spec
            .changed_variables
            .insert(name.as_ref().into(), None);
        self
    }

    /// Starts from an empty environment.
    pub fn env_clear(&mut self) -> &mut Self {
        self.spec.inherits_environment = false;
        self.spec.changed_variables.clear();
        self
    }

    /// Sets the working directory.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.spec.directory = Some(directory.as_ref().into());
        self
    }

    /// Sets standard input for the next launch.
    pub fn stdin(&mut self, stream: impl Into<OwnedFd>) -> &mut Self {
        self.spec.streams[0] = Some(stream.into());
        self
    }

    /// Sets standard output for the next launch.
    pub fn stdout(&mut self, stream: impl Into<OwnedFd>) -> &mut Self {
        self.spec.streams[1] = Some(stream.into());
        self
    }

    /// Sets standard error for the next launch.
    pub fn stderr(&mut self, stream: impl Into<OwnedFd>) -> &mut Self {
        self.spec.streams[2] = Some(stream.into());
        self
    }

    /// Forces one enforcer. The default is the first that works.
    pub fn enforcer(&mut self, enforcer: Enforcer) -> &mut Self {
        self.spec.enforcer = Some(enforcer);
        self
    }

    /// Starts the program, and returns once it is running.
    pub fn spawn(&mut self) -> Result<Child, LaunchError> {
        let child = if let Err(cause) = self.spec.check_words() {
            Err(cause.into())
        } else if self.needs_sandbox() {
            self.spawn_confined()
        } else {
            plain::spawn(&mut self.spec).map(Child::plain)
        };
        // A pipe's reader must see its end when the program closes it.
        self.spec.streams = [None, None, None];
        child
    }

    fn spawn_confined(&mut self) -> Result<Child, LaunchError> {
        let limits = self.spec.projection().limits();
        if !limits.is_unlimited() && self.spec.group == Group::Detached {
            return Err(Cause::DetachedUnderLimit.into());
        }
        if self.spec.witness.is_some() && self.spec.group == Group::Detached {
            return Err(Cause::DetachedWhileRecorded.into());
        }
        match self.spec.lender {
            None if self.spec.projection().lends_credentials() && !os::is_inside_a_run() => {
                return Err(Cause::NoLender.into());
            }
            Some(_) if self.spec.group == Group::Detached => {
                return Err(Cause::DetachedWithLoan.into());
            }
            _ => {}
        }
        #[cfg(target_os = "linux")]
        if os::is_inside_a_run() {
            return os::delegate(&self.spec);
        }
        match self.spec.budget.clone() {
            Some(budget) => self.spawn_within(budget),
            None if limits.is_unlimited() => {
                let process = os::spawn(&mut self.spec, self.residents.as_ref())?;
                Ok(Child::confined(process, None))
            }
            None => {
                let budget = Budget::start(limits, None, |_, _| {})?;
                let child = self.budget(&budget).spawn_within(budget);
                // The next launch starts afresh.
                self.spec.budget = None;
                child
            }
        }
    }

    fn spawn_within(&mut self, budget: Budget) -> Result<Child, LaunchError> {
        let was_passed = budget.passed().is_some();
        let residents = self.residents.as_ref().map(|_| budget.residents());
        let process = os::spawn(&mut self.spec, residents).map_err(|error| {
            budget.heed_kernel();
            budget.passed().map_or(error, |it| Cause::Passed(it).into())
        })?;
        let passed_meanwhile = budget.passed().filter(|_| !was_passed);
        let mut child = Child::confined(process, Some(budget));
        if let Some(limit) = passed_meanwhile {
            child.end_at(limit);
        }
        Ok(child)
    }

    /// Runs the program to its end.
    pub fn status(&mut self) -> Result<ExitStatus, LaunchError> {
        self.spawn()?.wait().map_err(LaunchError::lost)
    }

    /// Verbs bind firn alone, so a grant that withholds nothing else gives the kernel no work.
    #[doc(hidden)]
    pub fn needs_sandbox(&self) -> bool {
        let projection = self.spec.projection();
        projection.restricts_fs()
            || restricts_running(projection)
            || projection.network() != Network::Open
            || projection.hides_variables()
            || !projection.limits().is_unlimited()
            || self.spec.observer.is_some()
    }
}

#[doc(hidden)]
impl Command {
    pub fn group(&mut self, group: Group) -> &mut Self {
        self.spec.group = group;
        self
    }

    /// Launches from an envelope that stays alive between commands, where that is possible.
    pub fn reuse(&mut self, residents: &os::Residents) -> &mut Self {
        self.residents = Some(residents.clone());
        self
    }

    /// Lets a confined program have those of these that its arguments or its variables name.
    pub fn offer(&mut self, pipes: &NamedPipes) -> &mut Self {
        self.spec.offered_pipes = pipes.clone();
        self
    }

    /// Counts the launch against a budget that holds its grant's limits. Otherwise it gets its own.
    pub fn budget(&mut self, budget: &Budget) -> &mut Self {
        self.spec.budget = Some(budget.clone());
        self
    }

    /// Supplies the way out of a Managed network.
    pub fn gateway(&mut self, gateway: Arc<dyn Gateway>) -> &mut Self {
        self.spec.gateway = Some(gateway);
        self
    }

    /// Supplies the credentials that programs use without holding them.
    pub fn lender(&mut self, lender: Arc<dyn Lender>) -> &mut Self {
        self.spec.lender = Some(lender);
        self
    }

    /// Makes the sandbox part of a run, which a firn inside it can reach.
    pub fn attend(&mut self, attendant: Arc<dyn Attendant>) -> &mut Self {
        self.spec.attendant = Some(attendant);
        self
    }

    /// Has `witness` hear of each change in its directories. The grant must restrict files.
    pub fn record(&mut self, witness: Arc<dyn Witness>) -> &mut Self {
        self.spec.witness = Some(witness);
        self
    }

    /// Reports each decision on the program and its descendants. All of it is delivered before
    /// [`Child::wait`] returns, to every observer that was given.
    pub fn observe(&mut self, observer: Observer) -> &mut Self {
        self.spec.observer = Some(match self.spec.observer.take() {
            None => observer,
            Some(earlier) => Arc::new(move |decision| {
                earlier(decision);
                observer(decision);
            }),
        });
        self
    }
}
