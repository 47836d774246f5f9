//! Making file trees, and comparing them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use libc::{S_IFDIR, S_IFLNK, S_IFMT, S_IFREG};

use super::calls::ATTRIBUTE;

/// A program that does nothing, to be copied.
pub(crate) const TRUE: &str = "/usr/bin/true";

/// Makes each of `file, directory/, link -> target, program*`. A file holds its own name.
pub(crate) fn make(root: &Path, entries: &str) {
    for entry in entries.split(", ") {
        let (name, target) = entry.split_once(" -> ").unzip();
        let path = root.join(name.unwrap_or(entry).trim_end_matches('*'));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match target {
            Some(target) => symlink(target, path),
            None if entry.ends_with('/') => fs::create_dir_all(path),
            None if entry.ends_with('*') => fs::copy(TRUE, path).map(drop),
            None => fs::write(path, entry),
        }
        .unwrap();
    }
}

/// Removes a tree, whatever its modes.
pub(crate) fn remove(path: &Path) {
    if path.symlink_metadata().unwrap().is_dir() {
        set_mode(path, 0o700);
        children(path).iter().for_each(|child| remove(child));
        fs::remove_dir(path).unwrap();
    } else {
        fs::remove_file(path).unwrap();
    }
}

#[derive(PartialEq)]
pub(crate) struct Snapshot(BTreeMap<PathBuf, Node>);

#[derive(PartialEq)]
struct Node {
    mode: u32,
    owner: (u32, u32),
    links: u64,
    /// Tests set times only to the first day of 1970.
    backdated: bool,
    has_attribute: bool,
    contents: Vec<u8>,
}

impl Node {
    fn is_directory(&self) -> bool {
        self.mode & S_IFMT == S_IFDIR
    }
}

impl Snapshot {
    pub(crate) fn of(root: &Path) -> Self {
        let mut snapshot = Self(BTreeMap::new());
        snapshot.add(root);
        snapshot
    }

    fn add(&mut self, path: &Path) {
        let found = path.symlink_metadata().unwrap();
        let needed = if found.is_dir() { 0o500 } else { 0o400 };
        let locked = found.mode() & needed != needed;
        if locked {
            set_mode(path, 0o700);
        }
        let mut contents = Vec::new();
        match found.mode() & S_IFMT {
            S_IFDIR => children(path).iter().for_each(|child| self.add(child)),
            S_IFREG => contents = fs::read(path).unwrap(),
            S_IFLNK => contents = fs::read_link(path).unwrap().into_os_string().into_vec(),
            _ => {}
        }
        let node = Node {
            mode: found.mode(),
            owner: (found.uid(), found.gid()),
            links: found.nlink(),
            backdated: found.mtime() < 86_400,
            has_attribute: rustix::fs::lgetxattr(path, ATTRIBUTE, &mut [0_u8; 8]).is_ok(),
            contents,
        };
        if locked {
            set_mode(path, found.mode());
        }
        self.0.insert(path.into(), node);
    }

    /// Puts back the directories, files and links that differ. The others stay the same objects.
    pub(crate) fn restore(&self) {
        let now = Self::of(self.0.keys().next().unwrap());
        let stays = |path: &Path| match (self.0.get(path), now.0.get(path)) {
            (Some(old), Some(new)) if old.is_directory() && new.is_directory() => true,
            (old, new) => old == new,
        };
        let strays = now.0.keys().filter(|path| !stays(path));
        strays
            .filter(|path| path.symlink_metadata().is_ok())
            .for_each(|path| remove(path));
        for (path, node) in self
            .0
            .iter()
            .filter(|(path, node)| now.0.get(*path) != Some(node))
        {
            match node.mode & S_IFMT {
                S_IFLNK => symlink(OsStr::from_bytes(&node.contents), path).unwrap(),
                S_IFDIR => fs::create_dir_all(path).unwrap(),
                _ => fs::write(path, &node.contents).unwrap(),
            }
            if node.mode & S_IFMT != S_IFLNK {
                set_mode(path, node.mode);
                let _ = rustix::fs::removexattr(path, ATTRIBUTE);
                fs::File::open(path)
                    .unwrap()
                    .set_modified(std::time::SystemTime::now())
                    .unwrap();
            }
        }
    }

    /// `None` if nothing was there.
    pub(crate) fn is_directory(&self, path: &Path) -> Option<bool> {
        self.0.get(path).map(Node::is_directory)
    }

    /// The paths that differ, other than in how many names they have.
    pub(crate) fn changed<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Path> {
        let essence = |node: &'a Node| (node.mode, node.owner, &node.contents);
        let paths = self.0.keys().chain(other.0.keys());
        paths
            .filter(move |path| self.0.get(*path).map(essence) != other.0.get(*path).map(essence))
            .map(PathBuf::as_path)
    }

    /// A line for each path that differs.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let paths: std::collections::BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let shown = |node: Option<&Node>| match node {
            None => "nothing".into(),
            Some(Node {
                mode,
                owner,
                links,
                backdated,
                has_attribute,
                contents,
            }) => {
                format!(
                    "{mode:o} {owner:?} {links} links, {} bytes, backdated {backdated}, attribute {has_attribute}",
                    contents.len()
                )
            }
        };
        let differing = paths
            .into_iter()
            .filter(|path| self.0.get(*path) != other.0.get(*path));
        differing
            .map(|path| {
                format!(
                    "{path:?}: {} against {}",
                    shown(self.0.get(path)),
                    shown(other.0.get(path))
                )
            })
            .collect()
    }
}

pub(crate) fn children(directory: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = directory
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    children.sort();
    children
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}
