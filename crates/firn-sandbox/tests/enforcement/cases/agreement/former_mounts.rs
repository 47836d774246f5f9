//! The places that an envelope had mounted when an approval came. It keeps those mounts, since a
//! process may stand in one, and some limits follow from that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;

use super::model::Model;

#[derive(Default)]
pub(super) struct FormerMounts {
    all: BTreeSet<PathBuf>,
    /// Those that a new mount has been put around.
    carried: BTreeSet<PathBuf>,
    /// Those that had been carried before, or that lay in another that was carried. A copy of each
    /// is left out of sight.
    buried: BTreeSet<PathBuf>,
}

impl FormerMounts {
    pub(super) fn note_before_approval(&mut self, model: &Model<'_>) {
        self.all.extend(model.outermost_places());
    }

    pub(super) fn note_after_approval(&mut self, model: &Model<'_>, approved: PathBuf) {
        // A file that is granted alone brings a mount for the names beside it.
        let room = (approved.parent().map(Path::to_owned))
            .filter(|it| approved.is_file() && !model.allows(Access::Read, it));
        // An inner envelope covers a place in `/tmp` that only an outer one is given.
        let cover =
            Some(approved).filter(|it| it.starts_with("/tmp") && !model.allows(Access::Read, it));
        let mounts = model.outermost_places().chain(cover).chain(room);
        for new in mounts.filter(|it| !self.all.contains(it)) {
            let inside = || self.all.iter().filter(|it| it.starts_with(&new));
            let is_nested = |it: &&PathBuf| inside().any(|top| top != *it && it.starts_with(top));
            let is_copied = |it: &&PathBuf| is_nested(it) || self.carried.contains(*it);
            self.buried.extend(inside().filter(is_copied).cloned());
            self.carried.extend(inside().cloned());
        }
    }

    /// Those that now lie inside a place to write.
    pub(super) fn surrounded<'a>(&'a self, model: &'a Model<'_>) -> impl Iterator<Item = &'a Path> {
        let all = self.all.iter().map(PathBuf::as_path);
        all.filter(|it| model.write_place(it).is_some_and(|top| top != *it))
    }

    pub(super) fn is_buried(&self, real: &Path) -> bool {
        self.buried.contains(real)
    }
}
