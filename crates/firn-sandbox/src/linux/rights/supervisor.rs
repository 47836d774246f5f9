//! The rules of the threads that act for commands.
//!
//! Commands nest under this domain, which lets the supervisor read their memory and keeps them
//! from its own.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use landlock::AccessFs;

use super::ruleset::{Builder, Ruleset};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{pin, pin_nearest};
use crate::linux::plan::{FOR_TMPDIR, Guarantee, Plan};
use crate::linux::streams;

/// `None` on the first ABI, where any domain would forbid the renames that the supervisor performs.
pub(in crate::linux) fn for_supervisor(
    plan: &Plan,
    root: BorrowedFd<'_>,
    standard_streams: &[OwnedFd],
) -> Result<Option<Ruleset>, Failure> {
    if !plan.abi().reparents() {
        return Ok(None);
    }
    if plan.has_namespaces() || !plan.supervises(Guarantee::Writes) || plan.may_gain_files() {
        // In the envelope, the view's mounts already give it no more than the policy. Without
        // one, it needs the room for whatever is approved.
        let mut rules = Builder::new(plan.abi(), AccessFs::Refer.into())?;
        rules.allow(root, AccessFs::Refer)?;
        rules.allow(
            pin(Path::new("/")).to("open the root directory")?,
            AccessFs::Refer,
        )?;
        return rules.finish().map(Some);
    }
    let writing = plan.abi().write_rights();
    let mut rules = Builder::new(plan.abi(), writing)?;
    let projection = plan.projection();
    let own = plan.private_directory().map(|it| it.join(FOR_TMPDIR));
    let places = projection
        .allowances(Access::Write)
        .iter()
        .map(|allowance| allowance.path());
    for place in places
        .chain(projection.session_scratch())
        .chain(plan.scratch())
        .chain(own.as_deref())
        .chain(["/dev", "/proc"].map(Path::new))
    {
        // From the parent, so that a place can be removed and made again.
        if let Some((_, object)) = pin_nearest(
            root,
            place
                .parent()
                .filter(|above| above.parent().is_some())
                .unwrap_or(place),
        )? {
            rules.allow(object, writing)?;
        }
    }
    for stream in standard_streams
        .iter()
        .filter(|stream| streams::reopenable(stream.as_fd()).is_some_and(|open| open.writes))
    {
        let _ = rules.allow(stream, writing);
    }
    rules.finish().map(Some)
}
