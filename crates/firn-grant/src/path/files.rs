//! Looking at files that a confined command may have made, from outside or inside a sandbox.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::peek;
use serde::{Deserialize, Serialize};

use super::walk::{Disk, Node, Walk, walk};

/// What a name holds, without following it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    Missing,
    Directory,
    File,
    Link(#[serde(with = "super::lossless")] PathBuf),
    Special,
    /// A directory on the way may not be searched.
    Unknown,
}

impl Found {
    /// For a look-up that failed.
    pub fn after(error: &io::Error) -> Self {
        use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
        match error.kind() {
            NotFound | NotADirectory | InvalidFilename => Self::Missing,
            _ => Self::Unknown,
        }
    }
}

/// The host's files. Any method may fail on a path that passes a link.
pub trait Files {
    fn find(&self, real: &Path) -> Found;
    /// The start of a regular file.
    fn read(&self, real: &Path, limit: usize) -> io::Result<Vec<u8>>;
    fn list(&self, real: &Path) -> io::Result<Vec<(OsString, Found)>>;
}

impl dyn Files + '_ {
    pub(crate) fn resolve(&self, path: &Path) -> Walk {
        walk(&mut ByName(self), path, true)
    }

    pub(crate) fn real(&self, path: &Path) -> PathBuf {
        self.resolve(path).real
    }

    /// The start of the regular file that `path` leads to.
    pub(crate) fn contents(&self, path: &Path, limit: usize) -> Option<Vec<u8>> {
        let is_folded = !path.components().any(|it| it == Component::ParentDir);
        match is_folded.then(|| self.read(path, limit)) {
            Some(Ok(bytes)) => Some(bytes),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => None,
            _ => self.read(&self.real(path), limit).ok(),
        }
    }

    /// The entries of a directory, or none if it cannot be listed.
    pub(crate) fn children(&self, real: &Path) -> Vec<(PathBuf, Found)> {
        let entries = self.list(real).unwrap_or_default().into_iter();
        entries
            .map(|(name, found)| (real.join(name), found))
            .collect()
    }

    pub(crate) fn directories(&self, real: &Path) -> Vec<PathBuf> {
        let children = self.children(real).into_iter();
        let directories = children.filter(|(_, found)| *found == Found::Directory);
        directories.map(|(path, _)| path).collect()
    }

    /// `top` and all beneath it, each after its directory.
    pub(crate) fn tree(&self, top: &Path) -> io::Result<Vec<(PathBuf, Found)>> {
        let mut all = vec![(top.to_owned(), self.find(top))];
        let mut next = 0;
        while let Some((path, found)) = all.get(next) {
            if *found == Found::Directory {
                let (directory, entries) = (path.clone(), self.list(path)?.into_iter());
                all.extend(entries.map(|(name, found)| (directory.join(name), found)));
            }
            next += 1;
        }
        Ok(all)
    }
}

struct ByName<'a>(&'a dyn Files);

impl Disk for ByName<'_> {
    fn enter(&mut self, path: &Path, _: &OsStr, _: bool) -> Node {
        match self.0.find(path) {
            Found::Missing | Found::Unknown => Node::Missing,
            Found::Directory => Node::Directory,
            Found::Link(target) => Node::Link(target),
            Found::File | Found::Special => Node::Other,
        }
    }
}

/// The files as this process sees them.
pub(crate) struct OwnFiles;

impl OwnFiles {
    fn of_kind(path: &Path, kind: fs::FileType) -> Found {
        match kind {
            _ if kind.is_dir() => Found::Directory,
            _ if kind.is_file() => Found::File,
            _ if kind.is_symlink() => fs::read_link(path).map_or(Found::Unknown, Found::Link),
            _ => Found::Special,
        }
    }
}

impl Files for OwnFiles {
    fn find(&self, real: &Path) -> Found {
        match fs::symlink_metadata(real) {
            Ok(found) => Self::of_kind(real, found.file_type()),
            Err(error) => Found::after(&error),
        }
    }

    fn read(&self, real: &Path, limit: usize) -> io::Result<Vec<u8>> {
        peek(real, limit).ok_or(io::ErrorKind::NotFound.into())
    }

    fn list(&self, real: &Path) -> io::Result<Vec<(OsString, Found)>> {
        let described = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let found = Self::of_kind(&entry.path(), entry.file_type()?);
            Ok((entry.file_name(), found))
        };
        fs::read_dir(real)?.map(described).collect()
    }
}
