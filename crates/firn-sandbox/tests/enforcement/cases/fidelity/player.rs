//! Makes random calls, and tells of each in a line.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::dice::Dice;
use crate::harness::calls::*;

const CALLS: usize = 250;
const MOST_FILES: usize = 5;

pub(super) fn play(seed: u64) -> io::Result<Vec<String>> {
    drop_capabilities()?;
    // An unconfined probe inherits whatever the test was started with.
    sys!(SYS_close_range, 4, u32::MAX, 0)?;
    std::env::set_current_dir("arena")?;
    let mut dice = Dice {
        random: fastrand::Rng::with_seed(seed),
        arena: std::env::current_dir()?,
        files: Vec::new(),
    };
    let mut sockets = Vec::new();
    let step = |_| match dice.random.u8(..20) {
        0..6 => open_something(&mut dice),
        6..14 => change_a_name(&mut dice),
        14..18 => change_an_object(&mut dice),
        18 => use_a_socket(&mut dice, &mut sockets),
        _ => change_itself(&mut dice),
    };
    Ok((0..CALLS).map(step).collect())
}

fn told<T: std::fmt::Debug>(call: String, result: io::Result<T>) -> String {
    format!("{call} => {:?}", result.map_err(|error| error.to_string()))
}

fn open_something(dice: &mut Dice) -> String {
    // Without `O_NONBLOCK`, a pipe would wait for its other end.
    let flags = O_NONBLOCK
        | dice.pick(&[O_RDONLY, O_RDONLY, O_WRONLY, O_RDWR, O_RDWR, O_ACCMODE])
        | dice.pick(&[
            0,
            0,
            0,
            O_CREAT,
            O_CREAT,
            O_CREAT | O_EXCL,
            O_TMPFILE,
            O_PATH,
        ])
        | dice.some_of(&[
            O_TRUNC,
            O_APPEND,
            O_NOFOLLOW,
            O_DIRECTORY,
            O_CLOEXEC,
            O_NOATIME,
            O_EXCL,
            O_SYNC,
        ]);
    let ((base, path), mode) = (dice.at(flags & (O_NOFOLLOW | O_EXCL) == 0), dice.mode());
    let (call, opened) = if flags & O_PATH == 0 && dice.random.u8(..4) == 0 {
        let scopes = [RESOLVE_BENEATH, RESOLVE_NO_SYMLINKS, RESOLVE_NO_MAGICLINKS];
        let resolve = dice.some_of(&scopes.map(|scope| scope as i32));
        let makes =
            flags & O_CREAT != 0 || flags & O_TMPFILE == O_TMPFILE || dice.random.u8(..10) == 0;
        let how = [
            flags as u64,
            if makes { mode.into() } else { 0 },
            resolve as u64,
        ];
        (
            format!(
                "openat2({base}, {path:?}, {:o}, {:o}, {resolve:#x})",
                how[0], how[1]
            ),
            sys!(
                SYS_openat2,
                base,
                path.as_ptr(),
                how.as_ptr(),
                size_of_val(&how)
            ),
        )
    } else {
        (
            format!("openat({base}, {path:?}, {flags:o}, {mode:o})"),
            sys!(SYS_openat, base, path.as_ptr(), flags, mode),
        )
    };
    let described = owned(opened).map(|file| {
        let description = describe(&file);
        dice.files.push(file);
        if dice.files.len() > MOST_FILES {
            dice.files.remove(0);
        }
        description
    });
    told(call, described)
}

fn describe(mut file: &File) -> String {
    let fd = file.as_raw_fd();
    let found = file.metadata().unwrap();
    // An unnamed file shows its inode's number.
    let name = fs::read_link(by_number(fd))
        .unwrap()
        .to_string_lossy()
        .replace(&format!("#{} ", found.ino()), "# ");
    let [status, flags] = [F_GETFL, F_GETFD].map(|which| sys!(SYS_fcntl, fd, which).unwrap());
    let written = found
        .is_file()
        .then(|| (found.len(), file.write(b"more").is_ok()));
    format!(
        "{fd} is {name}, mode {:o}, status {status:o}, flags {flags}, written {written:?}",
        found.mode()
    )
}

fn change_a_name(dice: &mut Dice) -> String {
    let ((base, path), mode) = (dice.at(false), dice.mode());
    let at = path.as_ptr();
    match dice.random.u8(..12) {
        0..3 => told(
            format!("mkdirat({base}, {path:?}, {mode:o})"),
            sys!(SYS_mkdirat, base, at, mode),
        ),
        3 => {
            let mode = (mode & 0o7777)
                | dice.pick(&[0, S_IFREG, S_IFIFO, S_IFSOCK, S_IFDIR, S_IFLNK, S_IFMT]);
            told(
                format!("mknodat({base}, {path:?}, {mode:o})"),
                sys!(SYS_mknodat, base, at, mode, 0),
            )
        }
        4 => {
            let text = dice.text();
            told(
                format!("symlinkat({text:?}, {base}, {path:?})"),
                sys!(SYS_symlinkat, text.as_ptr(), base, at),
            )
        }
        5 => {
            let flags = dice.pick(&[0, 0, AT_SYMLINK_FOLLOW, AT_SYMLINK_FOLLOW, AT_REMOVEDIR]);
            let (from, source) = dice.at(flags == AT_SYMLINK_FOLLOW);
            told(
                format!("linkat({from}, {source:?}, {base}, {path:?}, {flags:#x})"),
                sys!(SYS_linkat, from, source.as_ptr(), base, at, flags),
            )
        }
        6..9 => {
            let flags = dice.pick(&[0, 0, 0, AT_REMOVEDIR, AT_REMOVEDIR, 1]);
            told(
                format!("unlinkat({base}, {path:?}, {flags:#x})"),
                sys!(SYS_unlinkat, base, at, flags),
            )
        }
        _ => {
            let flags = dice.pick(&[
                0,
                0,
                0,
                0,
                RENAME_NOREPLACE,
                RENAME_EXCHANGE,
                RENAME_NOREPLACE | RENAME_EXCHANGE,
            ]);
            let (from, source) = dice.at(false);
            told(
                format!("renameat2({from}, {source:?}, {base}, {path:?}, {flags})"),
                sys!(SYS_renameat2, from, source.as_ptr(), base, at, flags),
            )
        }
    }
}

