//! Running the host's executable again, with nothing of the host's but its ids and limits.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use firn_process::KEEPER_NAME;
use firn_process::signals::SignalSet;
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd, ioctl_fionread};
use rustix::process::{Pid, getegid, geteuid, getgid, getuid};

use super::blank::{BlankKeeper, MAKE_SOCKET, Role, announced};
use super::entry;
use super::loaded::{Object, kernel_said};
use crate::linux::channel::Channel;
use crate::linux::failure::{Context, Failure, failed};

pub(super) fn start(role: Role, users: Option<BorrowedFd<'_>>) -> Result<BlankKeeper, Failure> {
    let (control, far) = Channel::pair().to(MAKE_SOCKET)?;
    if let Some(users) = users {
        control.send(&(), &[users]).to(MAKE_SOCKET)?;
    }
    let spawn = || own_program(role)?.stdin(OwnedFd::from(far)).spawn();
    let mut process = SignalSet::all().blocked(spawn).map_err(explain)?;
    if role == Role::Sweeper && announced(&control).is_ok() {
        let child = Pid::from_child(&process);
        return Ok(BlankKeeper { child, control });
    }
    let status = process.wait().ok().and_then(|status| status.code());
    // Had it been killed before it spoke, a keeper that it had made would hold the socket open.
    if ioctl_fionread(&control).is_ok_and(|waiting| waiting > 0) {
        return announced(&control).map(|child| BlankKeeper { child, control });
    }
    Err(status.map_or(Failure::Gone, |status| {
        Failure::CannotRerun(format!("it ended with status {status} as it was loaded"))
    }))
}

fn explain(error: io::Error) -> Failure {
    match error.raw_os_error() {
        Some(libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE) => {
            failed("start the sandbox".into(), error)
        }
        _ => Failure::CannotRerun(error.to_string()),
    }
}

/// `/proc/self/exe` is the very file that runs, even if it has been deleted or replaced.
fn own_program(role: Role) -> io::Result<Command> {
    let objects = Object::all();
    let (program, libraries) = objects.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut command = Command::new("/proc/self/exe");
    command
        .arg0(std::ffi::OsStr::from_bytes(KEEPER_NAME.to_bytes()))
        .env_clear()
        .env(entry::VARIABLE, role.word())
        .env("LD_LIBRARY_PATH", search_path(libraries))
        .stdout(Stdio::null());
    if program.needs_loader && kernel_said(libc::AT_BASE) == 0 {
        // It was started as `ld.so PROGRAM`, so the executable is the loader.
        command.arg(program.file()?);
    }
    if !program.holds(entry::address()) {
        preload_own_library(&mut command, program, libraries)?;
    }
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(rustix::thread::set_no_new_privs(true)?)) };
    Ok(command)
}

/// The directories that the libraries came from. The caller's own `LD_LIBRARY_PATH` may name
/// others, such as the working directory, where a confined program could have left a `libc.so.6`.
fn search_path(libraries: &[Object]) -> OsString {
    let mut directories = Vec::new();
    for directory in libraries.iter().filter_map(Object::directory) {
        let directory = directory.into_os_string();
        // The loader has no way to quote these.
        let is_plain = !directory.as_bytes().iter().any(|c| b":;$".contains(c));
        if is_plain && !directories.contains(&directory) {
            directories.push(directory);
        }
    }
    directories.join(":".as_ref())
}

/// For a host that has this crate in a shared library. A loader that ignored the request would run
/// the host's `main`, so each reason that it has to is ruled out first.
fn preload_own_library(
    command: &mut Command,
    program: &Object,
    libraries: &[Object],
) -> io::Result<()> {
    let is_privileged =
        kernel_said(libc::AT_SECURE) != 0 || (getuid(), getgid()) != (geteuid(), getegid());
    if is_privileged || !program.needs_loader {
        return Err(io::Error::other(
            "firn is in a shared library, which a set-id or static program does not preload",
        ));
    }
    let mut libraries = libraries.iter();
    let own = libraries.find(|library| library.holds(entry::address()));
    let file = File::open(own.ok_or(io::ErrorKind::NotFound)?.file()?)?;
    // Clear of the standard streams, which the child replaces.
    let file = fcntl_dupfd_cloexec(file, 3)?;
    command.env("LD_PRELOAD", format!("/proc/self/fd/{}", file.as_raw_fd()));
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&file, FdFlags::empty())?)) };
    Ok(())
}
