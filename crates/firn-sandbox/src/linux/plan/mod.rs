//! What a policy gets on a host: the mechanisms that hold each guarantee, and the calls that may go
//! back to the kernel.
//!
//! Nothing here makes a system call. The envelope, the Landlock rules and the filter carry a plan
//! out, and the supervisor decides by it.

mod doubles;
#[cfg(test)]
pub(super) mod fixture;
mod holders;
mod host;
mod ids;
mod inherited;
mod layout;
mod network;
mod own_files;
mod path_map;
mod programs;
mod read_rules;
mod recording;
mod sight;
mod summary;
#[cfg(test)]
mod tests;
mod ways;
mod widening;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::enforcer::{Access, Allowance, Exclusion, Projection, within};

pub(super) use doubles::{FOR_TMPDIR, TMP};
pub(super) use holders::{Guarantee, Mechanism};
pub(super) use host::{Abi, Attendance, Disk, Host, Tier};
pub(super) use ids::Ids;
pub(super) use inherited::{Cover, Inherited, SharedScratch};
pub(super) use layout::{Layout, Mount, Source};
pub(super) use network::{Ports, is_local};
pub(super) use programs::writable_place;
pub(super) use read_rules::{ProgramRule, ReadRules};
pub(super) use sight::Detour;

use super::accommodations::Accommodation;
use super::account_names::MissingNames;
use super::paths::Identity;
use holders::Holders;
use sight::Sight;

#[derive(Clone)]
pub(super) struct Plan {
    projection: Arc<Projection>,
    holders: Holders,
    ground: Ground,
    sight: Arc<Sight>,
    abi: Abi,
    ids: Ids,
    ports: Ports,
    observed: bool,
    attendance: Attendance,
    inherited: Option<Arc<Inherited>>,
    recorded: Arc<[PathBuf]>,
    lends_descriptors: bool,
    /// The denied files that the host could move to a name that may be read.
    denied_objects: Arc<[Identity]>,
    /// Set while reads can be handed back without namespaces.
    read_rules: Option<Arc<ReadRules>>,
    missing_names: Arc<MissingNames>,
    settings: Arc<[(String, Arc<str>)]>,
}

#[derive(Clone)]
enum Ground {
    Envelope {
        layout: Arc<Layout>,
        /// Whether the kernel, left alone with any write, refuses whatever the policy refuses.
        refuses_enough: bool,
        /// Whether a place to write was absent at launch.
        awaited_any: bool,
    },
    Host {
        /// The sandbox's own directory, which holds its scratch.
        private: Option<PathBuf>,
        /// The places to write that were absent at launch.
        absent: Arc<BTreeSet<PathBuf>>,
    },
}

pub(super) fn plan(projection: Arc<Projection>, host: &Host) -> Plan {
    let (holders, ground, sight) = match &host.tier {
        Tier::Envelope(disk) => {
            let layout = Layout::new(&projection, disk, host);
            let sight = Sight::in_envelope(&projection, disk, &layout);
            let holders = Holders::choose(&projection, host, Some(&layout), &sight);
            let ground = Ground::Envelope {
                // Without Landlock's say on truncating, only a mount keeps a file whole, and a match, a trigger or a recorded file has none.
                refuses_enough: !holders::lets_truncation_through(host)
                    && (host.abi.truncates()
                        || (holders::excluded_by_name(&projection).next().is_none()
                            && host.recorded.is_empty()
                            && host.attendance != Attendance::Widening
                            && !holders::changes_projects(&projection))),
                awaited_any: layout.awaits("/".as_ref(), true),
                layout: Arc::new(layout),
            };
            (holders, ground, sight)
        }
        Tier::Supervised { disk, private } => {
            let sight = Sight::on_host(
                &projection,
                disk,
                private.as_deref(),
                host.inherited.as_ref(),
            );
            let ground = Ground::Host {
                private: private.clone(),
                absent: Arc::new(disk.absent.clone()),
            };
            let holders = Holders::choose(&projection, host, None, &sight);
            (holders, ground, sight)
        }
    };
    Plan {
        projection,
        holders,
        ground,
        sight: Arc::new(sight),
        abi: host.abi,
        ids: Ids::default(),
        ports: host.ports.clone(),
        observed: host.observed,
        attendance: host.attendance,
        inherited: host.inherited.clone().map(Arc::new),
        recorded: host.recorded.as_slice().into(),
        lends_descriptors: host.lends_descriptors,
        denied_objects: Arc::default(),
        read_rules: None,
        missing_names: Arc::default(),
        settings: Arc::default(),
    }
}

/// What set-up carries out.
impl Plan {
    pub(super) fn projection(&self) -> &Projection {
        &self.projection
    }

    pub(super) fn abi(&self) -> Abi {
        self.abi
    }

    pub(super) fn ports(&self) -> &Ports {
        &self.ports
    }

    pub(super) fn is_observed(&self) -> bool {
        self.observed
    }

