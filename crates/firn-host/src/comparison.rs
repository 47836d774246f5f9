//! Two profiles side by side, as `firn diff` takes them.

use firn_grant::internal::authoring::{Comparison, compare};
use firn_grant::internal::messages::escaped;
use firn_shell::Here;

use crate::stacking::Freezer;
use crate::unfrozen::Reader;
use crate::{ComposeError, ProfileRef, Remark, here};

/// Compares them as bases. The host's own layer is left out: it names each profile's file, so it
/// would always differ.
pub fn compare_profiles(
    old: &ProfileRef,
    new: &ProfileRef,
) -> Result<(Comparison, Vec<Remark>), ComposeError> {
    let ctx = here()?;
    let surroundings = Here::new(ctx.cwd().to_owned());
    let mut freezer = Freezer::new(&ctx);
    let mut load = |role, profile| {
        let mut reader = Reader::new(&ctx, &surroundings);
        let record = reader.base(role, profile)?;
        // A past version would get today's module, and a change in that would go unseen.
        if let Some(module) = reader.borrowed {
            return Err(ComposeError::ModuleOfAPipe { role, module });
        }
        Ok((freezer.alone(&record)?, reader.files))
    };
    let (old, old_files) = load("the old profile", old)?;
    let (new, new_files) = load("the new profile", new)?;
    let shared = old_files.iter().find(|file| new_files.contains(file));
    let mut remarks = freezer.remarks;
    remarks.extend(shared.map(|file| Remark {
        text: format!(
            "both profiles load {}, so no change in it is compared",
            escaped(file)
        ),
        routine: false,
    }));
    Ok((compare(&old, &new), remarks))
}
