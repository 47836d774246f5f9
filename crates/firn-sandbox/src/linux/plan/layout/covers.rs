//! The scratch that an inner envelope shares with an outer one, and the names in it that it covers.

use std::path::Path;

use firn_grant::internal::enforcer::within;

use super::{Layout, Source};
use crate::linux::plan::{Cover, Inherited};

impl Layout {
    pub(super) fn inherit(&mut self, inherited: &Inherited) {
        let shared = inherited.scratch.mounts().iter();
        self.inherited = shared
            .filter(|it| self.source_at(it) == Source::Scratch)
            .cloned()
            .collect();
        self.add_covers(&inherited.covers);
    }

    pub(super) fn add_covers(&mut self, covers: &[Cover]) {
        for Cover { path, is_own } in covers {
            let (top, _) = self.enclosing(path);
            if top != path && self.is_inherited(top) {
                self.add(path, Source::Skeleton);
                self.own.extend(is_own.then(|| path.clone()));
            }
        }
    }

    pub(in crate::linux) fn is_inherited(&self, mount: &Path) -> bool {
        self.inherited.iter().any(|it| it == mount)
    }

    /// Whether the mount only keeps the name of an outer envelope's in its place.
    pub(in crate::linux) fn is_cover(&self, mount: &Path) -> bool {
        self.source_at(mount) == Source::Skeleton
            && self.inherited.iter().any(|top| within(top, mount))
    }
}
