//! Walking a path with descriptors, and acting where the walk ended.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::Info;
use super::recording::Recording;
use crate::path::{Disk, Node, Walk, descriptor, true_name, walk};
use crate::witness::Change;

#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;

/// The directories that a walk holds open.
struct OpenDirectories {
    root: OwnedFd,
    /// Each name entered, with its descriptor or the reason why nothing lies beneath it.
    steps: Vec<(OsString, Result<OwnedFd, Errno>)>,
    /// Whether names of descriptors past the standard streams are links like any other.
    guarded: bool,
    descriptor: Option<u32>,
}

impl OpenDirectories {
    fn directory(&self, depth: usize) -> Result<BorrowedFd<'_>, Errno> {
        match depth.checked_sub(1).and_then(|index| self.steps.get(index)) {
            Some((_, step)) => step.as_ref().map(AsFd::as_fd).map_err(|errno| *errno),
            None => Ok(self.root.as_fd()),
        }
    }
}

fn open_directory(parent: impl AsFd, name: &OsStr) -> Result<OwnedFd, Errno> {
    let flags = SEARCH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    fs::openat(parent, name, flags, Mode::empty())
}

impl Disk for OpenDirectories {
    fn enter(&mut self, path: &Path, name: &OsStr, last: bool) -> Node {
        self.descriptor = descriptor(path).filter(|number| last && (*number <= 2 || !self.guarded));
        let parent = self.directory(self.steps.len());
        let (node, step) = match parent.and_then(|parent| open_directory(parent, name)) {
            _ if self.descriptor.is_some() => (Node::Other, Err(Errno::NOTDIR)),
            Ok(directory) => (Node::Directory, Ok(directory)),
            Err(errno) => match parent.and_then(|parent| fs::readlinkat(parent, name, [])) {
                Ok(target) => (
                    Node::Link(OsString::from_vec(target.into_bytes()).into()),
                    Err(Errno::LOOP),
                ),
                Err(Errno::INVAL) => (Node::Other, Err(errno)),
                Err(_) => (Node::Missing, Err(errno)),
            },
        };
        self.steps.push((name.to_owned(), step));
        node
    }

    fn leave(&mut self) {
        self.steps.pop();
    }

    fn restart(&mut self) {
        self.steps.clear();
    }
}

/// A name in a directory that is held open.
pub(super) struct HeldName {
    directories: OpenDirectories,
    walk: Walk,
    follow: bool,
    /// The path ended in a slash.
    wants_directory: bool,
}

impl HeldName {
    pub(super) fn walk_to(path: &Path, follow: bool, guarded: bool) -> io::Result<Self> {
        let root = open_directory(fs::CWD, "/".as_ref())?;
        let mut directories = OpenDirectories {
            root,
            steps: Vec::new(),
            guarded,
            descriptor: None,
        };
        let bytes = path.as_os_str().as_encoded_bytes();
        let wants_directory = bytes.ends_with(b"/") || bytes.ends_with(b"/.");
        let follow = follow || wants_directory;
        let mut walk = walk(&mut directories, path, follow);
        if !cfg!(target_os = "linux") {
            walk.real = match (&walk.node, walk.real.parent().zip(walk.real.file_name())) {
                (Node::Link(_), Some((directory, name))) => true_name(directory).join(name),
                _ => true_name(&walk.real),
            };
        }
        Ok(Self {
            directories,
            walk,
            follow,
            wants_directory,
        })
    }

    pub(super) fn walk(&self) -> &Walk {
        &self.walk
    }

    pub(super) fn real(&self) -> &Path {
        &self.walk.real
    }

    pub(super) fn is_descriptor(&self) -> bool {
        self.directories.descriptor.is_some()
    }

    /// The directory that holds it, and its name there.
    pub(super) fn place(&self) -> Result<(BorrowedFd<'_>, &OsStr), Errno> {
        let Some((name, _)) = self.directories.steps.last() else {
            return Ok((self.directories.root.as_fd(), ".".as_ref()));
        };
        let parent = self
            .directories
            .directory(self.directories.steps.len() - 1)?;
        match &self.walk.node {
            Node::Link(_) if self.follow => Err(Errno::LOOP),
            Node::Missing if self.wants_directory => Err(Errno::NOENT),
            Node::Other if self.wants_directory => Err(Errno::NOTDIR),
            _ => Ok((parent, name)),
        }
    }

    pub(super) fn open(&self, flags: OFlags) -> io::Result<File> {
        // A copy of a standard stream keeps its mode; reopening could make an input writable.
        let opened = match self.directories.descriptor {
            Some(0) => io::stdin().as_fd().try_clone_to_owned()?,
            Some(1) => io::stdout().as_fd().try_clone_to_owned()?,
            Some(2) => io::stderr().as_fd().try_clone_to_owned()?,
            descriptor => {
                let (parent, name) = self.place()?;
                let mut flags = flags | OFlags::CLOEXEC | OFlags::NOCTTY;
                flags.set(OFlags::NOFOLLOW, descriptor.is_none());
                let opened = fs::openat(parent, name, flags, Mode::from_raw_mode(0o666))?;
                // A live run keeps its token so, which no script may pass on to a sandbox.
                #[cfg(target_os = "linux")]
                if descriptor.is_some()
                    && fs::fcntl_get_seals(&opened)
                        .is_ok_and(|it| it.contains(fs::SealFlags::WRITE))
                {
                    return Err(Errno::ACCESS.into());
                }
                opened
            }
        };
        Ok(opened.into())
    }

    pub(super) fn stat(&self) -> Result<Stat, Errno> {
        let (parent, name) = self.place()?;
        let mut flags = AtFlags::empty();
        flags.set(AtFlags::SYMLINK_NOFOLLOW, !self.is_descriptor());
        fs::statat(parent, name, flags)
    }

    pub(super) fn info(&self) -> io::Result<Info> {
        let stat = self.stat()?;
        match (&self.walk.node, FileType::from_raw_mode(stat.st_mode)) {
            (Node::Link(target), _) => Ok(Info::new(&stat, Some(PathBuf::from(target)))),
            (_, FileType::Symlink) => Err(Errno::LOOP.into()),
            _ => Ok(Info::new(&stat, None)),
        }
    }

    pub(super) fn check_searchable(&self) -> io::Result<()> {
        open_directory(
            self.directories.directory(self.directories.steps.len())?,
            ".".as_ref(),
        )?;
        Ok(())
    }

    pub(super) fn lacks_parent(&self) -> bool {
        !self.wants_directory && matches!(self.place(), Err(Errno::NOENT))
    }

    pub(super) fn make_parents(&mut self, recording: &Recording) -> io::Result<()> {
        for depth in 0..self.directories.steps.len().saturating_sub(1) {
            let (name, Err(Errno::NOENT)) = &self.directories.steps[depth] else {
                continue;
            };
            let parent = self.directories.directory(depth)?;
            let make = || Ok(fs::mkdirat(parent, name, Mode::from_raw_mode(0o777))?);
            match recording.around(parent, |entry| Ok(Change::Make(entry(name)?)), make) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => self.directories.steps[depth].1 = Ok(open_directory(parent, name)?),
            }
        }
        Ok(())
    }
}
