//! Directories of the run's own that stand in for the host's, where no mount can.
//!
//! The supervisor leads a path into one as it walks, and then judges the real path like any other.

use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::within;

pub(in crate::linux) const TMP: &str = "/tmp";

/// What lies in the private directory of a sandbox without namespaces. A command may use the first
/// three, and nothing else there.
pub(in crate::linux) const FOR_TMPDIR: &str = "t";
pub(super) const FOR_TMP: &str = "tmp";
pub(super) const FOR_NEIGHBOURS: &str = "beside";
pub(super) const FOR_LISTINGS: &str = "ways";

/// The same, in a directory that a command can list.
pub(super) const HIDDEN_TMP: &str = ".tmp";
pub(super) const HIDDEN_NEIGHBOURS: &str = ".beside";

#[derive(Clone, Default)]
pub(super) struct Doubles {
    /// It holds the names in `/tmp` that lead to no allowance.
    pub(super) tmp: Option<PathBuf>,
    /// Beneath it, each directory on the way to an allowance has a copy that holds only the way.
    pub(super) listings: Option<PathBuf>,
    /// A directory with a granted file in it, and the one that holds the names made beside that.
    pub(super) neighbours: Vec<(PathBuf, PathBuf)>,
}

impl Doubles {
    pub(super) fn is_empty(&self) -> bool {
        self.tmp.is_none() && self.listings.is_none() && self.neighbours.is_empty()
    }

    /// Each of the host's directories with the one that holds the run's own names in it.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let tmp = self.tmp.iter().map(|own| (Path::new(TMP), own.as_path()));
        tmp.chain(self.neighbours.iter().map(|(seen, own)| (&**seen, &**own)))
    }

    /// The host's directory that `real` lists the ways through.
    pub(super) fn listed_by(&self, real: &Path) -> Option<PathBuf> {
        let listings = self.listings.as_deref().filter(|top| within(top, real))?;
        Some(Path::new("/").join(real.strip_prefix(listings).ok()?))
    }

    /// What a command knows `real` as, if that is another path.
    pub(super) fn as_seen(&self, real: &Path) -> Option<PathBuf> {
        let (seen, own) = match self.pairs().find(|(_, own)| within(own, real)) {
            Some(pair) => pair,
            None => return self.listed_by(real),
        };
        Some(
            seen.join(real.strip_prefix(own).ok()?)
                .components()
                .collect(),
        )
    }
}
