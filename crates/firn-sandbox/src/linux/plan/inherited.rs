//! What the plan of an inner sandbox takes from the one that asked for it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::floor::SHARED_MEMORY;
use firn_grant::internal::enforcer::{Access, Exclusion, lossless, within};
use serde::{Deserialize, Serialize};

use super::doubles::TMP;
use super::{Ground, Plan, Source};

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::linux) struct Inherited {
    pub(in crate::linux) scratch: SharedScratch,
    pub(in crate::linux) covers: Vec<Cover>,
    /// Whether the two have one closed network.
    pub(in crate::linux) shares_loopback: bool,
    /// Whether the outer one holds a project.
    pub(in crate::linux) has_holder: bool,
    pub(in crate::linux) umask: u32,
    /// The outermost sandbox's limit. The kernel counts all that share its user namespace as one.
    pub(in crate::linux) most_processes: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::linux) enum SharedScratch {
    /// Where an envelope has its scratch mounted. A sandbox that has none has no such places.
    Mounts(#[serde(with = "lossless")] Vec<PathBuf>),
    /// Without namespaces, the directory that `TMPDIR` names, and the double for `/tmp`.
    Directories {
        #[serde(with = "lossless")]
        tmpdir: PathBuf,
        #[serde(with = "lossless")]
        tmp: Option<PathBuf>,
    },
}

/// A name in the scratch on which an outer envelope has a mount. Removing it from another mount
/// namespace would take that mount off, so an inner envelope has a read-only one there.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::linux) struct Cover {
    #[serde(with = "lossless")]
    pub(in crate::linux) path: PathBuf,
    /// Whether firn made the place for the run.
    pub(in crate::linux) is_own: bool,
}

const SCRATCH_MOUNTS: [&str; 2] = [TMP, SHARED_MEMORY];

impl SharedScratch {
    pub(in crate::linux) fn mounts(&self) -> &[PathBuf] {
        match self {
            Self::Mounts(directories) => directories,
            Self::Directories { .. } => &[],
        }
    }

    pub(in crate::linux) fn directories(&self) -> impl Iterator<Item = &Path> {
        let (tmpdir, tmp) = match self {
            Self::Mounts(_) => (None, None),
            Self::Directories { tmpdir, tmp } => (Some(tmpdir), tmp.as_ref()),
        };
        tmpdir.into_iter().chain(tmp).map(PathBuf::as_path)
    }
}

impl Cover {
    pub(in crate::linux) fn may_lie_at(path: &Path) -> bool {
        SCRATCH_MOUNTS.iter().any(|top| within(top.as_ref(), path))
    }
}

impl Plan {
    pub(in crate::linux) fn inherited(&self) -> Option<&Inherited> {
        self.inherited.as_deref()
    }

    /// What a sandbox inside this one is to share.
    pub(in crate::linux) fn scratch_to_share(&self) -> SharedScratch {
        match (&self.ground, self.scratch()) {
            (Ground::Envelope { layout, .. }, _) => {
                let mounts = SCRATCH_MOUNTS.map(PathBuf::from).into_iter();
                let is_own = |it: &PathBuf| {
                    layout.enclosing(it).0 == it && layout.source_at(it) == Source::Scratch
                };
                SharedScratch::Mounts(mounts.filter(is_own).collect())
            }
            (Ground::Host { .. }, Some(tmpdir)) => SharedScratch::Directories {
                tmpdir: tmpdir.into(),
                tmp: self.sight.double_for_tmp().map(Path::to_owned),
            },
            (Ground::Host { .. }, None) => SharedScratch::Mounts(Vec::new()),
        }
    }

    /// Without namespaces, the sandbox's private directory and what it shares of another's.
    pub(in crate::linux) fn own_directories(&self) -> impl Iterator<Item = &Path> {
        let shared = self
            .inherited()
            .into_iter()
            .flat_map(|it| it.scratch.directories());
        self.private_directory().into_iter().chain(shared)
    }

    /// An inner sandbox's scratch has the outer one's files, so its layers can exclude those.
    pub(in crate::linux) fn exclusion_in_scratch(
        &self,
        access: Access,
        path: &Path,
    ) -> Option<&Exclusion> {
        let exclusion = self
            .projection
            .exclusion_against(access, &self.named_by_layers(path)?)?;
        let above = exclusion.real().parent()?;
        self.is_scratch_as_seen(above).then_some(exclusion)
    }

    /// How an inner firn spells a path in the scratch. `None` in an outermost sandbox.
    pub(super) fn named_by_layers<'p>(&self, path: &'p Path) -> Option<Cow<'p, Path>> {
        self.inherited()?;
        Some(self.as_seen(path).map_or(path.into(), Cow::Owned))
    }

    pub(in crate::linux) fn is_scratch_as_seen(&self, path: &Path) -> bool {
        let is_doubled = self.sight.double_for_tmp().is_some() && within(TMP.as_ref(), path);
        self.is_scratch(path) || (is_doubled && !self.projection.allows(Access::Read, path))
    }
}
