//! The names that a command sees although it may not read them, because they lead to what it may.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use firn_grant::internal::enforcer::{Access, Projection, floor};

use super::path_map::PathMap;

/// What a sandbox without namespaces shares with the host, with all that lies in it.
pub(super) const SHARED_TREES: [&str; 3] =
    [floor::PROCESSES, floor::TERMINALS, floor::SHARED_MEMORY];

pub(super) struct Ways {
    /// What is reached besides the policy's own places.
    others: Vec<PathBuf>,
    /// Many commands never ask.
    ends: OnceLock<PathMap<()>>,
}

impl Ways {
    pub(super) fn new(others: Vec<PathBuf>) -> Self {
        let ends = OnceLock::new();
        Self { others, ends }
    }

    /// For a projection with more places.
    pub(super) fn afresh(&self) -> Self {
        Self::new(self.others.clone())
    }

    fn ends(&self, projection: &Projection) -> &PathMap<()> {
        self.ends.get_or_init(|| {
            let allowances = projection.allowances(Access::Read).iter();
            let allowances = allowances.chain(projection.allowances(Access::Write));
            let places = allowances.map(|allowance| allowance.path());
            let links = projection.links().iter().map(|link| link.path.as_path());
            let devices = floor::DEVICES.into_iter().chain(floor::TERMINAL_MAKERS);
            let system = devices.chain(floor::DEVICE_LINKS.map(|(link, _)| link));
            let mut ends = PathMap::new();
            (places.filter(|place| !projection.excludes(Access::Read, place)))
                .chain(links)
                .chain(system.chain(SHARED_TREES).map(Path::new))
                .chain(self.others.iter().map(PathBuf::as_path))
                .for_each(|end| ends.insert(end, ()));
            ends
        })
    }

    /// Whether `path` is the end of a way, or lies on one.
    pub(super) fn include(&self, projection: &Projection, path: &Path) -> bool {
        self.ends(projection).beneath(path).next().is_some()
    }

    /// The names in `directory` that lie on one.
    pub(super) fn names_in<'a>(
        &'a self,
        projection: &Projection,
        directory: &'a Path,
    ) -> BTreeSet<&'a OsStr> {
        let ends = self.ends(projection).beneath(directory);
        ends.filter_map(|(end, ())| end.strip_prefix(directory).ok()?.iter().next())
            .collect()
    }
}
