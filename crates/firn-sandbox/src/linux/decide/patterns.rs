//! What patterns add to a verdict.

use std::path::Path;

use firn_grant::internal::enforcer::Access;
use rustix::io::Errno;

use super::facts::{Contents, Place, Zone};
use super::judge::Findings;
use crate::decision::{Attempt, FileKind, FileUse, Location, Rule};
use crate::linux::plan::Plan;

/// Refuses a name that matches, or that was reached through a link that does.
pub(super) fn unmatched<H>(
    plan: &Plan,
    access: Access,
    place: &Place<H>,
    is_directory: bool,
) -> Result<(), Rule> {
    let links = place.links.iter().map(|link| (link, false));
    let own = (place.zone != Zone::Nameless).then_some((&place.path, is_directory));
    let mut names = own.into_iter().chain(links);
    names.try_for_each(|(path, is_directory)| at(plan, access, path, is_directory))
}

fn at(plan: &Plan, access: Access, path: &Path, is_directory: bool) -> Result<(), Rule> {
    match plan.pattern_against(access, path, is_directory) {
        Some(under) => Err(Rule::Matches(under.kind(), under.real().into())),
        None => Ok(()),
    }
}

/// Such a link may lead to a place where the kernel would permit a write, so none is handed back.
pub(super) fn follows_a_match<H>(plan: &Plan, place: &Place<H>) -> bool {
    let mut links = place.links.iter();
    links.any(|link| at(plan, Access::Write, link, false).is_err())
}

/// Refuses to move a directory if that would uncover a match in it, or plant one.
pub(super) fn keeps_matches(
    found: &mut Findings,
    contents: &Contents,
    from: &Path,
    to: &Path,
) -> Result<(), Errno> {
    let names = match contents {
        Contents::Immaterial => return Ok(()),
        // `mv` then copies, and each name that it reads or makes is judged.
        Contents::Unknown => return Err(Errno::XDEV),
        Contents::Names(names) => names,
    };
    for (name, is_directory) in names {
        let (old, new) = (from.join(name), to.join(name));
        for access in [Access::Read, Access::Write] {
            let [before, after] = [&old, &new].map(|it| at(found.plan, access, it, *is_directory));
            let kind = if *is_directory {
                FileKind::Directory
            } else {
                FileKind::File
            };
            let (usage, real, found_there, rule) = match (before, after) {
                (Err(rule), Ok(())) => (FileUse::Remove, old, Some(kind), rule),
                (Ok(()), Err(rule)) => (FileUse::Make, new, None, rule),
                _ => continue,
            };
            let location = Location {
                real,
                spelled: None,
                found: found_there,
            };
            found.note(Attempt::File(usage, location), Err(rule));
            return Err(Errno::ACCESS);
        }
    }
    Ok(())
}
