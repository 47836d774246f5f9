//! What an inner sandbox shares with the one that asked for it: the scratch, and the loopback.

use std::fs::File;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Weak};

use firn_grant::internal::enforcer::{Access, Network};
use rustix::fs::{AtFlags, Mode, unlinkat};

use super::bequest::Bequest;
use crate::Enforcer;
use crate::linux::blueprint::Blueprint;
use crate::linux::clean_start::{self, BlankKeeper, Role};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::pin;
use crate::linux::plan::{Cover, Inherited};
use crate::linux::sandbox::Sandbox;

const STEP: &str = "share the outer sandbox's scratch and network";

/// What makes a launch an inner one.
pub(crate) struct Outer {
    pub(in crate::linux) sandbox: Arc<Sandbox>,
    /// Whether the inner layers leave the network as it is.
    pub(super) keeps_network: bool,
    pub(super) umask: Mode,
    pub(super) lent_files: Vec<PathBuf>,
    pub(crate) pipes: Vec<(RawFd, OwnedFd)>,
}

/// A bequest, as one inner sandbox takes it.
pub(in crate::linux) struct Inheritance {
    outer: Weak<Sandbox>,
    pub(super) lent_files: Vec<PathBuf>,
    mounts: Vec<(PathBuf, OwnedFd)>,
    pub(in crate::linux) family: Arc<OwnedFd>,
    pub(in crate::linux) holder: Option<OwnedFd>,
    /// The network namespace, or the table of the run's sockets.
    network: Option<OwnedFd>,
    /// For the inner sandbox's proxy to listen on, in a namespace that is shared.
    pub(in crate::linux) socket: Option<OwnedFd>,
}

impl Sandbox {
    /// The one that asked for it, while that lasts.
    pub(in crate::linux) fn outer(&self) -> Option<Arc<Self>> {
        self.inheritance.as_ref()?.outer.upgrade()
    }

    /// One for an inner sandbox. It has this one's user namespace, so that it can join its network.
    pub(super) fn keeper_beside(&self) -> Result<BlankKeeper, Failure> {
        match self.blueprint.has_namespaces() {
            true => clean_start::start_in(self.namespace("user")?.as_fd()),
            false => clean_start::start(Role::Sweeper),
        }
    }

    fn namespace(&self, kind: &str) -> Result<OwnedFd, Failure> {
        let link = format!("/proc/{}/ns/{kind}", self.keeper.as_raw_pid());
        File::open(link).map(OwnedFd::from).to(STEP)
    }

    /// The places that it, or a sandbox around it, may have mounted in the scratch.
    pub(in crate::linux) fn covers(&self) -> Vec<Cover> {
        let projection = self.projection();
        let outer = self.outer();
        let mut covers = outer.map_or_else(Vec::new, |outer| outer.covers());
        let own = [self.loan_directory(), projection.session_scratch()];
        let places = projection
            .allowances(Access::Read)
            .iter()
            .map(|it| it.path());
        let places = places.filter(|it| !projection.excludes(Access::Read, it));
        covers.extend(
            places
                .chain(own[0])
                .filter(|it| Cover::may_lie_at(it))
                .map(|path| Cover {
                    is_own: own.contains(&Some(path)),
                    path: path.into(),
                }),
        );
        covers.sort();
        covers.dedup();
        covers
    }
}

impl Outer {
    pub(in crate::linux) fn keeper(&self) -> Result<BlankKeeper, Failure> {
        let spare = self.sandbox.reception.spare_keepers.take();
        spare.map_or_else(|| self.sandbox.keeper_beside(), Ok)
    }

    /// Makes `blueprint` that of a sandbox inside this one.
    pub(in crate::linux) fn hand_down(
        &self,
        blueprint: &mut Blueprint,
    ) -> Result<Inheritance, Failure> {
        let (outer, around) = (&self.sandbox, &self.sandbox.blueprint);
        let Bequest {
            scratch,
            denied,
            mounts,
            family,
            holder,
            loopback,
        } = Bequest::of(outer).to(STEP)?;
        let shares_loopback = self.keeps_network && around.projection.network() != Network::Open;
        let loopback = shares_loopback.then(|| loopback.ok_or(rustix::io::Errno::MFILE).to(STEP));
        let (network, socket) = match (loopback.transpose()?, around.enforcer) {
            (Some(socket), Enforcer::Envelope) => (Some(outer.namespace("net")?), Some(socket)),
            (table, _) => (table, None),
        };
        if socket.is_some() {
            // Only these have listeners there.
            blueprint.ports.outward.clone_from(&around.ports.outward);
        }
        if !self.is_plainly_readable(&blueprint.directory) {
            blueprint.directory.clone_from(&around.directory);
        }
        let inheritance = Inheritance {
            outer: Arc::downgrade(outer),
            lent_files: self.lent_files.clone(),
            mounts: scratch.mounts().iter().cloned().zip(mounts).collect(),
            family,
            holder,
            network,
            socket,
        };
        if !self.lent_files.is_empty() {
            blueprint.projection = Arc::new(blueprint.projection.with_lent_files(&self.lent_files));
        }
        blueprint.projection = Arc::clone(&blueprint.projection).denying(denied);
        blueprint.enforcer = around.enforcer;
        blueprint.inherited = Some(Inherited {
            covers: outer.covers(),
            scratch,
            shares_loopback,
            has_holder: inheritance.holder.is_some(),
            umask: self.umask.bits(),
            most_processes: around.most_processes(),
        });
        Ok(inheritance)
    }

    /// A sandbox shows the way to its working directory, which must not uncover anything.
    fn is_plainly_readable(&self, directory: &Path) -> bool {
        !directory.components().any(|it| it == Component::ParentDir)
            && self
                .sandbox
                .projection()
                .permits_object(Access::Read, directory, true)
            && pin(directory).is_ok()
    }
}

impl Inheritance {
    /// In the order in which the keeper expects them.
    pub(in crate::linux) fn descriptors(&self) -> Vec<std::os::fd::BorrowedFd<'_>> {
        let mounts = self.mounts.iter().map(|(_, mount)| mount);
        mounts.chain(&self.network).map(AsFd::as_fd).collect()
    }

    /// Removes the empty directory that a place of the inner sandbox's own was mounted on.
    pub(in crate::linux) fn tidy(&self, place: &Path) {
        for (top, mount) in &self.mounts {
            if let Ok(name) = place.strip_prefix(top)
                && name.components().count() == 1
            {
                let _ = unlinkat(mount, name, AtFlags::REMOVEDIR);
            }
        }
    }
}
