//! A stack's patterns, gathered by the directory that they lie under.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::names::{Compiled, Names};
use crate::exclusion::{Excluded, ExcludedName, Exclusion};
use crate::layers::Layers;
use crate::path::{Resolver, tree_order};

/// The entries of one kind whose `under` has one name.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PatternSet {
    under: ExcludedName,
    entries: Vec<Names>,
    #[serde(skip)]
    compiled: Compiled,
}

impl PatternSet {
    pub(crate) fn all_of(stack: &Layers) -> Vec<Arc<Self>> {
        let mut sets = BTreeMap::<_, Vec<_>>::new();
        for kind in [Excluded::Deny, Excluded::Readonly] {
            for (under, names) in stack.members(kind.list()).filter_map(|it| it.pattern()) {
                let under = ExcludedName::at(kind, under.surface());
                sets.entry(under).or_default().push(names.clone());
            }
        }
        let set = |(under, entries)| Self {
            under,
            entries,
            compiled: Compiled::default(),
        };
        sets.into_iter().map(set).map(Arc::new).collect()
    }
}

impl PartialEq for PatternSet {
    fn eq(&self, other: &Self) -> bool {
        self.under == other.under && self.entries == other.entries
    }
}

/// A directory with patterns in it, where its name leads now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PatternTree {
    under: Exclusion,
    set: Arc<PatternSet>,
    /// Whether only an object's own name decides, wherever in the tree it lies.
    is_floating: bool,
}

impl PatternTree {
    /// The directory, which is not itself excluded.
    pub fn under(&self) -> &Exclusion {
        &self.under
    }

    pub(crate) fn entries(&self) -> &[Names] {
        &self.set.entries
    }

    fn excludes(&self, real: &Path, is_directory: bool) -> bool {
        let PatternSet {
            entries, compiled, ..
        } = &*self.set;
        let folds = self.under.folds_names();
        let relative = self.under.remainder(real);
        relative.is_some_and(|path| compiled.excludes(entries, path, is_directory, folds))
    }
}

/// In the order of their directories.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PatternTrees {
    trees: Vec<PatternTree>,
    /// Whether any needs more than an exact comparison.
    folds: bool,
}

impl PatternTrees {
    pub(crate) fn resolve<'a>(
        sets: impl Iterator<Item = &'a Arc<PatternSet>>,
        disk: &mut Resolver,
    ) -> Self {
        let tree = |set: &Arc<PatternSet>| {
            let mut lines = set.entries.iter().flat_map(Names::lines);
            PatternTree {
                under: set.under.resolve_directory(disk),
                is_floating: lines.all(|line| line.is_floating()),
                set: Arc::clone(set),
            }
        };
        let mut trees: Vec<_> = sets.map(tree).collect();
        trees.sort_by(|a, b| tree_order(a.under.real(), b.under.real()));
        Self {
            folds: trees.iter().any(|tree| tree.under.folds_names()),
            trees,
        }
    }

    pub(crate) fn refreshed(&self, disk: &mut Resolver) -> Self {
        Self::resolve(self.trees.iter().map(|tree| &tree.set), disk)
    }

    pub(crate) fn all(&self) -> &[PatternTree] {
        &self.trees
    }

    /// The trees that hold `real`.
    fn around(&self, real: &Path) -> Vec<&PatternTree> {
        if self.folds || self.trees.len() <= 1 {
            let trees = self.trees.iter();
            return trees.filter(|tree| tree.under.covers(real)).collect();
        }
        let at = |directory: &Path| {
            let order = |tree: &PatternTree| tree_order(tree.under.real(), directory);
            let from = self.trees.partition_point(|tree| order(tree).is_lt());
            let onward = &self.trees[from..];
            &onward[..onward.partition_point(|tree| order(tree).is_eq())]
        };
        real.ancestors().flat_map(at).collect()
    }

    pub(crate) fn excluding(
        &self,
        kinds: &[Excluded],
        real: &Path,
        is_directory: bool,
    ) -> Option<&PatternTree> {
        let mut trees = self.around(real).into_iter();
        trees.find(|tree| kinds.contains(&tree.under.kind()) && tree.excludes(real, is_directory))
    }

    /// Whether the names in a directory, which matches at neither path, could match otherwise at
    /// `to` than at `from`.
    pub(crate) fn tell_apart(&self, from: &Path, to: &Path) -> bool {
        let (before, after) = (self.around(from), self.around(to));
        let same = |(a, b): (&&PatternTree, &&PatternTree)| std::ptr::eq(*a, *b) && a.is_floating;
        before.len() != after.len() || !before.iter().zip(&after).all(same)
    }
}
