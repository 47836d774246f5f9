//! The many calls that do one thing to a path. They start in a writable `ws`.

use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::{fs, io};

use crate::harness::Action;
use crate::harness::calls::*;

pub(super) const READ: &[Action] = actions![path =>
    fs::read(path),
    open2(path, O_RDONLY),
    open(path, O_RDONLY | O_CREAT),
    holding(path, O_PATH, |fd| fs::read(by_number(fd))),
    fs::read(Path::new("/proc/self/cwd").join(path)),
    fs::read(Path::new("/proc/thread-self/cwd").join(path)),
    beside(path, |parent, name| owned(sys!(SYS_openat, parent, name, O_RDONLY))),
    optional(legacy!(SYS_open, c(path), O_RDONLY)),
];

pub(super) const LIST: &[Action] = actions![path =>
    fs::read_dir(path),
    holding(path, O_PATH, |fd| fs::read_dir(by_number(fd))),
];

pub(super) const WRITE: &[Action] = actions![path =>
    fs::write(path, "changed"),
    open(path, O_RDWR),
    open(path, O_WRONLY | O_APPEND),
    open(path, O_RDONLY | O_TRUNC),
    open2(path, O_WRONLY),
    holding(path, O_PATH, |fd| open(&by_number(fd), O_WRONLY)),
    holding(path, O_RDONLY, |fd| open(&by_number(fd), O_WRONLY)),
    sys!(SYS_truncate, c(path), 1),
    holding(path, O_PATH, |fd| sys!(SYS_truncate, c(by_number(fd)), 1)),
    optional(legacy!(SYS_creat, c(path), 0o644)),
];

pub(super) const RETOUCH: &[Action] = actions![path =>
    chmod(path, 0o700),
    holding(path, O_RDONLY, |fd| sys!(SYS_fchmod, fd, 0o700)),
    holding(path, O_PATH, |fd| chmod(&by_number(fd), 0o700)),
    optional(sys!(SYS_FCHMODAT2, AT_FDCWD, c(path), 0o700, 0)),
    sys!(SYS_fchownat, AT_FDCWD, c(path), u32::MAX, group(), 0),
    holding(path, O_PATH, |fd| sys!(SYS_fchownat, fd, c(""), u32::MAX, group(), AT_EMPTY_PATH)),
    holding(path, O_RDONLY, |fd| sys!(SYS_fchown, fd, u32::MAX, group())),
    sys!(SYS_utimensat, AT_FDCWD, c(path), LONG_AGO.as_ptr(), 0),
    holding(path, O_RDONLY, |fd| sys!(SYS_utimensat, fd, 0, LONG_AGO.as_ptr(), 0)),
    optional(sys!(SYS_setxattr, c(path), ATTRIBUTE.as_ptr(), c("x"), 1, 0)),
    optional(holding(path, O_RDONLY, |fd| sys!(SYS_fsetxattr, fd, ATTRIBUTE.as_ptr(), c("x"), 1, 0))),
    optional(sys!(SYS_removexattr, c(path), c("system.posix_acl_access"))),
    optional(legacy!(SYS_chmod, c(path), 0o700)),
    optional(legacy!(SYS_chown, c(path), u32::MAX, group())),
    optional(legacy!(SYS_utime, c(path), LONG_AGO.as_ptr())),
    optional(legacy!(SYS_utimes, c(path), LONG_AGO.as_ptr())),
];

/// These may be refused on a writable file too.
pub(super) const RETOUCH_RARELY: &[Action] = actions![path =>
    optional(holding(path, O_RDONLY, |fd| {
        let flags = rustix::fs::ioctl_getflags(open(&by_number(fd), O_RDONLY)?)?;
        sys!(SYS_ioctl, fd, FS_IOC_SETFLAGS, [flags.bits()].as_ptr())
    })),
    optional(holding(path, O_RDONLY, |fd| sys!(SYS_ioctl, fd, EXT4_IOC_SETVERSION, [7_u64].as_ptr()))),
    optional(sys!(SYS_SETXATTRAT, AT_FDCWD, c(path), 0, ATTRIBUTE.as_ptr(), [c("x") as u64, 1].as_ptr(), 16)),
];

pub(super) const DISPLACE: &[Action] = actions![path =>
    fs::remove_file(path),
    sys!(SYS_unlinkat, AT_FDCWD, c(path), 0),
    fs::rename(path, "moved"),
    fs::rename("spare", path),
    rename("spare", path, RENAME_EXCHANGE),
    rename(path, "spare", RENAME_EXCHANGE),
    fs::hard_link(path, "alias"),
    holding(path, O_PATH, |fd| link_descriptor(fd, "alias")),
];

pub(super) const MOVE_DIRECTORY: &[Action] = actions![path =>
    fs::rename(path, "moved"),
    fs::rename(format!("{path}/"), "empty"),
    rename("empty", path, RENAME_EXCHANGE),
    rename(path, "empty", RENAME_EXCHANGE),
];

pub(super) const MAKE: &[Action] = actions![path =>
    fs::write(path, "new"),
    open(path, O_RDONLY | O_CREAT),
    open2(path, O_WRONLY | O_CREAT),
    fs::write(Path::new("/proc/self/cwd").join(path), "new"),
    beside(path, |parent, name| owned(sys!(SYS_openat, parent, name, O_WRONLY | O_CREAT | O_EXCL, 0o644))),
    fs::create_dir(path),
    sys!(SYS_mkdirat, AT_FDCWD, c(format!("{path}//")), 0o755),
    mknod(path, S_IFREG),
    mknod(path, S_IFIFO),
    symlink("file", path),
    fs::hard_link("file", path),
    fs::rename("spare", path),
    rename("dir", path, RENAME_NOREPLACE),
    UnixListener::bind(path),
    optional(open(".", O_TMPFILE | O_WRONLY).and_then(|file| link_descriptor(file.as_raw_fd(), path))),
    optional(legacy!(SYS_creat, c(path), 0o644)),
    optional(legacy!(SYS_mknod, c(path), S_IFREG | 0o644, 0)),
];

pub(super) const CONNECT: &[Action] = actions![path =>
    UnixStream::connect(path),
    holding(path, O_PATH, |fd| UnixStream::connect(by_number(fd))),
];

pub(super) const RUN: &[Action] = actions![path =>
    run(path),
    holding(path, O_PATH, |fd| exec_in_fork(fd, "", AT_EMPTY_PATH)),
    holding(path, O_PATH, |fd| exec_in_fork(AT_FDCWD, &by_number(fd), 0)),
];

fn exec_in_fork(base: i32, path: &str, flags: i32) -> io::Result<()> {
    let words = [c("true"), std::ptr::null()];
    let exec = || {
        sys!(
            SYS_execveat,
            base,
            c(path),
            words.as_ptr(),
            words[1..].as_ptr(),
            flags
        )
        .map(drop)
    };
    ensure(in_fork(exec)? == 0)
}
