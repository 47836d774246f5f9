//! The two roles that a decoded record can play.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::iter;
use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::capabilities::{Capabilities, Connect, Env, Fs};
use crate::data::Data;
use crate::decode::{PolicyError, decode, only_exclusions};
use crate::entry::{Entry, List};
use crate::freeze::FreezeCtx;
use crate::limits::Limits;
use crate::network::Endpoint;
use crate::origin::Origin;
use crate::secrets::Secret;
use crate::verb::{Verb, VerbAxis};
use crate::warning::Warning;
use crate::wire;

/// A base or a restriction: an axis that it omits permits everything.
///
/// Every policy is frozen, because none can be put together by hand:
///
/// ```compile_fail,E0616
/// let _ = firn_grant::Policy::root().base;
/// ```
///
/// Deserializing refuses what [`Policy::decode`] could not have made. It asks no disk, so it trusts
/// the sender for where each anchor stood. To bind a grant here, send its [`Data`] instead.
///
/// A policy does not extend another, since its silence would mean something else there:
///
/// ```compile_fail,E0308
/// use firn_grant::Policy;
/// Policy::deny_all().extend(Policy::root());
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    #[serde(deserialize_with = "wire::checked")]
    base: Capabilities,
    extension: Fragment,
    /// For spelling the entries that refusals suggest.
    #[serde(skip)]
    ctx: Option<FreezeCtx>,
    /// Whether omitting `secrets` lists none, as it does for the base of an invocation.
    #[serde(skip)]
    guards_credentials: bool,
}

/// An addition to a base: an axis that it omits says nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fragment(Vec<Part>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
struct Part {
    #[serde(deserialize_with = "wire::checked")]
    capabilities: Capabilities,
    #[serde(skip)]
    origin: Option<Origin>,
}

impl Policy {
    /// The policy that permits everything.
    pub fn root() -> Self {
        Self::default()
    }

    /// The policy that permits nothing but the floor.
    pub fn deny_all() -> Self {
        Self {
            base: Capabilities::deny_all(),
            ..Self::default()
        }
    }

    /// Checks a record and freezes its places.
    pub fn decode(record: &Data, ctx: &FreezeCtx) -> Result<(Self, Vec<Warning>), PolicyError> {
        let (base, mut warnings) = decode(record, ctx)?;
        warnings.extend(only_exclusions(record));
        let ctx = Some(ctx.clone());
        Ok((
            Self {
                base,
                ctx,
                ..Self::default()
            },
            warnings,
        ))
    }

    /// Adds the fragment's allowances, and its exclusions. No exclusion is lifted.
    #[must_use]
    pub fn extend(mut self, fragment: Fragment) -> Self {
        self.extension = self.extension.join(fragment);
        self
    }

    /// Whether there is anything that it does not permit.
    pub fn is_restrictive(&self) -> bool {
        let mut verbs = Verb::VARIANTS.iter();
        self.restricts_fs()
            || self.restricts_exec()
            || self.is_offline()
            || self.writes_connect()
            || self.hides_variables()
            || !self.limits().is_unlimited()
            || verbs.any(|verb| !self.lists_verb(*verb))
    }
}

/// What `firn show` lists.
#[doc(hidden)]
impl Policy {
    pub fn restricts_fs(&self) -> bool {
        !self.allows_everything(List::Write)
            || self.excludes(List::Readonly)
            || self.excludes(List::Deny)
    }

    pub fn restricts_exec(&self) -> bool {
        !self.allows_everything(List::AllowExec) || self.excludes(List::DenyExec)
    }

    /// Whether the base omits the list's table, which leaves it open but for exclusions.
    pub fn omits(&self, list: List) -> bool {
        self.base.list(list).is_none()
    }

    /// A list's members in the order written. Those that a fragment added carry its origin.
    pub fn entries(&self, list: List) -> impl Iterator<Item = (&Entry, Option<&Origin>)> {
        self.parts().flat_map(move |(part, origin)| {
            let entries = part.list(list).unwrap_or_default();
            entries.iter().map(move |entry| (entry, origin))
        })
    }

    pub fn is_offline(&self) -> bool {
        self.parts().any(|(part, _)| part.net.is_some())
    }

    /// The `connect` tables of the base and the fragments.
    pub fn connects(&self) -> impl Iterator<Item = (&Connect, Option<&Origin>)> {
        self.parts()
            .filter_map(|(part, origin)| Some((part.connect.as_ref()?, origin)))
    }

    /// A table in a fragment closes the network too.
    pub fn writes_connect(&self) -> bool {
        self.connects().next().is_some()
    }

    /// The `env` tables of the base and the fragments.
    pub fn environments(&self) -> impl Iterator<Item = (&Env, Option<&Origin>)> {
        self.parts()
            .filter_map(|(part, origin)| Some((part.env.as_ref()?, origin)))
    }

    pub fn writes_env(&self) -> bool {
        self.base.env.is_some()
    }

