//! Resolving many paths by name while asking the disk about each entry once.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::descriptor::standard_stream;
use super::walk::{Disk, Node, Walk, walk_from};

const DATA_VOLUME: &str = "/System/Volumes/Data";
/// Each try hashes the path so far, so that to try them all would take the square of its length.
const MOST_SHORTCUTS: usize = 16;

/// One look at the disk. It remembers what it saw, so it serves one question and is dropped.
#[derive(Default)]
pub(crate) struct Resolver {
    seen: HashMap<OsString, Node>,
    /// Whether each directory that was tried folds names.
    folding: HashMap<OsString, bool>,
    /// How many names the current walk has gone past the last directory.
    lost: usize,
    /// Over all of its walks.
    detour_bytes: usize,
}

impl Resolver {
    pub(crate) fn resolve(&mut self, path: &Path) -> Walk {
        let (start, rest) = self.shortcut(path).unwrap_or((Path::new(""), path));
        self.restart();
        let mut walk = walk_from(self, start, rest, true);
        self.detour_bytes += walk.detour_bytes();
        if !cfg!(target_os = "linux") {
            walk.real = true_name(&walk.real);
        }
        walk
    }

    pub(crate) fn detour_bytes(&self) -> usize {
        self.detour_bytes
    }

    /// Splits `path` after the deepest real directory in it that an earlier walk has passed.
    fn shortcut<'a>(&self, path: &'a Path) -> Option<(&'a Path, &'a Path)> {
        let text = path.to_str()?;
        let slashes = text.bytes().enumerate().filter(|(_, byte)| *byte == b'/');
        let mut splits = slashes
            .rev()
            .take(MOST_SHORTCUTS)
            .map(|(at, _)| text.split_at(at));
        let (known, rest) =
            splits.find(|(start, _)| self.seen.get(OsStr::new(start)) == Some(&Node::Directory))?;
        Some((known.as_ref(), rest.trim_start_matches('/').as_ref()))
    }

    pub(crate) fn real(&mut self, path: &Path) -> PathBuf {
        self.resolve(path).real
    }

    /// Whether the last name of `real` is itself a directory, and no link to one.
    pub(crate) fn is_directory(&mut self, real: &Path) -> bool {
        let walk = self.resolve(real);
        walk.node == Node::Directory && walk.hops.is_empty()
    }

    /// The first program called `name` in `directories`: its path as found, and where that leads.
    pub(crate) fn search(
        &mut self,
        directories: &[PathBuf],
        name: &OsStr,
    ) -> Option<(PathBuf, Walk)> {
        directories.iter().find_map(|directory| {
            let path = directory.join(name);
            let walk = self.resolve(&path);
            walk.is_program().then_some((path, walk))
        })
    }

    /// Whether the volume takes other spellings of `real` for the same name. It is asked by
    /// looking up the deepest existing name on that volume in the other case.
    pub(crate) fn folds_names(&mut self, real: &Path) -> bool {
        if !cfg!(target_os = "linux") {
            return true;
        }
        let exists = |path: &&Path| {
            self.seen
                .get(path.as_os_str())
                .is_some_and(|n| *n != Node::Missing)
        };
        let mut asked = Vec::new();
        let mut answer = |path: &Path| {
            let directory = path.parent()?;
            if let Some(known) = self.folding.get(directory.as_os_str()) {
                return Some(*known);
            }
            asked.push(directory.as_os_str().to_owned());
            match exists(&path).then(|| folds_own_name(path)).flatten() {
                // The name of a volume's top belongs to another volume.
                None if exists(&directory) && is_top_of_volume(directory) => {
                    let mut entries = fs::read_dir(directory).ok()?.flatten();
                    entries.find_map(|entry| folds_own_name(&entry.path()))
                }
                own => own,
            }
        };
        let folds = real.ancestors().find_map(&mut answer).unwrap_or(false);
        self.folding.extend(asked.into_iter().map(|it| (it, folds)));
        folds
    }
}

impl Disk for Resolver {
    fn enter(&mut self, path: &Path, _: &OsStr, last: bool) -> Node {
        if self.lost > 0 {
            self.lost += 1;
            return Node::Missing;
        }
        let node = match self.seen.get(path.as_os_str()) {
            _ if last && standard_stream(path).is_some() => Node::Other,
            Some(node) => node.clone(),
            None => self.seen.entry(path.into()).or_insert(look(path)).clone(),
        };
        self.lost += usize::from(node != Node::Directory);
        node
    }

    fn leave(&mut self) {
        self.lost = self.lost.saturating_sub(1);
    }

    fn restart(&mut self) {
        self.lost = 0;
    }
}

