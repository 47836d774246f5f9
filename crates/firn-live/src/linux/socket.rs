//! Unix sockets at paths of any length.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use firn_grant::internal::recording::Identity;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

/// An address holds 108 bytes, with the zero that ends it.
const LONGEST_ADDRESS: usize = 107;

/// Leads to the very object that `handle` is on.
pub(super) fn path_through(handle: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

pub(super) fn listen(path: &Path) -> io::Result<(UnixListener, Identity)> {
    let listener = match path.parent().zip(path.file_name()) {
        Some((directory, name)) if path.as_os_str().len() > LONGEST_ADDRESS => {
            let directory = File::open(directory)?;
            UnixListener::bind(path_through(&directory).join(name))?
        }
        _ => UnixListener::bind(path)?,
    };
    listener.set_nonblocking(true)?;
    Ok((listener, Identity::of(&rustix::fs::lstat(path)?)))
}

/// A handle on the file of a socket.
pub(super) struct SocketFile {
    handle: OwnedFd,
    pub(super) identity: Identity,
}

impl SocketFile {
    /// A link, or a file of another kind, is not found.
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let handle = rustix::fs::open(path, flags, Mode::empty())?;
        let stat = rustix::fs::fstat(&handle)?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::Socket {
            return Err(io::ErrorKind::NotFound.into());
        }
        let identity = Identity::of(&stat);
        Ok(Self { handle, identity })
    }

    /// Whether no process of this kernel has the socket. One that has it, even if it is stopped or
    /// does not listen yet, fails a datagram's connection in another way, and never hears of it.
    pub(super) fn is_abandoned(&self) -> bool {
        let probe = new_socket(SocketType::DGRAM).and_then(|it| self.connect_with(&it));
        probe == Err(Errno::CONNREFUSED)
    }

    /// `patience` bounds the wait for a place in the queue, and each write.
    pub(super) fn connect(&self, patience: Duration) -> io::Result<UnixStream> {
        let socket = new_socket(SocketType::STREAM)?;
        set_socket_timeout(&socket, Timeout::Send, Some(patience))?;
        rustix::io::retry_on_intr(|| self.connect_with(&socket))?;
        Ok(socket.into())
    }

    fn connect_with(&self, socket: &OwnedFd) -> rustix::io::Result<()> {
        rustix::net::connect(socket, &SocketAddrUnix::new(path_through(&self.handle))?)
    }
}

fn new_socket(kind: SocketType) -> rustix::io::Result<OwnedFd> {
    rustix::net::socket_with(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)
}