    pub fn secrets(&self) -> impl Iterator<Item = (&Secret, Option<&Origin>)> {
        self.parts().flat_map(|(part, origin)| {
            let secrets = part.secrets.iter().flatten();
            secrets.map(move |secret| (secret, origin))
        })
    }

    /// Whether a record says that some variable is to be withheld.
    pub fn hides_variables(&self) -> bool {
        let mut tables = self.environments();
        self.writes_env()
            || self.base.secrets.is_some()
            || self.secrets().any(|(secret, _)| secret.is_lent())
            || tables.any(|(it, _)| !it.deny.is_empty())
    }

    /// Whether it withholds the credentials that it does not name.
    pub fn lists_secrets(&self) -> bool {
        self.guards_credentials || self.base.secrets.is_some()
    }

    /// Makes it list its secrets, even if its record omits them.
    #[must_use]
    pub fn guarding_credentials(mut self) -> Self {
        self.guards_credentials = true;
        self
    }

    /// The limits of the base and of each fragment.
    pub fn each_limits(&self) -> impl Iterator<Item = (Limits, Option<&Origin>)> {
        self.parts().map(|(part, origin)| (part.limits, origin))
    }

    pub fn limits(&self) -> Limits {
        let each = self.each_limits().map(|(limits, _)| limits);
        each.fold(Limits::default(), Limits::meet)
    }

    /// The verbs permitted on an axis, unless the base omits it.
    pub fn verbs(&self, axis: VerbAxis) -> Option<BTreeSet<Verb>> {
        self.base.verbs(axis)?;
        Some(axis.verbs().filter(|verb| self.lists_verb(*verb)).collect())
    }
}

impl Policy {
    /// The base, then each fragment.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&Capabilities, Option<&Origin>)> {
        let added = self.extension.0.iter();
        let added = added.map(|part| (&part.capabilities, part.origin.as_ref()));
        iter::once((&self.base, None)).chain(added)
    }

    pub(crate) fn members(&self, list: List) -> impl Iterator<Item = &Entry> {
        self.entries(list).map(|(entry, _)| entry)
    }

    /// The entries of `connect.allow`, and the hosts of its secrets.
    pub(crate) fn allowed_endpoints(&self) -> impl Iterator<Item = Cow<'_, Endpoint>> {
        let written = self.connects().flat_map(|(table, _)| &table.allow);
        let implied = self.secrets().flat_map(|(secret, _)| secret.endpoints());
        written.map(Cow::Borrowed).chain(implied.map(Cow::Owned))
    }

    pub(crate) fn guards_credentials(&self) -> bool {
        self.guards_credentials
    }

    pub(crate) fn ctx(&self) -> Option<&FreezeCtx> {
        self.ctx.as_ref()
    }

    pub(crate) fn allows_everything(&self, list: List) -> bool {
        self.omits(list) || self.members(list).any(Entry::is_everything)
    }

    fn excludes(&self, list: List) -> bool {
        self.members(list).any(|entry| !entry.is_void())
    }

    pub(crate) fn lists_verb(&self, verb: Verb) -> bool {
        let axis = VerbAxis::of(verb);
        let mut sets = self.parts().filter_map(|(part, _)| part.verbs(axis));
        self.base.verbs(axis).is_none() || sets.any(|set| set.contains(&verb))
    }
}

/// For crossing to another process.
impl Policy {
    pub(crate) fn with_exclusions_as_spelled(&self) -> Self {
        let mut policy = self.clone();
        let added = policy.extension.0.iter_mut().map(|it| &mut it.capabilities);
        for part in iter::once(&mut policy.base).chain(added) {
            part.exclusions_mut().for_each(Entry::forget_links);
        }
        policy
    }

    pub(crate) fn with_fragment_origins(
        mut self,
        origins: impl Iterator<Item = Option<Origin>>,
    ) -> Self {
        for (part, origin) in self.extension.0.iter_mut().zip(origins) {
            part.origin = origin;
        }
        self
    }

    /// With one more place to write, which is taken to be a real path.
    pub(crate) fn writing_in(self, directory: &Path) -> Self {
        let fs = Fs {
            write: Entry::of_real_path(directory).into_iter().collect(),
            ..Fs::default()
        };
        let capabilities = Capabilities {
            fs: Some(fs),
            ..Capabilities::default()
        };
        let origin = None;
        self.extend(Fragment(vec![Part {
            capabilities,
            origin,
        }]))
    }
}

impl Fragment {
    /// Checks a record and freezes its places.
    pub fn decode(record: &Data, ctx: &FreezeCtx) -> Result<(Self, Vec<Warning>), PolicyError> {
        let (capabilities, warnings) = decode(record, ctx)?;
        Ok((
            Self(vec![Part {
                capabilities,
                origin: None,
            }]),
            warnings,
        ))
    }

    /// Says where its entries came from, for those that do not yet say.
    #[must_use]
    pub fn with_origin(mut self, origin: Origin) -> Self {
        for part in &mut self.0 {
            part.origin.get_or_insert_with(|| origin.clone());
        }
        self
    }

    /// Everything that either fragment says.
    #[must_use]
    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}