fn look(path: &Path) -> Node {
    match fs::symlink_metadata(path) {
        Err(_) => Node::Missing,
        Ok(found) if found.is_dir() => Node::Directory,
        Ok(found) if found.is_symlink() => fs::read_link(path).map_or(Node::Missing, Node::Link),
        Ok(found) if found.is_file() => file(&found),
        Ok(_) => Node::Other,
    }
}

#[cfg(unix)]
fn file(found: &Metadata) -> Node {
    use std::os::unix::fs::MetadataExt;
    Node::File {
        executable: found.mode() & 0o111 != 0,
        root_owned: found.uid() == 0,
    }
}

#[cfg(not(unix))]
fn file(_: &Metadata) -> Node {
    Node::File {
        executable: true,
        root_owned: false,
    }
}

/// `None` if the name has no letters.
fn folds_own_name(path: &Path) -> Option<bool> {
    other_case(path).map(|other| same_object(path, &other))
}

#[cfg(unix)]
fn is_top_of_volume(directory: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let device = |path: &Path| fs::symlink_metadata(path).ok().map(|found| found.dev());
    (directory.parent()).is_some_and(|parent| device(parent) != device(directory))
}

#[cfg(not(unix))]
fn is_top_of_volume(_: &Path) -> bool {
    false
}

fn other_case(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?;
    let mut others = [name.to_ascii_uppercase(), name.to_ascii_lowercase()].into_iter();
    others
        .find(|other| other != name)
        .map(|other| path.with_file_name(other))
}

#[cfg(unix)]
fn same_object(a: &Path, b: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path| fs::symlink_metadata(path).ok().map(|m| (m.dev(), m.ino()));
    identity(b).is_some_and(|found| identity(a) == Some(found))
}

#[cfg(not(unix))]
fn same_object(_: &Path, _: &Path) -> bool {
    true
}

/// The volume's own spelling of a link-free path: its stored case, with no short names, and with
/// no `/System/Volumes/Data` before a firmlinked directory.
#[expect(
    clippy::disallowed_methods,
    reason = "only the OS knows how it spells a name"
)]
pub(crate) fn true_name(real: &Path) -> PathBuf {
    let spelled = real.ancestors().find_map(|existing| {
        let rest = real.strip_prefix(existing).ok()?;
        Some(fs::canonicalize(existing).ok()?.join(rest))
    });
    let spelled = super::fold(spelled.as_deref().unwrap_or(real));
    if cfg!(windows) {
        let plain = super::windows::WindowsPath::parse(&spelled.to_string_lossy());
        return plain.map_or(spelled, |plain| plain.to_string().into());
    }
    through_firmlink(&spelled, same_object).unwrap_or(spelled)
}

/// The usual name of a path on macOS's data volume. Only some of its directories have one, and
/// `same` tells which.
fn through_firmlink(path: &Path, same: impl Fn(&Path, &Path) -> bool) -> Option<PathBuf> {
    let usual = |path| Some(Path::new("/").join(super::beneath(Path::new(DATA_VOLUME), path)?));
    let mut names = path
        .ancestors()
        .map_while(|above| Some((above, usual(above)?)));
    // The two volumes' roots can share a device and a number.
    let is_linked = names.any(|(above, usual)| usual.parent().is_some() && same(above, &usual));
    usual(path).filter(|_| is_linked)
}

/// The start of a regular file that firn consults for itself, such as git's configuration.
#[expect(
    clippy::disallowed_methods,
    reason = "the one raw open outside the guard"
)]
pub(crate) fn peek(path: &Path, limit: usize) -> Option<Vec<u8>> {
    // Opening a FIFO planted under this name would block.
    let found = fs::metadata(path).ok().filter(Metadata::is_file)?;
    let length = found.len().min(limit as u64);
    let mut start = Vec::with_capacity(length as usize);
    let file = fs::File::open(path).ok()?;
    file.take(length).read_to_end(&mut start).ok()?;
    Some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_firmlinked_directory_loses_the_data_volumes_prefix() {
        let linked = |_: &Path, usual: &Path| {
            ["/", "/Users", "/usr/local"]
                .iter()
                .any(|link| usual == *link)
        };
        let usual = |rest| through_firmlink(&Path::new(DATA_VOLUME).join(rest), linked);
        assert_eq!(usual("Users/me/.ssh"), Some("/Users/me/.ssh".into()));
        assert_eq!(usual("usr/local/absent"), Some("/usr/local/absent".into()));
        assert_eq!([usual("usr/bin"), usual("")], [None, None]);
        assert_eq!(through_firmlink(Path::new("/Users/me"), linked), None);
    }
}
