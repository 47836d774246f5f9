//! A client's end of a connection, whose reads never hang on a run that is stopped.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::Process;

/// How often a silent run is looked at.
const GLANCE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum IfStopped {
    GiveUp,
    Wake,
}

pub(super) struct Line {
    pub(super) stream: UnixStream,
    pub(super) process: Process,
    pub(super) if_stopped: IfStopped,
    /// Without one, a read waits even for a run that is stopped.
    pub(super) deadline: Option<Instant>,
}

impl Line {
    fn await_input(&self, deadline: Instant) -> io::Result<()> {
        while Instant::now() < deadline {
            match poll(
                &mut [PollFd::new(&self.stream, PollFlags::IN)],
                Some(&GLANCE),
            ) {
                Ok(0) | Err(Errno::INTR) => {}
                ready => return Ok(ready.map(drop)?),
            }
            match self.if_stopped {
                _ if !self.process.is_stopped() => {}
                IfStopped::Wake => self.process.wake(),
                IfStopped::GiveUp => break,
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

impl Read for Line {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(deadline) = self.deadline {
            self.await_input(deadline)?;
        }
        self.stream.read(buffer)
    }
}
