//! Everything that decides what sandbox is built.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::enforcer::{Network, Projection, lossless};
use firn_grant::internal::secrets::Credentials;
use firn_process::Group;
use rustix::process::{Pid, getegid, geteuid, getpid, getppid};
use serde::{Deserialize, Serialize};

use super::account_names::MissingNames;
use super::channel::MOST_PIPES;
use super::plan::{Abi, Attendance, Host, Ids, Inherited, Plan, Ports, Tier, plan};
use super::{streams, survey};
use crate::error::Cause;
use crate::launch_spec::LaunchSpec;
use crate::lender::Loan;
use crate::{Enforcer, LaunchError};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Blueprint {
    pub(super) projection: Arc<Projection>,
    /// Whether the exclusions were resolved a moment ago.
    pub(super) just_resolved: bool,
    #[serde(with = "EnforcerOnWire")]
    pub(super) enforcer: Enforcer,
    pub(super) abi: Abi,
    #[serde(with = "GroupOnWire")]
    pub(super) group: Group,
    /// Whether the keeper serves many commands, or ends with its first.
    pub(super) resident: bool,
    pub(super) observed: bool,
    pub(super) attendance: Attendance,
    /// Set if a firn inside another sandbox has asked for this one.
    pub(super) inherited: Option<Inherited>,
    /// The directories in which a witness must hear of every change.
    #[serde(with = "lossless")]
    pub(super) recorded: Vec<PathBuf>,
    /// A standard stream is a file that may only be read. It lies on the host's own mount, where
    /// nothing but the supervisor stops `chmod`.
    pub(super) exposed_stream: bool,
    /// The terminal that the standard streams are on.
    #[serde(with = "lossless")]
    pub(super) console: Option<PathBuf>,
    /// The command's working directory. In a resident envelope, it is the first command's.
    #[serde(with = "lossless")]
    pub(super) directory: PathBuf,
    pub(super) missing_names: MissingNames,
    /// The caller's `TMPDIR`.
    #[serde(with = "lossless")]
    pub(super) temp_dir: PathBuf,
    pub(super) ports: Ports,
    /// They stay in the caller.
    #[serde(skip)]
    pub(super) credentials: Option<Credentials>,
    /// Files under `/etc`, and the text that its loan gives them.
    pub(super) settings: Vec<(String, Arc<str>)>,
    /// The ids of the caller and of its parent.
    pub(super) launchers: [i32; 2],
}

/// Deriving on the type itself would add to the public API.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Enforcer")]
enum EnforcerOnWire {
    Envelope,
    Supervised,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Group")]
enum GroupOnWire {
    Inherit,
    New,
    Foreground,
    Join(u32),
    Session,
    Detached,
}

impl Blueprint {
    pub(super) fn of(spec: &LaunchSpec) -> Result<Self, LaunchError> {
        let projection = Arc::clone(spec.projection());
        let ports = match (projection.network(), &spec.gateway) {
            (Network::Managed, None) => return Err(Cause::NoGateway.into()),
            (Network::Managed, Some(gateway)) => Ports {
                outward: gateway.host_ports().to_vec(),
                published: gateway.published_ports().to_vec(),
                ..Ports::default()
            },
            _ => Ports::default(),
        };
        let streams = streams::of(spec);
        if streams.into_iter().any(streams::leads_elsewhere) {
            return Err(Cause::Unsupported {
                rule: "the policy",
                missing: "a standard stream is a directory or a path handle".into(),
                remedy: "redirect it to a file, a pipe or /dev/null",
            }
            .into());
        }
        let pipes = Vec::from_iter(spec.numbered_pipes().into_iter().map(|(_, pipe)| pipe));
        if pipes.len() > MOST_PIPES {
            return Err(Cause::Unsupported {
                rule: "the policy",
                missing: format!("the command names more than {MOST_PIPES} pipes"),
                remedy: "put their contents in files that it may read",
            }
            .into());
        }
        Ok(Self {
            just_resolved: spec.just_admitted,
            enforcer: Enforcer::Envelope,
            abi: survey::landlock()?,
            group: spec.group,
            resident: false,
            observed: spec.observer.is_some(),
            attendance: match (&spec.attendant, spec.admitted.stack().takes_approvals()) {
                (None, _) => Attendance::None,
                (Some(_), false) => Attendance::Door,
                (Some(_), true) => Attendance::Widening,
            },
            inherited: None,
            recorded: spec
                .witness
                .iter()
                .flat_map(|it| it.trees())
                .cloned()
                .collect(),
            exposed_stream: (streams.iter().chain(&pipes))
                .any(|stream| streams::is_exposed(*stream, &projection)),
            console: streams.into_iter().find_map(streams::terminal_path),
            directory: working_directory(spec)?,
            temp_dir: crate::scratch::temp_dir(),
            missing_names: MissingNames::of_this_account().clone(),
            ports,
            credentials: spec.lender.as_ref().map(|it| it.credentials().clone()),
            settings: Vec::new(),
            launchers: [Some(getpid()), getppid()].map(Pid::as_raw),
            projection,
        })
    }

