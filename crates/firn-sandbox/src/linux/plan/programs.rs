//! Where Landlock's rules for running must be wider than the policy.
//!
//! A rule sticks to an object, and an allowance names a path. Inside a writable place that path
//! may be made anew at any time, so the rule goes on the whole place, and the supervisor checks each
//! program's path. A caller that outruns that check gains nothing: it could have copied the program.

use std::path::Path;

use firn_grant::internal::enforcer::{Access, Allowance, Projection};

use super::layout::Layout;

/// Whether some rule covers more than its allowance.
pub(super) fn need_wider_rules(projection: &Projection, layout: Option<&Layout>) -> bool {
    let is_absent = |place| layout.is_some_and(|layout| layout.enclosing(place).1.is_awaited());
    let is_wide = |allowance: &Allowance| {
        writable_place(projection, allowance.path())
            .is_some_and(|place| place != allowance.path() || is_absent(place))
    };
    projection.allowances(Access::Run).iter().any(is_wide)
}

/// The place to write that holds `path`. The whole disk does not count.
pub(in crate::linux) fn writable_place<'a>(
    projection: &'a Projection,
    path: &Path,
) -> Option<&'a Path> {
    let mut places = projection
        .allowances(Access::Write)
        .iter()
        .map(Allowance::path);
    places
        .find(|place| path.starts_with(place) && place.parent().is_some())
        .filter(|_| projection.permits(Access::Write, path))
}
