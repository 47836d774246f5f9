//! Layers of authority, each narrowing those beneath it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::entry::List;
use crate::judge::{Judge, Permit, Refusal};
use crate::layers::{Layer, Layers};
use crate::limits::{Limit, Limits};
use crate::network::{Destinations, Endpoint, Network};
use crate::origin::Origin;
use crate::path::Resolver;
use crate::policy::Policy;
use crate::projection::Projection;
use crate::request::{Access, Request};
use crate::variables::Variables;
use crate::witness::Witness;

/// The authority in force. A request must satisfy every layer. Clones share their layers.
#[derive(Clone, Debug, Default)]
pub struct GrantStack(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    content: Layers,
    projected: Mutex<Option<Projected>>,
    destinations: OnceLock<Destinations>,
    /// What has taken its place, since an approval.
    widened: OnceLock<Box<Shared>>,
}

impl Shared {
    fn of(content: Layers) -> Self {
        Self {
            content,
            ..Self::default()
        }
    }
}

/// A projection, and the programs that `name` entries found when it was made.
#[derive(Debug)]
struct Projected {
    named: Vec<Option<PathBuf>>,
    projection: Arc<Projection>,
}

impl GrantStack {
    /// The stack that permits everything.
    pub fn root() -> Self {
        Self::default()
    }

    /// This stack, narrowed by one more layer.
    #[must_use]
    pub fn push(&self, policy: Policy, origin: Origin) -> Self {
        self.derived(|content| {
            let reserve = content.reserve.take_if(|_| policy.restricts_fs());
            content.layers.extend(reserve);
            content.layers.push(Arc::new(Layer { policy, origin }));
        })
    }

    /// Whether there is anything that it does not permit.
    pub fn is_restrictive(&self) -> bool {
        self.content().is_restrictive()
    }

    /// Judges a request against the disk as it stands. To launch a program, use [`Self::admit`].
    pub fn judge(&self, request: Request) -> Result<(), Refusal> {
        // No login is lent until some layer lists it.
        if !self.is_restrictive() && !matches!(request, Request::Secret(_)) {
            return Ok(());
        }
        Judge::new(self.content()).judge(&request).map(drop)
    }
}

#[doc(hidden)]
impl GrantStack {
    /// As [`Self::judge`], with the reason for a permitted request too.
    pub fn explain(&self, request: Request) -> Result<Permit, Refusal> {
        Judge::new(self.content()).explain(&request)
    }

    /// As [`Self::judge`], for an asker who must not learn where a hidden link leads.
    pub fn judge_for_insider(&self, request: Request) -> Result<(), Refusal> {
        let Some((access, path)) = request.access() else {
            return self.judge(request);
        };
        let mut judge = Judge::new(self.content());
        let walk = judge.disk.resolve(path);
        judge.judge_hiding_links(access, path, &walk)
    }

    /// What stands in the way of the object at `real`, which a sandbox reached as `spelled` and
    /// refused. The path is not resolved again.
    pub fn cite(&self, access: Access, real: &Path, spelled: &Path) -> Option<Refusal> {
        Judge::new(self.content()).cite(access, real, spelled)
    }

    /// Keeps a layer back, to be added with the first one that restricts files.
    #[must_use]
    pub fn with_reserve(&self, layer: Option<Layer>) -> Self {
        self.derived(|content| content.reserve = layer.map(Arc::new))
    }

    /// Names an absolute directory, which need not exist yet, that every layer may read and write.
    #[must_use]
    pub fn with_session_scratch(&self, directory: &Path) -> Self {
        self.derived(|content| content.scratch = Some(Resolver::default().resolve(directory)))
    }

    pub fn session_scratch(&self) -> Option<&Path> {
        self.content().session_scratch()
    }

    /// Has `witness` hear of each change that is made under it, or under a stack derived from it.
    #[must_use]
    pub fn with_witness(&self, witness: Arc<dyn Witness>) -> Self {
        self.derived(|content| content.witness = Some(witness))
    }

    pub fn witness(&self) -> Option<&Arc<dyn Witness>> {
        self.content().witness.as_ref()
    }

    /// Whether its allowances let a program read `directory` or anything in it, or change the way
    /// to it. Exclusions are not heeded, which makes this far quicker than a judgment.
    pub fn may_reach(&self, directory: &Path) -> bool {
        Projection::would_reach(self.content(), directory)
    }

    /// Outermost first.
    pub fn layers(&self) -> &[Arc<Layer>] {
        &self.content().layers
    }

    /// The entries of every `connect.allow` and the hosts of every secret, whether or not the other layers agree.
    pub fn allowed_endpoints(&self) -> impl Iterator<Item = Endpoint> {
        self.content().allowed_endpoints().map(Cow::into_owned)
    }

    pub fn restricts_fs(&self) -> bool {
        self.content().restricts_fs()
    }

    pub fn network(&self) -> Network {
        self.content().network()
    }

    /// Which variables pass every layer.
    pub fn variables(&self) -> Variables {
        self.content().variables()
    }

    pub fn destinations(&self) -> &Destinations {
        let Shared {
            content,
            destinations,
            ..
        } = self.latest();
        destinations.get_or_init(|| Destinations::of(content.policies()))
    }

    /// The smallest in any layer.
    pub fn limits(&self) -> Limits {
        self.content().limits()
    }

    /// The flag, profile or grant that set exactly this limit.
    pub fn setter_of(&self, limit: Limit) -> Option<Origin> {
        let mut limits = self.content().limits_with_origins();
        limits.find_map(|(set, origin)| (set == limit).then(|| origin.clone()))
    }

    /// A sentence for each file that tools may run, and that the guard has let change since the
    /// last call.
    pub fn take_news(&self, here: &Path) -> Vec<String> {
        self.content().holder.take_news(here)
    }

    /// The stack flattened for a kernel. It is made once, and again if a `name` finds another file.
    pub fn projection(&self) -> Arc<Projection> {
        self.projection_on(&mut Resolver::default())
    }
}

impl GrantStack {
    pub(crate) fn projection_on(&self, disk: &mut Resolver) -> Arc<Projection> {
        let Shared {
            content, projected, ..
        } = self.latest();
        let names = content
            .members(List::AllowExec)
            .filter(|entry| entry.name().is_some());
        let named: Vec<_> = names
            .map(|entry| entry.look_up(disk).map(|found| found.real))
            .collect();
        let mut projected = projected.lock().unwrap_or_else(PoisonError::into_inner);
        projected.take_if(|projected| projected.named != named);
        let project = || Projected {
            named,
            projection: Arc::new(Projection::of(content, disk)),
        };
        projected.get_or_insert_with(project).projection.clone()
    }

    pub(crate) fn content(&self) -> &Layers {
        &self.latest().content
    }

    fn latest(&self) -> &Shared {
        let mut shared = &*self.0;
        while shared.content.lacks_approvals() {
            let widen = || Box::new(Shared::of(shared.content.with_approvals()));
            shared = shared.widened.get_or_init(widen);
        }
        shared
    }

    pub(crate) fn derived(&self, change: impl FnOnce(&mut Layers)) -> Self {
        let mut content = self.content().clone();
        change(&mut content);
        Self(Arc::new(Shared::of(content)))
    }
}
