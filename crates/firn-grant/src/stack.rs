//! Layers of authority, each narrowing those beneath it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::entry::{Entry, List};
use crate::judge::{Inquiry, Permit, Refusal};
use crate::origin::Origin;
use crate::path::{Resolver, Walk};
use crate::policy::Policy;
use crate::projection::{Network, Projection};
use crate::request::Request;

/// The authority in force. A request must satisfy every layer. Clones share their layers.
#[derive(Clone, Debug, Default)]
pub struct GrantStack(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    layers: Vec<Arc<Layer>>,
    managed: bool,
    scratch: Option<Walk>,
    projected: Mutex<Option<Projected>>,
}

/// A projection, and the programs that `name` entries found when it was made.
#[derive(Debug)]
struct Projected {
    named: Vec<Option<PathBuf>>,
    projection: Arc<Projection>,
}

/// A policy and where it came from.
#[derive(Debug)]
pub struct Layer {
    pub policy: Policy,
    pub origin: Origin,
}

impl GrantStack {
    /// The stack that permits everything.
    pub fn root() -> Self {
        Self::default()
    }

    /// This stack, narrowed by one more layer.
    #[must_use]
    pub fn push(&self, policy: Policy, origin: Origin) -> Self {
        self.derived(|shared| shared.layers.push(Arc::new(Layer { policy, origin })))
    }

    /// Whether there is anything that it does not permit.
    pub fn is_restrictive(&self) -> bool {
        self.0.managed || self.policies().any(Policy::is_restrictive)
    }

    /// Judges a request against the disk as it stands. To launch a program, use [`Self::admit`].
    pub fn judge(&self, request: Request) -> Result<(), Refusal> {
        if !self.is_restrictive() {
            return Ok(());
        }
        Inquiry::new(self).judge(&request).map(drop)
    }
}

#[doc(hidden)]
impl GrantStack {
    /// As [`Self::judge`], with the reason for a permitted request too.
    pub fn explain(&self, request: Request) -> Result<Permit, Refusal> {
        Inquiry::new(self).explain(&request)
    }

    /// Lowers the host's ceiling on the network from Open to Managed.
    #[must_use]
    pub fn with_managed_network(&self) -> Self {
        self.derived(|shared| shared.managed = true)
    }

    /// Names an absolute directory, which need not exist yet, that every layer may read and write.
    #[must_use]
    pub fn with_session_scratch(&self, directory: &Path) -> Self {
        self.derived(|shared| shared.scratch = Some(Resolver::default().resolve(directory)))
    }

    pub fn session_scratch(&self) -> Option<&Path> {
        self.0
            .scratch
            .as_ref()
            .map(|scratch| scratch.real.as_path())
    }

    /// Outermost first.
    pub fn layers(&self) -> &[Arc<Layer>] {
        &self.0.layers
    }

    pub fn restricts_fs(&self) -> bool {
        self.policies().any(Policy::restricts_fs)
    }

    pub fn network(&self) -> Network {
        match (self.policies().any(Policy::is_offline), self.0.managed) {
            (true, _) => Network::Offline,
            (false, true) => Network::Managed,
            (false, false) => Network::Open,
        }
    }

    /// The stack flattened for a kernel. It is made once, and again if a `name` finds another file.
    pub fn projection(&self) -> Arc<Projection> {
        self.projection_on(&mut Resolver::default())
    }
}

impl GrantStack {
    pub(crate) fn projection_on(&self, disk: &mut Resolver) -> Arc<Projection> {
        let names = self
            .members(List::AllowExec)
            .filter(|entry| entry.name().is_some());
        let named: Vec<_> = names
            .map(|entry| entry.look_up(disk).map(|found| found.real))
            .collect();
        let mut projected = self
            .0
            .projected
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        projected.take_if(|projected| projected.named != named);
        let project = || Projected {
            named,
            projection: Arc::new(Projection::of(self, disk)),
        };
        projected.get_or_insert_with(project).projection.clone()
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.0.layers.iter().map(|layer| &layer.policy)
    }

    /// A list's members in every layer.
    pub(crate) fn members(&self, list: List) -> impl Iterator<Item = &Entry> {
        self.policies().flat_map(move |policy| policy.members(list))
    }

    pub(crate) fn scratch_walk(&self) -> Option<&Walk> {
        self.0.scratch.as_ref()
    }

    fn derived(&self, change: impl FnOnce(&mut Shared)) -> Self {
        let Shared {
            layers,
            managed,
            scratch,
            ..
        } = &*self.0;
        let mut shared = Shared {
            layers: layers.clone(),
            managed: *managed,
            scratch: scratch.clone(),
            ..Shared::default()
        };
        change(&mut shared);
        Self(Arc::new(shared))
    }
}
