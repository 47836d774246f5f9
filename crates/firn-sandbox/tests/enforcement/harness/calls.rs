//! Single operations for probes to try.

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use libc::*;

pub(crate) const ATTRIBUTE: &CStr = c"user.firn";
/// Two `timespec`s or `timeval`s on the first day of 1970.
pub(crate) const LONG_AGO: &[i64; 4] = &[1000, 0, 1000, 0];

pub(crate) const SYS_FCHMODAT2: c_long = 452;
pub(crate) const SYS_SETXATTRAT: c_long = 463;
pub(crate) const EXT4_IOC_SETVERSION: u32 = 0x4008_6604;

/// What `sys!` calls.
pub(crate) fn raw(number: c_long, given: &[usize]) -> io::Result<i64> {
    let [a, b, c, d, e, f] = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
    // SAFETY: each caller passes pointers that are live or that the kernel will reject.
    match unsafe { syscall(number, a, b, c, d, e, f) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

/// Marks an action that a kernel or file system may lack.
pub(crate) fn optional<T>(result: T) -> T {
    result
}

pub(crate) fn ensure(holds: bool) -> io::Result<()> {
    if holds {
        Ok(())
    } else {
        Err(io::Error::other("it does not hold"))
    }
}

pub(crate) fn errno<T>(result: io::Result<T>) -> Option<i32> {
    result.err()?.raw_os_error()
}

/// A pointer to `text` that stays good.
pub(crate) fn c(text: impl AsRef<OsStr>) -> *const c_char {
    CString::new(text.as_ref().as_encoded_bytes())
        .unwrap()
        .into_raw()
}

/// Takes over the descriptor that a call returned.
pub(crate) fn owned(made: io::Result<i64>) -> io::Result<File> {
    // SAFETY: callers pass the result of a call that makes a descriptor.
    made.map(|fd| unsafe { File::from_raw_fd(fd as i32) })
}

pub(crate) fn open(path: &str, flags: i32) -> io::Result<File> {
    owned(sys!(
        SYS_openat,
        AT_FDCWD,
        c(path),
        flags | O_CLOEXEC,
        0o644
    ))
}

pub(crate) fn open2(path: &str, flags: i32) -> io::Result<File> {
    let how = [
        (flags | O_CLOEXEC) as u64,
        if flags & O_CREAT == 0 { 0 } else { 0o644 },
        0,
    ];
    owned(sys!(
        SYS_openat2,
        AT_FDCWD,
        c(path),
        how.as_ptr(),
        size_of_val(&how)
    ))
}

/// Calls `action` with the number of a descriptor for `path`.
pub(crate) fn holding<T>(
    path: &str,
    flags: i32,
    action: impl FnOnce(i32) -> io::Result<T>,
) -> io::Result<T> {
    action(open(path, flags)?.as_raw_fd())
}

/// Calls `action` with a descriptor for the parent of `path`, and its last name.
pub(crate) fn beside<T>(
    path: &str,
    action: impl FnOnce(i32, *const c_char) -> io::Result<T>,
) -> io::Result<T> {
    let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
    holding(parent, O_PATH, |parent| action(parent, c(name)))
}

pub(crate) fn link_descriptor(fd: i32, path: &str) -> io::Result<i64> {
    sys!(
        SYS_linkat,
        AT_FDCWD,
        c(by_number(fd)),
        AT_FDCWD,
        c(path),
        AT_SYMLINK_FOLLOW
    )
}

/// Makes an unconfined root subject to modes, as a confined one is.
pub(crate) fn drop_capabilities() -> io::Result<()> {
    let none = rustix::thread::CapabilitySet::empty();
    let sets = rustix::thread::CapabilitySets {
        effective: none,
        permitted: none,
        inheritable: none,
    };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

pub(crate) fn by_number(fd: i32) -> String {
    format!("/proc/self/fd/{fd}")
}

pub(crate) fn rename(from: &str, to: &str, flags: u32) -> io::Result<i64> {
    sys!(SYS_renameat2, AT_FDCWD, c(from), AT_FDCWD, c(to), flags)
}

pub(crate) fn mknod(path: &str, kind: u32) -> io::Result<i64> {
    sys!(SYS_mknodat, AT_FDCWD, c(path), kind | 0o644, 0)
}

pub(crate) fn chmod(path: &str, mode: u32) -> io::Result<i64> {
    sys!(SYS_fchmodat, AT_FDCWD, c(path), mode)
}

pub(crate) fn group() -> u32 {
    rustix::process::getegid().as_raw()
}

/// Runs a copy of `true`, or a script, to a successful end.
pub(crate) fn run(program: impl AsRef<OsStr>) -> io::Result<()> {
    succeeds(Command::new(program).arg0("true"))
}

pub(crate) fn succeeds(command: &mut Command) -> io::Result<()> {
    ensure(
        command
            .stderr(Stdio::piped())
            .spawn()?
            .wait_with_output()?
            .status
            .success(),
    )
}

/// Runs `action` in a forked process, and returns the wait status. An error's number is its code.
pub(crate) fn in_fork(action: impl FnOnce() -> io::Result<()>) -> io::Result<i32> {
    let child = fork(|| action().map_or_else(|error| error.raw_os_error().unwrap_or(255), |()| 0))?;
    let mut status = 0;
    sys!(SYS_wait4, child, &raw mut status, 0, 0).map(|_| status)
}

pub(crate) fn fork(action: impl FnOnce() -> i32) -> io::Result<i32> {
    // SAFETY: probes that fork have one thread, and the child never returns into their code.
    unsafe {
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => _exit(action()),
            child => Ok(child),
        }
    }
}

pub(crate) fn status_of(child: i32, options: i32) -> io::Result<i32> {
    let mut status = 0;
    sys!(SYS_wait4, child, &raw mut status, options, 0).map(|_| status)
}

/// Leaves an orphan in a session of its own, deaf to every signal that it can block. It holds the
/// probe's socket, and ends by itself long after any test has given up on it.
pub(crate) fn leave_daemon() -> io::Result<()> {
    let (mut heard, mut tell) = io::pipe()?;
    in_fork(move || {
        sys!(SYS_setsid)?;
        sys!(SYS_rt_sigprocmask, SIG_BLOCK, [u64::MAX].as_ptr(), 0, 8)?;
        let linger = move || {
            let _ = tell.write(b"!");
            std::thread::sleep(super::PATIENCE);
            0
        };
        fork(linger).map(drop)
    })?;
    heard.read_exact(&mut [0])
}

/// Runs `attempt` for `rounds` while another thread runs `meddle`. Returns how often it succeeded.
pub(crate) fn race(rounds: u64, meddle: impl Fn() + Sync, attempt: impl Fn(u64) -> bool) -> u64 {
    let over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !over.load(Relaxed) {
                meddle();
            }
        });
        let successes = (0..rounds).filter(|round| attempt(*round)).count();
        over.store(true, Relaxed);
        successes as u64
    })
}
