//! Opening real paths without following any link.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub(super) use firn_grant::internal::recording::Identity;
use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags, fstat,
    mkdirat, openat2, readlinkat, statx,
};
use rustix::io::{Errno, Result};
use rustix::rand::{GetRandomFlags, getrandom};

use super::failure::{Context, Failure};

/// A handle on the object at `path`, or `ELOOP` if any component is a link.
pub(super) fn pin_at(directory: impl AsFd, path: &Path) -> Result<OwnedFd> {
    openat2(
        directory,
        path,
        OFlags::PATH | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}

pub(super) fn pin(path: &Path) -> Result<OwnedFd> {
    pin_at(CWD, path)
}

/// The same, for a directory of the sandbox's own that is made when it is first needed.
pub(super) fn own_directory(path: &Path, mode: Mode) -> Result<OwnedFd> {
    match (pin(path), path.parent().zip(path.file_name())) {
        (Err(Errno::NOENT), Some((parent, name))) => {
            let parent = own_directory(parent, mode)?;
            let _ = mkdirat(&parent, name, mode);
            pin_at(parent, name.as_ref())
        }
        (pinned, _) => pinned,
    }
}

/// The same, for an absolute path as it is seen from `root`.
pub(super) fn pin_under(root: impl AsFd, path: &Path) -> Result<OwnedFd> {
    pin_at(root, relative(path))
}

/// An allowance's object; `None` if there is none, and a refusal if a link has taken its place.
pub(super) fn pin_allowance(
    root: impl AsFd,
    path: &Path,
) -> std::result::Result<Option<OwnedFd>, Failure> {
    match pin_under(root, path) {
        Ok(object) => Ok(Some(object)),
        Err(errno) if is_out_of_reach(errno) => Ok(None),
        Err(Errno::LOOP) => Err(Failure::Redirected(path.into())),
        Err(errno) => Err(errno).on("open", path),
    }
}

/// The object at `path`, unless there is none that can be reached without a link.
pub(super) fn pin_if_there(
    root: impl AsFd,
    path: &Path,
) -> std::result::Result<Option<OwnedFd>, Failure> {
    match pin_allowance(root, path) {
        Err(Failure::Redirected(_)) => Ok(None),
        pinned => pinned,
    }
}

/// The nearest of `path` and its ancestors that exists under `root`.
pub(super) fn pin_nearest(
    root: impl AsFd,
    path: &Path,
) -> std::result::Result<Option<(&Path, OwnedFd)>, Failure> {
    let there = |ancestor| Ok(pin_if_there(&root, ancestor)?.map(|object| (ancestor, object)));
    path.ancestors()
        .map(there)
        .find_map(std::result::Result::transpose)
        .transpose()
}

/// A name that nobody else will have taken.
pub(super) fn unguessable(prefix: &str) -> Result<String> {
    let mut random = [0; 8];
    getrandom(&mut random, GetRandomFlags::empty())?;
    Ok(format!("{prefix}{:016x}", u64::from_ne_bytes(random)))
}

pub(super) fn is_out_of_reach(errno: Errno) -> bool {
    matches!(
        errno,
        Errno::NOENT | Errno::NOTDIR | Errno::ACCESS | Errno::NAMETOOLONG
    )
}

pub(super) fn relative(path: &Path) -> &Path {
    match path.as_os_str().as_bytes() {
        b"/" => Path::new("."),
        [b'/', rest @ ..] => relative(OsStr::from_bytes(rest).as_ref()),
        _ => path,
    }
}

pub(super) fn kind_of(fd: impl AsFd) -> Result<FileType> {
    fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode))
}

pub(super) fn is_mount_root(object: impl AsFd) -> bool {
    let found = statx(object, c"", AtFlags::EMPTY_PATH, StatxFlags::empty());
    found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// A name that leads to exactly the object behind `fd`, for calls that take no descriptor.
pub(super) fn name_for(fd: &impl AsFd) -> String {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd())
}

/// Where the kernel says that the object behind `fd` is.
pub(super) fn path_of(fd: impl AsFd) -> Result<PathBuf> {
    read_link(CWD, name_for(&fd).as_ref())
}

/// Removes the name that `file` has, unless another file has taken it.
pub(super) fn remove_file(file: BorrowedFd<'_>) -> Result<()> {
    let path = path_of(file)?;
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let parent = pin(parent)?;
    if Identity::of_fd(pin_at(&parent, name.as_ref())?) == Identity::of_fd(file) {
        rustix::fs::unlinkat(parent, name, AtFlags::empty())?;
    }
    Ok(())
}

pub(super) fn read_link(directory: impl AsFd, name: &Path) -> Result<PathBuf> {
    let text = readlinkat(directory, name, Vec::new())?;
    Ok(OsString::from_vec(text.into_bytes()).into())
}

/// The outcome of a libc call that reports failure as -1 and `errno`.
pub(super) fn checked(result: impl Into<i64>) -> Result<i64> {
    match result.into() {
        -1 => Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO)),
        value => Ok(value),
    }
}
