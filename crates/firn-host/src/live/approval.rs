//! The one fragment that would permit a request, frozen before anybody is asked about it.

use std::path::Path;

use firn_grant::internal::authoring::{List, compare};
use firn_grant::internal::enforcer::{Access, Network};
use firn_grant::internal::messages::{Addition, Slot, escaped};
use firn_grant::internal::network::{Destination, Endpoint};
use firn_grant::{Data, Fragment, FreezeCtx, GrantStack, Origin, Policy, Refusal, Request};
use firn_sandbox::internal::Sandboxes;

use crate::Setting;

#[derive(Clone)]
pub(super) struct Approval {
    /// With its real path.
    pub(super) request: Request,
    /// As it was asked for.
    pub(super) spelled: Request,
    /// The same at launch.
    pub(super) addition: Addition,
    /// What is equal for two that would add the same.
    pub(super) key: String,
    pub(super) fragment: Fragment,
    /// Whether it was spelled through a link that the run could have made.
    pub(super) has_doubtful_link: bool,
}

/// Why there is nothing to approve.
pub(super) enum Needless {
    Permitted,
    /// No addition to the base would permit it.
    Barred(Refusal),
    Unfit(String),
}

/// The request that stands for a connection under `stack`.
pub(super) fn connecting(stack: &GrantStack, destination: Destination) -> Request {
    match stack.network() {
        Network::Managed => Request::Connect(destination),
        Network::Open | Network::Offline => Request::Net,
    }
}

impl Approval {
    pub(super) fn of(
        spelled: Request,
        ceiling: &GrantStack,
        ctx: &FreezeCtx,
    ) -> Result<Self, Needless> {
        let refusal = ceiling
            .judge(spelled.clone())
            .err()
            .ok_or(Needless::Permitted)?;
        let Some(addition) = refusal.sole_addition().cloned() else {
            return Err(Needless::Barred(refusal));
        };
        let request = refusal.request().clone();
        let key = addition.to_string();
        let (addition, fragment, has_doubtful_link) =
            match (&request, spelled.access().zip(request.access())) {
                (Request::Connect(to), _) => {
                    let record = Setting::Allow(Endpoint::opening(to)).record();
                    (addition, decode(&record.data, ctx)?, false)
                }
                (_, Some(((access, spelled), (_, real)))) => {
                    for_place(access, spelled, real, ceiling, ctx)?
                }
                _ => return Err(Needless::Barred(refusal)),
            };
        let origin = Origin::new("the approval of").with_flag(addition.to_string());
        let fragment = fragment.with_origin(origin.extension());
        Ok(Self {
            request,
            spelled,
            addition,
            key,
            fragment,
            has_doubtful_link,
        })
    }

    /// As a comparison of profiles lists them.
    pub(super) fn gains(&self, ceiling: &GrantStack) -> Vec<String> {
        let gained = compare(ceiling, &ceiling.as_if_approved(self.fragment.clone())).gained;
        gained.iter().map(ToString::to_string).collect()
    }
}

/// A sandbox shows the links that an allowance is spelled through, so the asker's spelling is kept
/// if it can be. The flag says whether it had a link that the run may change.
fn for_place(
    access: Access,
    spelled: &Path,
    real: &Path,
    ceiling: &GrantStack,
    ctx: &FreezeCtx,
) -> Result<(Addition, Fragment, bool), Needless> {
    let list = if access == Access::Write {
        List::Write
    } else {
        List::Read
    };
    let flag = |path: &Path| Addition::new(Slot::List(list), path);
    if !Sandboxes::can_be_given(real) {
        return Err(Needless::Unfit(format!(
            "it would take the place of the sandbox's own /tmp, /dev or /proc; name something inside it, or start again with {}",
            flag(real)
        )));
    }
    // `None` unless it leads to what was judged.
    let freeze = |path: &Path| {
        let place = Data::tagged("absolute", path.to_str()?);
        let record = Data::record([("fs", Data::record([(list.key(), Data::list([place]))]))]);
        let fragment = decode(&record, ctx).ok()?;
        let policy = Policy::root().extend(fragment.clone());
        let [frozen] = policy.entries(list).next()?.0.frozen() else {
            return None;
        };
        let mut directories = frozen.links().iter().filter_map(|link| link.path.parent());
        let is_doubtful = directories.any(|it| ceiling.judge(Request::Write(it.into())).is_ok());
        (frozen.real() == real).then(|| (flag(frozen.surface()), fragment, is_doubtful))
    };
    let as_real = || freeze(real).map(|(addition, fragment, _)| (addition, fragment, true));
    let frozen = freeze(spelled).filter(|(.., is_doubtful)| !is_doubtful);
    frozen.or_else(as_real).ok_or_else(|| {
        let real = escaped(real);
        Needless::Unfit(format!(
            "no profile can name {real}; it must be Unicode, and must not become a link meanwhile"
        ))
    })
}

fn decode(record: &Data, ctx: &FreezeCtx) -> Result<Fragment, Needless> {
    let decoded = Fragment::decode(record, ctx);
    decoded
        .map(|(fragment, _)| fragment)
        .map_err(|error| Needless::Unfit(error.to_string()))
}
