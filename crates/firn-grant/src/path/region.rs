//! Sets of paths, closed under union and intersection.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{tree_order, within};

/// A real path that may be used: a whole tree, or one program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    #[serde(with = "crate::path::lossless")]
    path: PathBuf,
    tree: bool,
}

impl Allowance {
    pub(crate) fn tree(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            tree: true,
        }
    }

    pub(crate) fn file(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            tree: false,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False only for one named program.
    pub fn is_tree(&self) -> bool {
        self.tree
    }

    fn covers(&self, path: &Path) -> bool {
        within(&self.path, path) && (self.tree || within(path, &self.path))
    }

    fn includes(&self, other: &Self) -> bool {
        self.covers(&other.path) && (self.tree || !other.tree)
    }
}

/// Allowances in path order, none inside another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Region(Vec<Allowance>);

impl Region {
    pub(crate) fn everything() -> Self {
        Self(vec![Allowance::tree(Path::new("/"))])
    }

    pub(crate) fn allowances(&self) -> &[Allowance] {
        &self.0
    }

    /// A tree's contents sort straight after it, so only one member can cover a path.
    fn candidate(&self, path: &Path) -> Option<&Allowance> {
        if cfg!(windows) {
            return self.0.iter().find(|member| member.covers(path));
        }
        let after = self
            .0
            .partition_point(|member| tree_order(&member.path, path).is_le());
        self.0.get(after.checked_sub(1)?)
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        self.candidate(path)
            .is_some_and(|member| member.covers(path))
    }

    pub(crate) fn includes(&self, other: &Allowance) -> bool {
        self.candidate(&other.path)
            .is_some_and(|member| member.includes(other))
    }

    /// Whether some member lies at or beneath `path`.
    pub(crate) fn reaches_into(&self, path: &Path) -> bool {
        let first = self
            .0
            .partition_point(|member| tree_order(&member.path, path).is_lt());
        self.0
            .get(first)
            .is_some_and(|member| within(path, &member.path))
    }

    pub(crate) fn with(self, more: impl IntoIterator<Item = Allowance>) -> Self {
        self.0.into_iter().chain(more).collect()
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let ours = self.0.iter().filter(|member| other.includes(member));
        let theirs = other.0.iter().filter(|member| self.includes(member));
        ours.chain(theirs).cloned().collect()
    }
}

impl FromIterator<Allowance> for Region {
    fn from_iter<I: IntoIterator<Item = Allowance>>(members: I) -> Self {
        let mut members: Vec<_> = members.into_iter().collect();
        members.sort_by(|a, b| tree_order(&a.path, &b.path).then(b.tree.cmp(&a.tree)));
        members.dedup_by(|later, kept| kept.includes(later));
        Self(members)
    }
}
