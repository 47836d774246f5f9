//! The rules of the threads that act for commands.
//!
//! Commands nest under this domain, which lets the supervisor read their memory and keeps them
//! from its own.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use landlock::AccessFs;

use super::{Builder, Ruleset};
use crate::linux::blueprint::Blueprint;
use crate::linux::bounds::Bounds;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{pin, pin_nearest};
use crate::linux::streams;

/// `None` on the first ABI, where any domain would forbid the renames that the supervisor performs.
pub(in crate::linux) fn for_supervisor(
    blueprint: &Blueprint,
    bounds: &Bounds,
    root: BorrowedFd<'_>,
    standard_streams: &[OwnedFd],
) -> Result<Option<Ruleset>, Failure> {
    if !blueprint.abi.reparents() {
        return Ok(None);
    }
    if blueprint.has_namespaces() || !blueprint.holds_files() {
        // In the envelope, the view's mounts already give it no more than the policy.
        let mut rules = Builder::new(blueprint.abi, AccessFs::Refer.into())?;
        rules.allow(root, AccessFs::Refer)?;
        rules.allow(
            pin(Path::new("/")).to("open the root directory")?,
            AccessFs::Refer,
        )?;
        return rules.finish().map(Some);
    }
    let writing = blueprint.abi.write_rights();
    let mut rules = Builder::new(blueprint.abi, writing)?;
    let projection = bounds.projection();
    let places = projection
        .allowances(Access::Write)
        .iter()
        .map(|allowance| allowance.path());
    for place in places
        .chain(projection.session_scratch())
        .chain(bounds.scratch())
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
