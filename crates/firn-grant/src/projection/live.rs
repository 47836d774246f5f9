//! The projection of a run that is widened, or narrowed from inside.

use std::path::PathBuf;
use std::sync::Arc;

use super::Projection;
use crate::exclusion::{Excluded, ExcludedName};
use crate::path::Link;
use crate::request::Access;

impl Projection {
    /// With the files and the destinations of `wider`, which is its own stack after an approval.
    #[must_use]
    pub fn widened_to(&self, wider: &Self) -> Self {
        let mut widened = self.clone();
        let allowed = Arc::make_mut(&mut widened.allowed);
        allowed.regions.add_all(&wider.allowed.regions);
        allowed.destinations = wider.destinations().clone();
        allowed.followed.clone_from(&wider.allowed.followed);
        allowed.add_links(wider.links().iter());
        widened.refreshed()
    }

    /// Without the programs and the links that a sandbox under `outer` does not have. A layer from
    /// there can claim any link, and can make other interpreters exempt. A name may lead elsewhere now.
    #[must_use]
    pub fn inside(&self, outer: &Self) -> Self {
        let mut inner = self.clone();
        let allowed = Arc::make_mut(&mut inner.allowed);
        allowed.regions.narrow_to(&outer.allowed.regions);
        allowed.links.retain(|link| outer.shows(link));
        // The outer sandbox's holder is asked in their place.
        allowed
            .earlier_projects
            .retain(|count| *count > outer.projects().len());
        inner
    }

    /// With those of these real paths denied that are not yet.
    #[must_use]
    pub fn denying(self: Arc<Self>, mut paths: Vec<PathBuf>) -> Arc<Self> {
        paths.retain(|it| !self.excludes(Access::Read, it));
        if paths.is_empty() {
            return self;
        }
        let mut stricter = Arc::unwrap_or_clone(self);
        let names = paths.iter().map(|it| ExcludedName::at(Excluded::Deny, it));
        Arc::make_mut(&mut stricter.allowed).moved.extend(names);
        Arc::new(stricter.refreshed())
    }

    /// With files of firn's own to read, from the loan of a sandbox around this one.
    #[must_use]
    pub fn with_lent_files(&self, files: &[PathBuf]) -> Self {
        let mut lent = self.clone();
        let regions = &mut Arc::make_mut(&mut lent.allowed).regions;
        files.iter().for_each(|file| regions.add_file(file));
        lent
    }

    pub(crate) fn shows(&self, link: &Link) -> bool {
        self.permits(Access::Read, &link.path) || self.links().binary_search(link).is_ok()
    }
}
