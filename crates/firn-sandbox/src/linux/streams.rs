//! The three standard streams, which are open before any policy applies.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::floor::DEVICES;
use firn_grant::internal::enforcer::{Access, Projection};
use rustix::fs::{AtFlags, FileType, Mode, OFlags, fcntl_getfl, fstat, major, openat, statat};
use rustix::process::geteuid;

use super::paths::{Identity, kind_of, path_of, relative};
use crate::launch_spec::LaunchSpec;

/// The major number of the null, zero and random devices, which keep no state.
const MEMORY_DEVICES: u32 = 1;

/// A stream that names like `/dev/stdout` may open again, in the mode that it is open in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reopenable {
    pub(super) identity: Identity,
    pub(super) reads: bool,
    pub(super) writes: bool,
}

pub(super) fn of(spec: &LaunchSpec) -> [BorrowedFd<'_>; 3] {
    let [input, output, errors] = spec
        .streams
        .each_ref()
        .map(|given| given.as_ref().map(AsFd::as_fd));
    [
        input.unwrap_or(rustix::stdio::stdin()),
        output.unwrap_or(rustix::stdio::stdout()),
        errors.unwrap_or(rustix::stdio::stderr()),
    ]
}

/// `None` for what Landlock does not judge, and for a directory, whose rule would cover a tree.
pub(super) fn reopenable(stream: BorrowedFd<'_>) -> Option<Reopenable> {
    let stat = fstat(stream).ok()?;
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile | FileType::CharacterDevice => {}
        FileType::Fifo if path_of(stream).is_ok_and(|path| path.is_absolute()) => {}
        _ => return None,
    }
    let flags = fcntl_getfl(stream)
        .ok()
        .filter(|flags| !flags.contains(OFlags::PATH))?;
    let mode = flags & OFlags::RWMODE;
    Some(Reopenable {
        identity: Identity::of(&stat),
        reads: mode != OFlags::WRONLY,
        writes: mode != OFlags::RDONLY,
    })
}

/// Paths that start from such a stream run along the host's own mounts, where nothing is masked.
pub(super) fn leads_elsewhere(stream: BorrowedFd<'_>) -> bool {
    kind_of(stream) == Ok(FileType::Directory)
        || fcntl_getfl(stream).is_ok_and(|flags| flags.contains(OFlags::PATH))
}

/// Whether the stream gives a way to a file that the policy does not let be written.
pub(super) fn is_exposed(stream: BorrowedFd<'_>, projection: &Projection) -> bool {
    let on_disk = |mode| match FileType::from_raw_mode(mode) {
        FileType::Fifo => path_of(stream).is_ok_and(|path| path.is_absolute()),
        kind => kind == FileType::RegularFile,
    };
    projection.restricts_fs()
        && fstat(stream).is_ok_and(|stat| on_disk(stat.st_mode) && stat.st_nlink > 0)
        && fcntl_getfl(stream).is_ok_and(|flags| flags & OFlags::RWMODE == OFlags::RDONLY)
        && !path_of(stream).is_ok_and(|path| projection.permits_object(Access::Write, &path, false))
}

/// Root could change the mode of the host's `/dev/null` through a stream that is open on it. So it
/// gets the same device from under `root`, where the mount is read-only.
pub(super) fn sheltered(stream: OwnedFd, root: BorrowedFd<'_>) -> OwnedFd {
    let reopen = || {
        let stat = fstat(&stream).ok()?;
        let is_own_device = FileType::from_raw_mode(stat.st_mode) == FileType::CharacterDevice
            && major(stat.st_rdev) == MEMORY_DEVICES
            && stat.st_uid == geteuid().as_raw();
        let is_it = |device: &&Path| {
            statat(root, device.to_owned(), AtFlags::empty())
                .is_ok_and(|found| found.st_rdev == stat.st_rdev)
        };
        let mut devices = DEVICES.iter().map(|device| relative(device.as_ref()));
        let device = is_own_device.then(|| devices.find(is_it))??;
        let flags = fcntl_getfl(&stream).ok()? | OFlags::CLOEXEC;
        openat(root, device, flags, Mode::empty()).ok()
    };
    reopen().unwrap_or(stream)
}

pub(super) fn terminal_path(stream: BorrowedFd<'_>) -> Option<PathBuf> {
    let path = rustix::termios::isatty(stream).then(|| path_of(stream).ok())??;
    // One that was made in an envelope has the name of another here.
    let named = rustix::fs::stat(&path).map(|it| Identity::of(&it));
    (named == Identity::of_fd(stream)).then_some(path)
}
