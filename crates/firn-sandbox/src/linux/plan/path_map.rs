//! A map from real paths, searched for every exclusion at launch and every supervised call.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::{tree_order, within};

/// In tree order, so that what lies beneath a path follows it directly.
#[derive(Clone)]
pub(super) struct PathMap<T>(Vec<(PathBuf, T)>);

impl<T> PathMap<T> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    fn position(&self, path: &Path) -> Result<usize, usize> {
        self.0.binary_search_by(|(key, _)| tree_order(key, path))
    }

    pub(super) fn insert(&mut self, path: &Path, value: T) {
        match self.position(path) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (path.into(), value)),
        }
    }

    pub(super) fn remove(&mut self, path: &Path) {
        if let Ok(index) = self.position(path) {
            self.0.remove(index);
        }
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.position(path).is_ok()
    }

    pub(super) fn get_mut(&mut self, path: &Path) -> Option<&mut T> {
        self.position(path).ok().map(|at| &mut self.0[at].1)
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&Path, &mut T)> {
        self.0.iter_mut().map(|(key, value)| (key.as_path(), value))
    }

    /// The entries at or under `path`, each after those above it.
    pub(super) fn beneath<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a Path, &'a T)> {
        let (Ok(first) | Err(first)) = self.position(path);
        self.0[first..]
            .iter()
            .map(|(key, value)| (key.as_path(), value))
            .take_while(move |(key, _)| within(path, key))
    }

    /// The deepest entry at or above `path`.
    pub(super) fn enclosing(&self, mut path: &Path) -> Option<(&Path, &T)> {
        loop {
            let (key, value) = match self.position(path) {
                Ok(at) => &self.0[at],
                Err(after) => &self.0[after.checked_sub(1)?],
            };
            if within(key, path) {
                return Some((key, value));
            }
            // Whatever encloses the path also encloses the entry just before it.
            path = shared_directory(path, key)?;
        }
    }
}

/// The deepest directory above both, other than the root.
fn shared_directory<'a>(one: &'a Path, other: &Path) -> Option<&'a Path> {
    let (one, other) = (one.as_os_str().as_bytes(), other.as_os_str().as_bytes());
    let shared = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let end = one[..shared].iter().rposition(|byte| *byte == b'/')?;
    (end > 0).then(|| OsStr::from_bytes(&one[..end]).as_ref())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PATH: &str = "(/(a|b|a-|ab)){1,4}";

    proptest! {
        #[test]
        fn searches_agree_with_a_scan(keys in prop::collection::btree_set(PATH, 0..12), path in PATH) {
            let (mut map, path) = (PathMap::new(), Path::new(&path));
            let keys = || keys.iter().map(Path::new);
            keys().for_each(|key| map.insert(key, ()));

            let deepest = keys().filter(|key| path.starts_with(key)).max();
            prop_assert_eq!(map.enclosing(path).map(|(key, ())| key), deepest);
            let mut under: Vec<_> = keys().filter(|key| key.starts_with(path)).collect();
            under.sort();
            prop_assert_eq!(map.beneath(path).map(|(key, ())| key).collect::<Vec<_>>(), under);
        }
    }
}
