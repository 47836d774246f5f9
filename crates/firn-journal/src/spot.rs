//! A name in a directory that is held open. Nothing here follows a link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::recording::Identity;
use rustix::fs::{self, Access, AtFlags, CWD, Dir, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use crate::state::{Inode, Kind, State};

/// The kernel takes no path of 4,096 bytes, and a move can put a file deeper than that.
const LONGEST_STEP: usize = 4000;

#[derive(Clone)]
pub(crate) struct Spot {
    directory: Arc<OwnedFd>,
    name: OsString,
}

impl Spot {
    /// `None` if something other than a directory is on the way to the real path.
    pub(crate) fn at(path: &Path) -> io::Result<Option<Self>> {
        let name = path.file_name().unwrap_or(".".as_ref());
        match open_directory(CWD, path.parent().unwrap_or(path).as_os_str().as_bytes()) {
            Ok(directory) => Ok(Some(Self::new(Arc::new(directory), name))),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(errno) => Err(errno.into()),
        }
    }

    /// The same, where that is an error.
    pub(crate) fn needed(path: &Path) -> io::Result<Self> {
        Self::at(path)?.ok_or(Errno::NOENT.into())
    }

    pub(crate) fn new(directory: Arc<OwnedFd>, name: impl Into<OsString>) -> Self {
        let name = name.into();
        Self { directory, name }
    }

    pub(crate) fn beside(&self, name: &str) -> Self {
        Self::new(self.directory.clone(), name)
    }

    /// What is at a real path.
    pub(crate) fn find(path: &Path) -> io::Result<Option<(Self, State)>> {
        let Some(spot) = Self::at(path)? else {
            return Ok(None);
        };
        Ok(spot.look()?.map(|state| (spot, state)))
    }

    pub(crate) fn look(&self) -> io::Result<Option<State>> {
        State::read(self)
    }

    pub(crate) fn parts(&self) -> (&OwnedFd, &OsStr) {
        (&self.directory, &self.name)
    }

    pub(crate) fn directory_identity(&self) -> io::Result<Identity> {
        let stat = fs::fstat(&self.directory)?;
        Ok(Identity {
            device: stat.st_dev,
            inode: stat.st_ino,
        })
    }

    /// For calls that take no directory. They must not follow its last name.
    pub(crate) fn spelling(&self) -> PathBuf {
        name_for(&*self.directory).join(&self.name)
    }

    pub(crate) fn permits(&self, access: Access) -> bool {
        let flags = AtFlags::EACCESS | AtFlags::SYMLINK_NOFOLLOW;
        fs::accessat(&self.directory, &self.name, access, flags) != Err(Errno::ACCESS)
    }

    /// Opens the object that was found here, and no successor of it.
    pub(crate) fn open(&self, found: Inode, flags: OFlags) -> io::Result<File> {
        // A pipe in its place, or a lease, would keep the opener waiting.
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = fs::openat(&self.directory, &self.name, flags, Mode::empty())?;
        match fs::fstat(&file)?.st_ino == found.number {
            true => Ok(file.into()),
            false => Err(Errno::STALE.into()),
        }
    }

    pub(crate) fn set_mode(&self, found: &State, mode: u32) -> io::Result<()> {
        let object = self.open(found.inode, OFlags::PATH)?;
        Ok(fs::chmod(name_for(&object), Mode::from_raw_mode(mode))?)
    }

    /// The names in the directory that was found here.
    pub(crate) fn list(&self, found: Inode) -> io::Result<Vec<Self>> {
        let directory = Arc::new(OwnedFd::from(self.open(found, OFlags::DIRECTORY)?));
        let mut inside = Vec::new();
        for entry in Dir::read_from(&directory)? {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => inside.push(Self::new(directory.clone(), OsStr::from_bytes(name))),
            }
        }
        Ok(inside)
    }

    /// Makes an empty file that only its owner may use.
    pub(crate) fn create(&self) -> io::Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(&self.directory, &self.name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// A file is made empty.
    pub(crate) fn make(&self, kind: &Kind, mode: Mode) -> io::Result<()> {
        let (directory, name) = self.parts();
        Ok(match kind {
            Kind::File => fs::mknodat(directory, name, fs::FileType::RegularFile, mode, 0),
            Kind::Directory => fs::mkdirat(directory, name, mode),
            Kind::Link(text) => fs::symlinkat(&**text, directory, name),
            &Kind::Special { format, device } => {
                let format = fs::FileType::from_raw_mode(format);
                fs::mknodat(directory, name, format, mode, device)
            }
        }?)
    }

    pub(crate) fn link_as(&self, new: &Self) -> io::Result<()> {
        let ((from, old), (to, new)) = (self.parts(), new.parts());
        Ok(fs::linkat(from, old, to, new, AtFlags::empty())?)
    }

    pub(crate) fn remove(&self, is_directory: bool) -> io::Result<()> {
        let mut flags = AtFlags::empty();
        flags.set(AtFlags::REMOVEDIR, is_directory);
        Ok(fs::unlinkat(&self.directory, &self.name, flags)?)
    }
}

/// Calls `visit` with each name beneath the directory `top`, a directory before what it holds.
pub(crate) fn walk<E: From<io::Error>>(
    top: &Path,
    mut visit: impl FnMut(&Path, &Spot, State) -> Result<(), E>,
) -> Result<(), E> {
    let mut unseen = vec![top.to_owned()];
    while let Some(directory) = unseen.pop() {
        let Some((spot, state)) = Spot::find(&directory)? else {
            continue;
        };
        for spot in spot.list(state.inode)? {
            let (path, Some(state)) = (directory.join(&spot.name), spot.look()?) else {
                continue;
            };
            let is_directory = state.is_directory();
            visit(&path, &spot, state)?;
            unseen.extend(is_directory.then_some(path));
        }
    }
    Ok(())
}

/// A name that leads to exactly the object behind `handle`, even if that is a link.
pub(crate) fn name_for(handle: &impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd()).into()
}

pub(crate) fn open_directory(base: impl AsFd, path: &[u8]) -> rustix::io::Result<OwnedFd> {
    let open = |path| {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        fs::openat2(&base, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
    };
    let Some(first) = path.get(..LONGEST_STEP) else {
        return open(path);
    };
    let slash = first.iter().rposition(|byte| *byte == b'/');
    let slash = slash.ok_or(Errno::NAMETOOLONG)?;
    open_directory(open(&path[..slash])?, &path[slash + 1..])
}