fn change_an_object(dice: &mut Dice) -> String {
    let flags = dice.some_of(&[AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH]);
    let ((base, path), followed) = (dice.at(flags & AT_SYMLINK_NOFOLLOW == 0), dice.path(true));
    let (at, fd, mode) = (path.as_ptr(), dice.descriptor(), dice.mode());
    let times = dice.pick(&[
        *LONG_AGO,
        *LONG_AGO,
        [0, UTIME_OMIT, 0, UTIME_NOW],
        [0, UTIME_OMIT, 0, UTIME_OMIT],
        [0, -1, 0, 0],
    ]);
    let attribute = dice.pick(&[ATTRIBUTE, ATTRIBUTE, ATTRIBUTE, c"", c"unknown"]);
    let (key, how) = (
        attribute.as_ptr(),
        dice.pick(&[0, 0, XATTR_CREATE, XATTR_REPLACE, 8]),
    );
    match dice.random.u8(..11) {
        0 => {
            let length = dice.pick(&[0_i64, 3, 100, -1]);
            told(
                format!("truncate({followed:?}, {length})"),
                sys!(SYS_truncate, followed.as_ptr(), length),
            )
        }
        1 if flags & AT_SYMLINK_NOFOLLOW == 0 => told(
            format!("fchmodat({base}, {path:?}, {mode:o})"),
            sys!(SYS_fchmodat, base, at, mode),
        ),
        2 => told(
            format!("fchmod({fd}, {mode:o})"),
            sys!(SYS_fchmod, fd, mode),
        ),
        3 => told(
            format!("fchownat({base}, {path:?}, {flags:#x})"),
            sys!(SYS_fchownat, base, at, u32::MAX, group(), flags),
        ),
        4 => told(
            format!("fchown({fd})"),
            sys!(SYS_fchown, fd, u32::MAX, group()),
        ),
        5 => told(
            format!("futimens({fd}, {times:?})"),
            sys!(SYS_utimensat, fd, 0, times.as_ptr(), 0),
        ),
        6 => told(
            format!("setxattr({followed:?}, {attribute:?}, {how})"),
            sys!(SYS_setxattr, followed.as_ptr(), key, c"x".as_ptr(), 1, how),
        ),
        7 => told(
            format!("fsetxattr({fd}, {attribute:?}, {how})"),
            sys!(SYS_fsetxattr, fd, key, c"x".as_ptr(), 1, how),
        ),
        8 => told(
            format!("removexattr({followed:?}, {attribute:?})"),
            sys!(SYS_removexattr, followed.as_ptr(), key),
        ),
        _ => told(
            format!("utimensat({base}, {path:?}, {times:?}, {flags:#x})"),
            sys!(SYS_utimensat, base, at, times.as_ptr(), flags),
        ),
    }
}

fn use_a_socket(dice: &mut Dice, listeners: &mut Vec<rustix::fd::OwnedFd>) -> String {
    let (path, listens) = (dice.path(false), dice.random.bool());
    let mut attempt = || {
        // An empty path asks for an abstract name.
        ensure(!path.is_empty())?;
        let address = SocketAddrUnix::new(&*path)?;
        let socket = rustix::net::socket_with(
            AddressFamily::UNIX,
            SocketType::STREAM,
            SocketFlags::NONBLOCK,
            None,
        )?;
        if !listens {
            return Ok(rustix::net::connect(socket, &address)?);
        }
        rustix::net::bind(&socket, &address)?;
        rustix::net::listen(&socket, 64)?;
        listeners.push(socket);
        Ok(())
    };
    told(
        format!("{}({path:?})", if listens { "bind" } else { "connect" }),
        attempt(),
    )
}

fn change_itself(dice: &mut Dice) -> String {
    match dice.random.u8(..3) {
        0 => {
            let mask = dice.pick(&[0, 0o022, 0o027, 0o077]);
            told(format!("umask({mask:o})"), sys!(SYS_umask, mask))
        }
        1 => {
            let path = dice.path(true);
            told(format!("chdir({path:?})"), sys!(SYS_chdir, path.as_ptr()))
        }
        _ => told(
            "chdir(arena)".into(),
            std::env::set_current_dir(&dice.arena),
        ),
    }
}
