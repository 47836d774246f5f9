//! The builder that describes one launch.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use firn_grant::Admitted;
use firn_grant::internal::enforcer::{Access, Network, Projection};
use firn_process::Group;

use crate::decision::Observer;
use crate::gateway::Gateway;
use crate::{Child, LaunchError, hardening, os, plain};

/// A way to hold a grant. Linux has two, and macOS one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Enforcer {
    /// Namespaces, mounts, Landlock and seccomp.
    Envelope,
    /// Landlock and a supervising process, for hosts without user namespaces.
    Supervised,
    /// The sandbox built into macOS.
    #[cfg(target_os = "macos")]
    Seatbelt,
}

/// A program to run under the grant that admitted it.
///
/// Like [`std::process::Command`], it inherits the environment, the working directory and the
/// three standard streams unless told otherwise. It is safe to use from any thread.
pub struct Command {
    pub(crate) admitted: Admitted,
    pub(crate) just_admitted: bool,
    pub(crate) arg0: OsString,
    pub(crate) args: Vec<OsString>,
    inherits_environment: bool,
    changed_variables: BTreeMap<OsString, Option<OsString>>,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) streams: [Option<OwnedFd>; 3],
    pub(crate) enforcer: Option<Enforcer>,
    pub(crate) group: Group,
    pub(crate) residents: Option<os::Residents>,
    pub(crate) gateway: Option<Arc<dyn Gateway>>,
    pub(crate) observer: Option<Observer>,
}

impl Command {
    /// Starts describing a launch of the admitted program.
    pub fn new(admitted: Admitted) -> Self {
        Self {
            arg0: OsString::from(admitted.name()),
            admitted,
            just_admitted: false,
            args: Vec::new(),
            inherits_environment: true,
            changed_variables: BTreeMap::new(),
            directory: None,
            streams: [None, None, None],
            enforcer: None,
            group: Group::Inherit,
            residents: None,
            gateway: None,
            observer: None,
        }
    }

    /// Adds an argument.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets a variable.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.changed_variables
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
        self.changed_variables.insert(name.as_ref().into(), None);
        self
    }

    /// Starts from an empty environment.
    pub fn env_clear(&mut self) -> &mut Self {
        self.inherits_environment = false;
        self.changed_variables.clear();
        self
    }

    /// Sets the working directory.
    pub fn current_dir(&mut self, directory: impl AsRef<Path>) -> &mut Self {
        self.directory = Some(directory.as_ref().into());
        self
    }

    /// Sets standard input for the next launch.
    pub fn stdin(&mut self, stream: impl Into<OwnedFd>) -> &mut Self {
        self.streams[0] = Some(stream.into());
        self
    }

    /// Sets standard output for the next launch.
    pub fn stdout(&mut self, stream: impl Into<OwnedFd>) -> &mut Self {
        self.streams[1] = Some(stream.into());
        self
    }

    /// Sets standard error for the next launch.
    pub fn stderr(&mut self, stream: impl Into<OwnedFd>) -> &mut Self {
        self.streams[2] = Some(stream.into());
        self
    }

    /// Forces one enforcer. The default is the first that works.
    pub fn enforcer(&mut self, enforcer: Enforcer) -> &mut Self {
        self.enforcer = Some(enforcer);
        self
    }

    /// Starts the program, and returns once it is running.
    pub fn spawn(&mut self) -> Result<Child, LaunchError> {
        let child = if self.needs_sandbox() {
            os::spawn(self).map(Child::confined)
        } else {
            plain::spawn(self).map(Child::plain)
        };
        // A pipe's reader must see its end when the program closes it.
        self.streams = [None, None, None];
        child
    }

    /// Runs the program to its end.
    pub fn status(&mut self) -> Result<ExitStatus, LaunchError> {
        self.spawn()?.wait().map_err(LaunchError::lost)
    }

    pub(crate) fn projection(&self) -> &Arc<Projection> {
        self.admitted.projection()
    }

    /// Verbs bind firn alone, so a grant that withholds nothing else gives the kernel no work.
    #[doc(hidden)]
    pub fn needs_sandbox(&self) -> bool {
        let projection = self.projection();
        projection.restricts_fs()
            || restricts_running(projection)
            || projection.network() != Network::Open
            || self.observer.is_some()
    }

    pub(crate) fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut variables = BTreeMap::new();
        if self.inherits_environment {
            variables.extend(std::env::vars_os());
        }
        for (name, value) in &self.changed_variables {
            match value {
                Some(value) => variables.insert(name.clone(), value.clone()),
                None => variables.remove(name),
            };
        }
        if self.projection().is_restrictive() {
            variables.retain(|name, _| !hardening::steers_the_loader(name));
        }
        variables
    }
}

#[doc(hidden)]
impl Command {
    pub fn group(&mut self, group: Group) -> &mut Self {
        self.group = group;
        self
    }

    /// Launches from an envelope that stays alive between commands, where that is possible.
    pub fn reuse(&mut self, residents: &os::Residents) -> &mut Self {
        self.residents = Some(residents.clone());
        self
    }

    /// Supplies the way out of a Managed network.
    pub fn gateway(&mut self, gateway: Arc<dyn Gateway>) -> &mut Self {
        self.gateway = Some(gateway);
        self
    }

    /// Reports each decision on the program and its descendants. All of it is delivered before
    /// [`Child::wait`] returns, to every observer that was given.
    pub fn observe(&mut self, observer: Observer) -> &mut Self {
        self.observer = Some(match self.observer.take() {
            None => observer,
            Some(earlier) => Arc::new(move |decision| {
                earlier(decision);
                observer(decision);
            }),
        });
        self
    }
}

/// Whether every program that is not excluded may run.
pub(crate) fn runs_everywhere(projection: &Projection) -> bool {
    let mut allowances = projection.allowances(Access::Run).iter();
    allowances.any(|allowance| allowance.path() == Path::new("/"))
}

/// Whether some program is excluded from running, by place or by name.
pub(crate) fn excludes_programs(projection: &Projection) -> bool {
    let mut exclusions = projection.exclusions().iter();
    !projection.denied_names().is_empty()
        || exclusions
            .any(|exclusion| exclusion.kind() == firn_grant::internal::enforcer::Excluded::Run)
}

pub(crate) fn restricts_running(projection: &Projection) -> bool {
    !runs_everywhere(projection) || excludes_programs(projection)
}
