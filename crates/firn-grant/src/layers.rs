//! What a stack holds, for the judge and the projection to read.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::approvals::Approvals;
use crate::entry::{Entry, List};
use crate::limits::{Limit, Limits};
use crate::network::{Endpoint, Network};
use crate::origin::Origin;
use crate::path::Walk;
use crate::policy::Policy;
use crate::secrets::{Seal, SecretUse, StandIns};
use crate::triggers::{OwnHolder, Project};
use crate::variables::Variables;
use crate::witness::Witness;

/// A policy and where it came from.
#[derive(Debug)]
pub struct Layer {
    pub policy: Policy,
    pub origin: Origin,
}

/// A stack's layers, and what its host has settled for all of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layers {
    /// Outermost first.
    pub layers: Vec<Arc<Layer>>,
    /// A layer that joins the others once any of them restricts files.
    pub reserve: Option<Arc<Layer>>,
    pub scratch: Option<Walk>,
    /// For what firn itself writes in a project. Stacks that derive from one another share it.
    pub holder: OwnHolder,
    /// Set in a recorded run.
    pub witness: Option<Arc<dyn Witness>>,
    /// The socket of the user's ssh agent.
    pub agent_socket: Option<PathBuf>,
    /// Under an inner firn's layers, the logins of the sandbox that it is in.
    pub most_logins: Option<BTreeSet<SecretUse>>,
    pub seals: Vec<Arc<Seal>>,
    /// Stacks that derive from one another share them.
    pub stand_ins: StandIns,
    /// Set in a run that its user may widen.
    pub approvals: Option<Approvals>,
}

impl Layers {
    pub(crate) fn is_restrictive(&self) -> bool {
        self.policies().any(Policy::is_restrictive)
    }

    pub(crate) fn restricts_fs(&self) -> bool {
        self.policies().any(Policy::restricts_fs)
    }

    pub(crate) fn network(&self) -> Network {
        let is_managed = self.policies().any(Policy::writes_connect);
        match (self.policies().any(Policy::is_offline), is_managed) {
            (true, _) => Network::Offline,
            (false, true) => Network::Managed,
            (false, false) => Network::Open,
        }
    }

    pub(crate) fn hides_variables(&self) -> bool {
        self.policies().any(Policy::hides_variables)
    }

    pub(crate) fn limits(&self) -> Limits {
        self.policies()
            .map(Policy::limits)
            .fold(Limits::default(), Limits::meet)
    }

    pub(crate) fn limits_with_origins(&self) -> impl Iterator<Item = (Limit, &Origin)> {
        self.layers.iter().flat_map(|layer| {
            layer.policy.each_limits().flat_map(|(limits, added)| {
                let origin = added.unwrap_or(&layer.origin);
                limits.each().map(move |limit| (limit, origin))
            })
        })
    }

    pub(crate) fn session_scratch(&self) -> Option<&Path> {
        self.scratch.as_ref().map(|scratch| scratch.real.as_path())
    }

    pub(crate) fn allowed_endpoints(&self) -> impl Iterator<Item = Cow<'_, Endpoint>> {
        self.policies().flat_map(Policy::allowed_endpoints)
    }

    pub(crate) fn variables(&self) -> Variables {
        Variables::of(self.policies())
    }

    pub(crate) fn projects(&self) -> impl Iterator<Item = &Arc<Project>> {
        let entries = self.members(List::Readonly);
        entries.filter_map(|entry| Some(entry.project()?.1))
    }

    pub(crate) fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.layers.iter().map(|layer| &layer.policy)
    }

    /// A list's members in every layer.
    pub(crate) fn members(&self, list: List) -> impl Iterator<Item = &Entry> {
        self.policies().flat_map(move |policy| policy.members(list))
    }
}