    /// Looks at the host, and plans the sandbox. `private` is the directory that was made for a
    /// sandbox without namespaces.
    pub(super) fn plan(&self, private: Option<PathBuf>) -> Plan {
        let projection = match self.just_resolved {
            true => Arc::clone(&self.projection),
            false => Arc::new(self.projection.refreshed()),
        };
        let disk = survey::disk(&projection, &self.directory, self.console.is_some());
        let tier = match self.has_namespaces() {
            true => Tier::Envelope(disk),
            false => Tier::Supervised { disk, private },
        };
        let host = Host {
            tier,
            abi: self.abi,
            lends_descriptors: survey::lends_descriptors(),
            exposed_stream: self.exposed_stream,
            observed: self.observed,
            attendance: self.attendance,
            inherited: self.inherited.clone(),
            recorded: self.recorded.clone(),
            ports: self.ports.clone(),
        };
        plan(projection, &host)
            .with_missing_names(&self.missing_names)
            .with_settings(&self.settings)
            .with_ids(Ids {
                user: geteuid().as_raw(),
                group: getegid().as_raw(),
                keeper: getpid().as_raw_pid(),
                launchers: self.launchers,
            })
    }

    pub(super) fn without_namespaces(&self) -> Self {
        Self {
            enforcer: Enforcer::Supervised,
            ..self.clone()
        }
    }

    /// What the keeper is told. No other launch would ask for this directory.
    pub(super) fn with_loan(&self, loan: &dyn Loan) -> Self {
        let settings = loan.settings().into_iter();
        Self {
            projection: Arc::new(self.projection.with_loan(loan.directory())),
            settings: settings.map(|(path, text)| (path, text.into())).collect(),
            ..self.clone()
        }
    }

    pub(super) fn has_namespaces(&self) -> bool {
        self.enforcer == Enforcer::Envelope
    }

    /// The limit on processes that the kernel can count for the sandbox's user namespace.
    pub(super) fn most_processes(&self) -> Option<u32> {
        let own = || self.projection.limits().processes;
        self.inherited
            .as_ref()
            .map_or_else(own, |it| it.most_processes)
    }

    /// Commands that share an envelope are kept apart by Landlock's signal scope. They cannot name
    /// a process group outside it.
    pub(super) fn can_reside(&self) -> bool {
        self.abi.scopes() && matches!(self.group, Group::Inherit | Group::New)
    }

    /// Whether an envelope built from `self` holds a launch that asks for `wanted`.
    pub(super) fn serves(&self, wanted: &Self) -> bool {
        self.serves_under(&self.projection, wanted)
    }

    /// The same, once an approval has given the envelope this projection.
    pub(super) fn serves_under(&self, projection: &Arc<Projection>, wanted: &Self) -> bool {
        (Arc::ptr_eq(projection, &wanted.projection) || *projection == wanted.projection)
            && (self.observed, &self.recorded) == (wanted.observed, &wanted.recorded)
            && self.attendance == wanted.attendance
            && self.credentials == wanted.credentials
            && (self.exposed_stream || !wanted.exposed_stream)
            && (&self.ports.outward, &self.ports.published)
                == (&wanted.ports.outward, &wanted.ports.published)
    }
}

pub(super) fn working_directory(spec: &LaunchSpec) -> Result<PathBuf, Cause> {
    let directory = spec.directory.as_deref().unwrap_or(Path::new("."));
    std::path::absolute(directory).map_err(|error| Cause::Directory {
        directory: directory.into(),
        error,
    })
}
