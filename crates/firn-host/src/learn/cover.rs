//! Choosing few directory trees that cover the paths a command needed, and little else.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

/// From this many entries on, a directory is worth naming with exceptions.
pub(super) const CROWD: usize = 8;
/// How many entries each such exception must save.
const SAVING_PER_GAP: usize = 4;

/// Paths in tree order, so that those beneath one are adjacent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Paths(BTreeSet<PathBuf>);

impl Paths {
    pub(super) fn insert(&mut self, path: PathBuf) {
        self.0.insert(path);
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter()
    }

    /// The outermost member that is `path` or lies above it.
    pub(super) fn covering<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().filter(|p| self.0.contains(*p)).last()
    }

    pub(super) fn covers(&self, path: &Path) -> bool {
        self.covering(path).is_some()
    }

    /// The members that are `top` or lie beneath it.
    pub(super) fn within<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let onwards = (Bound::Included(top), Bound::Unbounded);
        let members = self.0.range::<Path, _>(onwards);
        members.take_while(move |path| path.starts_with(top))
    }

    pub(super) fn reaches_into(&self, top: &Path) -> bool {
        self.within(top).next().is_some()
    }

    /// Adds a tree in place of the members that it covers.
    fn absorb(&mut self, tree: &Path) {
        if self.covers(tree) {
            return;
        }
        for covered in self.within(tree).cloned().collect::<Vec<_>>() {
            self.0.remove(&covered);
        }
        self.insert(tree.to_owned());
    }
}

impl FromIterator<PathBuf> for Paths {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

/// What a command needed one kind of access to.
#[derive(Debug, Default)]
pub(super) struct Needs {
    /// Files, and directories with all that they hold.
    pub(super) whole: Paths,
    /// Directories needed for themselves: listed, or given a temporary name. No grant covers a
    /// directory without its contents.
    pub(super) bare: Paths,
    /// Names that need no grant, but that no exception may lie above.
    pub(super) passed: Paths,
}

impl Needs {
    /// The trees to grant, none beneath another. Only a directory that is `mergeable`, given the
    /// number of its entries, stands in for them.
    pub(super) fn cover(&self, mergeable: impl Fn(&Path, usize) -> bool) -> Paths {
        let mut trees = Paths::default();
        for path in self.whole.iter().chain(self.bare.iter()) {
            trees.absorb(path);
        }
        let parents = trees.iter().flat_map(|tree| tree.ancestors().skip(1));
        let parents: Paths = parents.map(Path::to_owned).collect();
        for directory in parents.0.iter().rev() {
            let entries = trees.within(directory).count();
            let tolerated = if entries < CROWD {
                0
            } else {
                entries / SAVING_PER_GAP
            };
            if entries > 1
                && mergeable(directory, entries)
                && self.gaps(directory, tolerated.min(MOST_GAPS)).is_some()
            {
                trees.absorb(directory);
            }
        }
        trees
    }

    /// All the gaps of `tree` if they are few. Otherwise some of its own unused directories and
    /// hidden files, which is where secrets are kept.
    pub(super) fn exceptions(&self, tree: &Path) -> Vec<PathBuf> {
        self.gaps(tree, MOST_GAPS).unwrap_or_else(|| {
            let entries = tree.read_dir().into_iter().flatten().flatten();
            let weighty = entries.filter(|entry| {
                entry.file_name().as_encoded_bytes().starts_with(b".") || entry.path().is_dir()
            });
            let unused = weighty.map(|entry| entry.path());
            let unused = unused.filter(|path| !self.reaches_into(path) && !path.is_symlink());
            BTreeSet::from_iter(unused)
                .into_iter()
                .take(MOST_GAPS)
                .collect()
        })
    }

    fn reaches_into(&self, top: &Path) -> bool {
        [&self.whole, &self.bare, &self.passed]
            .iter()
            .any(|paths| paths.reaches_into(top))
    }

    /// What `tree` holds that was not needed, or `None` if that is more than `limit` entries.
    pub(super) fn gaps(&self, tree: &Path, limit: usize) -> Option<Vec<PathBuf>> {
        let mut gaps = Vec::new();
        let mut pending = vec![tree.to_owned()];
        while let Some(directory) = pending.pop() {
            if self.whole.covers(&directory) {
                continue;
            }
            for entry in directory.read_dir().ok()?.flatten() {
                let path = entry.path();
                match self.reaches_into(&path) {
                    // Excluding a link would exclude its target, and granting one grants nothing.
                    _ if path.is_symlink() => {}
                    true if path.is_dir() => pending.push(path),
                    true => {}
                    false => gaps.push(path),
                }
                if gaps.len() > limit {
                    return None;
                }
            }
        }
        gaps.sort();
        Some(gaps)
    }
}

/// The most exceptions that one tree is given; more would bury the profile.
pub(super) const MOST_GAPS: usize = 12;

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes `files`, needs those not marked `!` (a directory, if it ends in `/`), and gives the
    /// cover with each gap after a `-`.
    fn cover(files: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        let mut needs = Needs::default();
        for file in files.split(' ') {
            let path = root.path().join(file.trim_matches(['!', '/']));
            if file.ends_with('/') {
                std::fs::create_dir_all(&path).unwrap();
                needs.bare.insert(path);
                continue;
            }
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            if !file.starts_with('!') {
                needs.whole.insert(path);
            }
        }
        let short = |path: &Path| path.strip_prefix(&root).unwrap().display().to_string();
        let mut words = Vec::new();
        let trees = needs.cover(|dir, _| dir.starts_with(&root) && dir != root.path());
        for tree in trees.iter() {
            words.push(short(tree));
            let gaps = needs.exceptions(tree);
            words.extend(gaps.iter().map(|gap| format!("-{}", short(gap))));
        }
        words.join(" ")
    }

    #[test]
    fn siblings_merge_only_when_all_were_needed() {
        assert_eq!(cover("a/1 a/2 b/1 b/2 !b/3 c/1"), "a b/1 b/2 c/1");
    }

    #[test]
    fn merging_continues_upwards_but_not_over_a_deeper_gap() {
        assert_eq!(cover("a/x/1 a/x/2 a/3"), "a");
        assert_eq!(cover("a/x/1 !a/x/2 a/3"), "a/3 a/x/1");
    }

    #[test]
    fn a_crowded_directory_is_named_with_its_exceptions() {
        assert_eq!(cover("a/1 a/2 a/3 a/4 a/5 a/6 a/7 a/8 !a/key"), "a -a/key");
    }

    #[test]
    fn a_listed_directory_excepts_what_was_not_opened() {
        assert_eq!(cover("a/ a/1 !a/b/2 a/c/3 !a/c/4"), "a -a/b -a/c/4");
    }

    #[test]
    fn of_too_many_gaps_the_directories_and_hidden_files_are_excepted() {
        let unused: String = (0..MOST_GAPS).map(|n| format!(" !a/{n}")).collect();
        let files = format!("a/ a/used !a/.env !a/keys/1{unused}");
        assert_eq!(cover(&files), "a -a/.env -a/keys");
    }

    #[test]
    fn a_name_that_merely_starts_alike_is_not_beneath() {
        assert_eq!(cover("a/1 a/2 a-b/1 !a-b/2"), "a a-b/1");
    }
}