    /// The envelope's mounts. `None` without namespaces.
    pub(super) fn layout(&self) -> Option<&Layout> {
        match &self.ground {
            Ground::Envelope { layout, .. } => Some(layout),
            Ground::Host { .. } => None,
        }
    }

    pub(super) fn has_namespaces(&self) -> bool {
        self.layout().is_some()
    }

    /// The directory that `TMPDIR` names.
    pub(super) fn scratch(&self) -> Option<&Path> {
        match &self.ground {
            Ground::Envelope { layout, .. } => layout.scratch(),
            Ground::Host { .. } => self.sight.scratches().first().map(PathBuf::as_path),
        }
    }

    /// Without namespaces, the directory that holds the scratch and all else of the sandbox's own.
    pub(super) fn private_directory(&self) -> Option<&Path> {
        match &self.ground {
            Ground::Envelope { .. } => None,
            Ground::Host { private, .. } => private.as_deref(),
        }
    }

    pub(super) fn holds(&self, guarantee: Guarantee, mechanism: Mechanism) -> bool {
        self.holders.include(guarantee, mechanism)
    }

    pub(super) fn supervises(&self, guarantee: Guarantee) -> bool {
        self.holds(guarantee, Mechanism::Supervisor)
    }

    pub(super) fn has_supervisor(&self) -> bool {
        use strum::VariantArray;
        self.observed || self.has_proxy() || Guarantee::VARIANTS.iter().any(|g| self.supervises(*g))
    }

    /// Whether the supervisor ever acts in a program's place.
    pub(super) fn performs(&self) -> bool {
        self.supervises(Guarantee::Writes)
            || self.supervises(Guarantee::Metadata)
            || self.guards_connections()
            || self.has_proxy()
    }

    /// Whether the kernel would let through some connection that the policy refuses.
    pub(super) fn guards_connections(&self) -> bool {
        self.guards_local_sockets() || self.supervises(Guarantee::Network)
    }

    pub(super) fn guards_local_sockets(&self) -> bool {
        self.supervises(Guarantee::NamedSockets) || self.supervises(Guarantee::AbstractSockets)
    }

    /// Whether the supervisor makes each socket and keeps a copy, as it cannot borrow a program's.
    pub(super) fn keeps_sockets(&self) -> bool {
        self.performs() && !self.lends_descriptors
    }

    /// Whether the kernel's answer to `access` can differ from what an `open` would meet.
    pub(super) fn judges_access(&self) -> bool {
        self.supervises(Guarantee::Reads)
            || self.has_patterns()
            || self.rewrites_names()
            || self.layout().is_some_and(Layout::has_room_beside_files)
    }

    /// Whether a tool could need this accommodation here.
    pub(super) fn accommodates(&self, accommodation: Accommodation) -> bool {
        let writes = self.supervises(Guarantee::Writes);
        match accommodation {
            Accommodation::CargoTarget | Accommodation::UnchangedLock => writes,
            Accommodation::NamelessTemporary => writes && self.scratch().is_some(),
            Accommodation::TouchedDevice => self.supervises(Guarantee::Metadata),
            Accommodation::WritableParent => {
                writes
                    && match &self.ground {
                        Ground::Envelope { awaited_any, .. } => {
                            *awaited_any || self.rewrites_names()
                        }
                        Ground::Host { .. } => self.projection.restricts_fs(),
                    }
            }
            Accommodation::StillDumpable => !self.has_namespaces() && self.performs(),
            Accommodation::DatagramPair => self.guards_local_sockets(),
            Accommodation::SshConfiguration => self.has_namespaces(),
        }
    }
}

/// Where a call may be handed back. The kernel then reads the caller's memory again, so this is
/// safe only where its own rules refuse whatever the policy refuses.
impl Plan {
    /// Whether that is so for every write, wherever it turns out to lead.
    pub(super) fn may_hand_back_writes(&self) -> bool {
        !self.supervises(Guarantee::Writes)
            || matches!(self.ground, Ground::Envelope { refuses_enough, .. } if refuses_enough)
    }

    /// Whether the kernel also permits, at `path`, whatever the policy permits.
    pub(super) fn hands_back_writes_at(&self, path: &Path) -> bool {
        self.may_hand_back_writes() && !self.layout().is_some_and(|layout| layout.supervises(path))
    }

    /// An open may turn out to read, so the same must be so for reading.
    pub(super) fn may_hand_back_opens(&self) -> bool {
        self.may_hand_back_writes() && !self.supervises(Guarantee::Reads)
    }

    /// Whether the supervisor stands in for the Landlock domain of each command in an envelope.
    /// Several commands may share that, each with its own streams and processes.
    pub(super) fn opens_for_commands(&self) -> bool {
        self.has_namespaces() && self.supervises(Guarantee::Reads)
    }

