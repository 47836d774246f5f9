//! The process behind a socket, as the kernel tells of it.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, io};

use firn_process::{Pid, ProcessInfo, Signal};
use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(Pid);

impl Process {
    /// `None` if it is outside this process namespace.
    pub(super) fn behind(stream: &UnixStream) -> io::Result<Option<Self>> {
        let id = getsockopt(stream, PeerCredentials)?.pid();
        Ok(Pid::from_raw(id).map(Self))
    }

    pub fn id(self) -> i32 {
        self.0.as_raw_pid()
    }

    /// As by Ctrl-Z.
    pub fn is_stopped(self) -> bool {
        ProcessInfo::of(self.id()).is_some_and(|it| it.is_stopped)
    }

    /// It takes the same right as fetching the proof does.
    pub(super) fn working_directory(self) -> io::Result<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.id()))
    }

    pub(super) fn wake(self) {
        let _ = rustix::process::kill_process(self.0, Signal::CONT);
    }
}
