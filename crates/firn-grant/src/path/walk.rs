//! Resolving a path one name at a time, past names that do not exist.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{fold, within};

/// Linux's limit on the links in one look-up.
const MAX_LINKS: usize = 40;

/// A symbolic link. Its `path` has a real parent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub path: PathBuf,
    pub target: PathBuf,
}

/// What a name holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Missing,
    Directory,
    File { executable: bool, root_owned: bool },
    Link(PathBuf),
    Other,
}

/// The file system as a walk sees it: by name, or through descriptors.
pub(crate) trait Disk {
    /// Steps from `path`'s parent, where the walk stands, to its last name.
    fn enter(&mut self, path: &Path, name: &OsStr, last: bool) -> Node;
    /// Undoes the latest `enter`.
    fn leave(&mut self) {}
    /// Goes back to the root.
    fn restart(&mut self) {}
}

/// Where a path led, and by which way.
#[derive(Clone, Debug)]
pub(crate) struct Walk {
    pub real: PathBuf,
    /// A link only if links were not to be followed, or form a loop.
    pub node: Node,
    pub hops: Vec<FollowedLink>,
    /// The names that `..` stepped back out of, and whether each was a directory.
    pub left: Vec<(PathBuf, bool)>,
}

/// A link that a walk followed.
#[derive(Clone, Debug)]
pub(crate) struct FollowedLink {
    pub link: Link,
    /// Where the walk would have ended had nothing been there.
    pub unfollowed: PathBuf,
}

/// Resolves the absolute `path`.
pub(crate) fn walk(disk: &mut impl Disk, path: &Path, follow_last: bool) -> Walk {
    walk_from(disk, Path::new(""), path, follow_last)
}

/// Resolves `path` from the real directory `start`, where the disk stands.
pub(super) fn walk_from(
    disk: &mut impl Disk,
    start: &Path,
    path: &Path,
    follow_last: bool,
) -> Walk {
    let mut real = PathBuf::with_capacity(start.as_os_str().len() + 1 + path.as_os_str().len());
    real.push(start);
    let mut walk = Walk {
        real,
        node: Node::Directory,
        hops: Vec::new(),
        left: Vec::new(),
    };
    let mut next = walk.advance(disk, path, follow_last);
    while let Some(path) = next {
        next = walk.advance(disk, &path, follow_last);
    }
    walk
}

impl Walk {
    /// Walks as far as the next link, and gives the path to go on with.
    fn advance(&mut self, disk: &mut impl Disk, path: &Path, follow_last: bool) -> Option<PathBuf> {
        let mut rest = path.components();
        while let Some(component) = rest.next() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => self.step_back(disk),
                Component::Prefix(_) | Component::RootDir => {
                    self.real.push(component);
                    self.node = Node::Directory;
                    disk.restart();
                }
                Component::Normal(name) => {
                    let last = rest.clone().next().is_none();
                    self.real.push(name);
                    self.node = disk.enter(&self.real, name, last);
                    if let Node::Link(target) = &self.node
                        && (follow_last || !last)
                        && self.hops.len() < MAX_LINKS
                    {
                        return Some(self.follow(disk, target.clone(), rest.as_path()));
                    }
                }
            }
        }
        None
    }

    fn step_back(&mut self, disk: &mut impl Disk) {
        if self.real.parent().is_some() {
            self.left
                .push((self.real.clone(), self.node == Node::Directory));
            self.real.pop();
            self.node = Node::Directory;
            disk.leave();
        }
    }

    fn follow(&mut self, disk: &mut impl Disk, target: PathBuf, rest: &Path) -> PathBuf {
        let onward = target.join(rest);
        let path = self.real.clone();
        let unfollowed = fold(&path.join(rest));
        self.hops.push(FollowedLink {
            link: Link { path, target },
            unfollowed,
        });
        self.real.pop();
        self.node = Node::Directory;
        disk.leave();
        onward
    }

    pub(crate) fn links(&self) -> impl Iterator<Item = &Link> {
        self.hops.iter().map(|hop| &hop.link)
    }

    /// Every name that the walk passed, other than its end and that end's ancestors.
    pub(crate) fn route(&self) -> Vec<PathBuf> {
        let links = self.links().map(|link| &link.path);
        let detours = links.chain(self.left.iter().map(|(path, _)| path));
        let mut passed = HashSet::new();
        for detour in detours {
            // A name that is there already has brought its ancestors.
            let mut names = detour.ancestors();
            names.all(|name| !within(name, &self.real) && passed.insert(name));
        }
        let mut route = Vec::from_iter(passed.into_iter().map(Path::to_owned));
        route.sort();
        route
    }

    /// The bytes of all that it keeps about its way, which links can make far longer than the path.
    pub(super) fn detour_bytes(&self) -> usize {
        let links = self.links().flat_map(|link| [&link.path, &link.target]);
        let kept = links.chain(self.left.iter().map(|(path, _)| path));
        kept.map(|path| path.as_os_str().len()).sum()
    }

    pub(crate) fn is_program(&self) -> bool {
        matches!(
            self.node,
            Node::File {
                executable: true,
                ..
            }
        )
    }

    pub(crate) fn is_root_owned(&self) -> bool {
        matches!(
            self.node,
            Node::File {
                root_owned: true,
                ..
            }
        )
    }
}
