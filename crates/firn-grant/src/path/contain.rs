//! The one place that decides whether a path lies inside another.

use std::cmp::Ordering;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// Whether `path` is `root` or lies beneath it. Both are absolute and have no `.` or `..`.
pub fn within(root: &Path, path: &Path) -> bool {
    if cfg!(windows) {
        return super::windows::within(&root.to_string_lossy(), &path.to_string_lossy());
    }
    let root = root.as_os_str().as_encoded_bytes();
    match path.as_os_str().as_encoded_bytes().strip_prefix(root) {
        Some(rest) => matches!(rest, [] | [b'/', ..]) || root == b"/",
        None => false,
    }
}

/// The order of `Path` for such paths, several times faster: a tree's contents follow it directly.
pub fn tree_order(a: &Path, b: &Path) -> Ordering {
    if cfg!(windows) {
        return a.cmp(b);
    }
    let [a, b] = [a, b].map(|path| path.as_os_str().as_encoded_bytes());
    // Neighbours share long beginnings, which are passed a word at a time.
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let shared = 8 * words.take_while(|(x, y)| x == y).count();
    match a[shared..].iter().zip(&b[shared..]).find(|(x, y)| x != y) {
        Some((b'/', _)) => Ordering::Less,
        Some((_, b'/')) => Ordering::Greater,
        Some((x, y)) => x.cmp(y),
        None => a.len().cmp(&b.len()),
    }
}

/// As [`within`], on a volume that ignores case and Unicode composition.
pub(crate) fn within_folded(root: &Path, path: &Path) -> bool {
    let mut names = path.iter();
    root.iter()
        .all(|name| names.next().is_some_and(|other| same_folded(name, other)))
}

fn same_folded(a: &OsStr, b: &OsStr) -> bool {
    a == b || matches!((a.to_str(), b.to_str()), (Some(a), Some(b)) if folded(a).eq(folded(b)))
}

/// The one spelling that such a volume takes all others for.
pub(crate) fn folded(name: &str) -> impl Iterator<Item = char> {
    let upper = name.nfd().flat_map(char::to_uppercase);
    upper.flat_map(char::to_lowercase)
}

/// What is left of `path` after `root`, if it lies within it.
pub(crate) fn beneath(root: &Path, path: &Path) -> Option<PathBuf> {
    within(root, path).then(|| path.iter().skip(root.iter().count()).collect())
}

/// Removes `.` and `..` without asking the disk.
pub(crate) fn fold(path: &Path) -> PathBuf {
    let mut folded = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = folded.pop(),
            other => folded.push(other),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_prefix_is_not_containment() {
        assert!(within(Path::new("/a"), Path::new("/a/b")));
        assert!(within(Path::new("/"), Path::new("/a")));
        assert!(!within(Path::new("/a"), Path::new("/ab")));
        assert!(!within(Path::new("/a/b"), Path::new("/a")));
    }

    #[test]
    fn tree_order_is_the_order_of_paths() {
        let paths = [
            "/",
            "/a",
            "/a/b",
            "/a-b",
            "/a.b/c",
            "/a/b/c",
            "/ab",
            "/\u{1}",
            "/é",
            "/usr/lib",
            "/usr/lib/a",
            "/usr/lib-a",
            "/usr/lib/a/long/name",
            "/usr/lib/a/long-name",
        ];
        for (a, b) in paths
            .iter()
            .flat_map(|a| paths.map(|b| (Path::new(a), Path::new(b))))
        {
            assert_eq!(tree_order(a, b), a.cmp(b), "{a:?} {b:?}");
        }
    }

    #[test]
    fn folding_ignores_case_and_composition() {
        let root = Path::new("/w/caf\u{e9}/.ssh");
        assert!(within_folded(
            root,
            Path::new("/W/CAFE\u{301}/.\u{17f}SH/id")
        ));
        assert!(!within_folded(root, Path::new("/w/cafe/.ssh")));
        assert!(!within_folded(root, Path::new("/w/caf\u{e9}")));
    }
}