    pub(super) fn hands_back_opens_at(&self, path: &Path) -> bool {
        self.may_hand_back_opens() && self.hands_back_writes_at(path)
    }
}

/// The account's own names, where only a name service knows them.
impl Plan {
    /// A policy that leaves files alone leaves the service within reach.
    pub(super) fn with_missing_names(mut self, names: &MissingNames) -> Self {
        if self.projection.restricts_fs() {
            self.missing_names = Arc::new(names.clone());
        }
        self
    }

    pub(super) fn missing_names(&self) -> &MissingNames {
        &self.missing_names
    }
}

/// Patterns, which reach into the scratch only if an inner firn has put them there.
impl Plan {
    pub(super) fn has_patterns(&self) -> bool {
        !self.projection.pattern_trees().is_empty()
    }

    /// The directory whose patterns speak against it.
    pub(super) fn pattern_against(
        &self,
        access: Access,
        path: &Path,
        is_directory: bool,
    ) -> Option<&Exclusion> {
        let under = |path: &Path| {
            Some(
                self.projection
                    .pattern_against(access, path, is_directory)?
                    .under(),
            )
        };
        match self.has_patterns().then(|| self.is_scratch(path))? {
            false => under(path),
            true => {
                under(&self.named_by_layers(path)?).filter(|it| self.is_scratch_as_seen(it.real()))
            }
        }
    }

    /// Whether moving a directory could change what matches in it.
    pub(super) fn patterns_tell_apart(&self, from: &Path, to: &Path) -> bool {
        let named = |path| self.named_by_layers(path).unwrap_or(path.into());
        self.has_patterns()
            && (self.is_scratch(from) != self.is_scratch(to)
                || self
                    .projection
                    .patterns_tell_apart(&named(from), &named(to)))
    }
}

/// What tools run later in a project.
impl Plan {
    pub(super) fn holds_triggers(&self) -> bool {
        self.supervises(Guarantee::Triggers)
    }

    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        let mut projects = self.projection.projects().iter();
        projects.any(|project| project.covers(path)) && !self.is_scratch(path)
    }
}

/// Places that the sandbox adds to the policy, or must keep where they are.
impl Plan {
    /// Whether `path` is in the launch's own scratch.
    pub(super) fn is_scratch(&self, path: &Path) -> bool {
        match &self.ground {
            Ground::Envelope { layout, .. } => {
                let (top, mount) = layout.enclosing(path);
                let name = || path.ancestors().find(|it| it.parent() == Some(top));
                mount.source == Source::Scratch
                    && (!layout.is_beside_files(top)
                        || name().is_some_and(|it| self.is_own_name(it)))
            }
            Ground::Host { .. } => self.sight.scratches().iter().any(|own| within(own, path)),
        }
    }

    /// Whether an allowance or the scratch is reached through the name `path`.
    pub(super) fn leads_to_place(&self, path: &Path) -> bool {
        match &self.ground {
            Ground::Envelope { layout, .. } => layout.beneath(path).next().is_some(),
            Ground::Host { .. } => {
                let mut scratches = self.sight.scratches().iter();
                scratches.any(|own| own == path) || self.leads_to_write_place(path)
            }
        }
    }

    /// Whether only the keeper can make `path`: it is an absent place to write, or in an envelope a
    /// parent of one.
    pub(super) fn awaits_directory(&self, path: &Path) -> bool {
        match &self.ground {
            Ground::Envelope { layout, .. } => layout.awaits(path, true),
            Ground::Host { absent, .. } => {
                absent.contains(path) && self.projection.permits(Access::Write, path)
            }
        }
    }

    /// Whether `path` is a place that may be written, or one of the parents that it needs.
    pub(super) fn leads_to_write_place(&self, path: &Path) -> bool {
        let places = self.projection.allowances(Access::Write).iter();
        places
            .map(Allowance::path)
            .any(|place| place.starts_with(path) && self.projection.permits(Access::Write, place))
    }
}

/// A running sandbox's next plan. Its filter and its Landlock domains are fixed, so the mechanisms
/// stay as they are.
impl Plan {
    pub(super) fn with_projection(&self, projection: Arc<Projection>) -> Self {
        let next = Self {
            projection,
            ..self.clone()
        };
        next.with_read_rules(self.read_rules.clone())
    }

    pub(super) fn with_denied_objects(self, denied_objects: Arc<[Identity]>) -> Self {
        Self {
            denied_objects,
            ..self
        }
    }

    /// Whether a denied object has turned up at a path that is not denied.
    pub(super) fn has_lost_sight_of(&self, object: Identity, path: &Path) -> bool {
        self.denied_objects.contains(&object) && !self.projection.excludes(Access::Read, path)
    }

    pub(super) fn with_layout(&self, revise: impl FnOnce(&mut Layout)) -> Self {
        let mut next = self.clone();
        if let Ground::Envelope { layout, .. } = &mut next.ground {
            revise(Arc::make_mut(layout));
        }
        next
    }
}
