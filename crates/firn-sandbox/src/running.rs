//! How far a projection restricts running programs.

use std::path::Path;

use firn_grant::internal::enforcer::{Access, Excluded, Projection};

/// Whether every program that is not excluded may run.
pub(crate) fn runs_everywhere(projection: &Projection) -> bool {
    let mut allowances = projection.allowances(Access::Run).iter();
    allowances.any(|allowance| allowance.path() == Path::new("/"))
}

/// Whether some program is excluded from running, by place or by name.
pub(crate) fn excludes_programs(projection: &Projection) -> bool {
    let mut exclusions = projection.exclusions().iter();
    !projection.denied_names().is_empty()
        || exclusions.any(|exclusion| exclusion.kind() == Excluded::Run)
}

pub(crate) fn restricts_running(projection: &Projection) -> bool {
    !runs_everywhere(projection) || excludes_programs(projection)
}
