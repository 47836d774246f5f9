//! Messages between a caller and its keeper. Both ends are one binary, and no confined program
//! holds either. A firn inside a sandbox has such a channel to the outer one too.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firn_grant::internal::enforcer::Projection;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::failure::Failure;
use super::plan::Cover;
use crate::decision::Decision;

/// How many pipes a command can be given, besides its three streams.
pub(super) const MOST_PIPES: usize = 240;
const MOST_DESCRIPTORS: usize = 5 + MOST_PIPES;

/// What the caller asks of a keeper that has its blueprint.
#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// Carries the command's event channel, its three streams, its pipes, and the entrance to its
    /// control group if it has one.
    Start(CommandRequest),
    /// Asks every process to end, and leaves it to them.
    Terminate,
    /// Ends every process, and the sandbox.
    Kill,
    /// The same after this long, whatever has become of the caller.
    KillAfter(Duration),
    /// Asks for what an inner sandbox shares. It carries a socket for the answer, as the next does.
    Share,
    /// Gives running commands the files and the destinations of this projection.
    Widen(Arc<Projection>, Vec<Cover>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct CommandRequest {
    pub(super) program: OsString,
    pub(super) arguments: Vec<OsString>,
    pub(super) environment: Vec<(OsString, OsString)>,
    pub(super) directory: OsString,
    /// The numbers that its pipes are to have.
    pub(super) pipes: Vec<i32>,
    /// Whether it leaves the process group of a resident keeper for one of its own.
    pub(super) leads_group: bool,
}

/// What the keeper says of the sandbox as a whole.
#[derive(Serialize, Deserialize)]
pub(super) enum KeeperNews {
    /// The keeper's id, from the process that forked it on the caller's behalf.
    Forked(i32),
    Failed(Failure),
}

/// What the keeper says of one command.
#[derive(Serialize, Deserialize)]
pub(super) enum CommandEvent {
    /// Carries the envelope's own tmpfs, whose files count against a memory limit.
    Scratch,
    /// Carries a pidfd for the command.
    Started,
    Failed(Failure),
    Decided(Decision),
    Stopped(Option<i32>),
    TerminalSignal(i32),
    Exited(i32),
    /// It was ordered to end, and its whole tree has.
    CutShort,
}

/// One end of a stream of messages. Senders on several threads must take turns.
pub(super) struct Channel(UnixStream);

impl Channel {
    pub(super) fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(near, far)| (Self(near), Self(far)))
    }

    pub(super) fn send(
        &self,
        message: &impl Serialize,
        descriptors: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
        let length = u32::try_from(frame.len() - 4)
            .map_err(|_| io::Error::from_raw_os_error(libc::E2BIG))?;
        frame[..4].copy_from_slice(&length.to_ne_bytes());

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let mut rest = &frame[..];
        while !rest.is_empty() {
            let sent = retry_on_intr(|| {
                sendmsg(
                    &self.0,
                    &[IoSlice::new(rest)],
                    &mut control,
                    SendFlags::NOSIGNAL,
                )
            })?;
            control.clear();
            rest = &rest[sent..];
        }
        Ok(())
    }

    /// The next message with its descriptors, or an error once the other end has closed.
    pub(super) fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        self.receive_through(&mut &self.0, usize::MAX)
    }

    /// The same, from a sender who may stall, or may claim any length.
    pub(super) fn receive_from_stranger<T: DeserializeOwned>(
        &self,
        most_bytes: usize,
        patience: Duration,
    ) -> io::Result<(T, Vec<OwnedFd>)> {
        self.0.set_read_timeout(Some(patience))?;
        self.receive_through(&mut Until(&self.0, Instant::now() + patience), most_bytes)
    }

    /// Whether a message, or the end, arrives in that time.
    pub(super) fn stirs_within(&self, time: Duration) -> bool {
        let (mut source, time) = ([PollFd::new(self, PollFlags::IN)], time.try_into().ok());
        retry_on_intr(|| poll(&mut source, time.as_ref())) != Ok(0)
    }

    /// `rest` reads all but the first bytes.
    fn receive_through<T: DeserializeOwned>(
        &self,
        rest: &mut impl Read,
        most: usize,
    ) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = [0; 4];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let header = retry_on_intr(|| {
            recvmsg(
                &self.0,
                &mut [IoSliceMut::new(&mut length)],
                &mut control,
                RecvFlags::CMSG_CLOEXEC,
            )
        })?;
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(received) = message {
                descriptors.extend(received);
            }
        }
        rest.read_exact(&mut length[header.bytes..])?;
        let length = u32::from_ne_bytes(length) as usize;
        if length > most {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut body = vec![0; length];
        rest.read_exact(&mut body)?;
        Ok((
            postcard::from_bytes(&body).map_err(io::Error::other)?,
            descriptors,
        ))
    }

    /// Ends the stream even if a forked process still has a copy of this end.
    pub(super) fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }

    /// Says no more, and discards what arrives until the other end hangs up.
    pub(super) fn drain(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
        let _ = io::copy(&mut &self.0, &mut io::sink());
    }
}

/// Reads until a deadline, however the bytes trickle in.
struct Until<'a>(&'a UnixStream, Instant);

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.1.checked_duration_since(Instant::now());
        self.0
            .set_read_timeout(Some(left.ok_or(io::ErrorKind::TimedOut)?))?;
        self.0.read(buffer)
    }
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        Self(socket.into())
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0.into()
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
