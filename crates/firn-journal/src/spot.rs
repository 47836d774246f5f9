//! A name in a directory that is held open. Nothing here follows a link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::recording::Identity;
use rustix::fs::{self, Access, AtFlags, CWD, Dir, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use crate::state::{Inode, Kind, State};

/// The kernel takes no path of 4,096 bytes, and a move can put a file deeper than that.
const LONGEST_STEP: usize = 4000;

pub(crate) struct Directory {
    handle: OwnedFd,
    /// Where it was when it was opened.
    path: PathBuf,
}

impl Directory {
    pub(crate) fn open(real: &Path) -> rustix::io::Result<Arc<Self>> {
        let (handle, path) = (
            open_directory(CWD, real.as_os_str().as_bytes())?,
            real.into(),
        );
        Ok(Arc::new(Self { handle, path }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn spot(self: &Arc<Self>, name: impl Into<OsString>) -> Spot {
        let (directory, name) = (Arc::clone(self), name.into());
        Spot { directory, name }
    }
}

impl AsFd for Directory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }
}

#[derive(Clone)]
pub(crate) struct Spot {
    directory: Arc<Directory>,
    name: OsString,
}

impl Spot {
    /// `None` if something other than a directory is on the way to the real path.
    pub(crate) fn at(path: &Path) -> io::Result<Option<Self>> {
        match Directory::open(path.parent().unwrap_or(path)) {
            Ok(directory) => Ok(Some(
                directory.spot(path.file_name().unwrap_or(".".as_ref())),
            )),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(errno) => Err(errno.into()),
        }
    }

    /// The same, where that is an error.
    pub(crate) fn needed(path: &Path) -> io::Result<Self> {
        Self::at(path)?.ok_or(Errno::NOENT.into())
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

    pub(crate) fn parts(&self) -> (&Arc<Directory>, &OsStr) {
        (&self.directory, &self.name)
    }

    pub(crate) fn directory_identity(&self) -> io::Result<Identity> {
        Ok(Identity::of_fd(&self.directory)?)
    }

    /// For calls that take no directory. They must not follow its last name.
    pub(crate) fn spelling(&self) -> PathBuf {
        name_for(&*self.directory).join(&self.name)
    }

    /// It is several times quicker to walk, but may lead elsewhere by now. So it is not for calls
    /// that read or change a file and follow links on the way.
    pub(crate) fn former_path(&self) -> PathBuf {
        self.directory.path.join(&self.name)
    }

    pub(crate) fn permits(&self, access: Access) -> bool {
        let flags = AtFlags::EACCESS | AtFlags::SYMLINK_NOFOLLOW;
        fs::accessat(&self.directory, &self.name, access, flags) != Err(Errno::ACCESS)
    }

    pub(crate) fn may_be_listed(&self) -> bool {
        self.permits(Access::READ_OK | Access::EXEC_OK)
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
        let directory = Arc::new(Directory {
            handle: self.open(found, OFlags::DIRECTORY)?.into(),
            path: self.former_path(),
        });
        let mut inside = Vec::new();
        for entry in Dir::read_from(&directory)? {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => inside.push(directory.spot(OsStr::from_bytes(name))),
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

/// Calls `visit` with each name beneath the directory `top`, a directory before what it holds. It
/// says whether to enter a directory.
pub(crate) fn walk<E: From<io::Error>>(
    top: &Path,
    mut visit: impl FnMut(&Path, &Spot, State) -> Result<bool, E>,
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
            if visit(&path, &spot, state)? && is_directory {
                unseen.push(path);
            }
        }
    }
    Ok(())
}

/// A name that leads to exactly the object behind `handle`, even if that is a link.
pub(crate) fn name_for(handle: &impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_fd().as_raw_fd()).into()
}

fn open_directory(base: impl AsFd, path: &[u8]) -> rustix::io::Result<OwnedFd> {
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
