//! The process that stands for an inner command in its caller's sandbox.
//!
//! The command itself is out of reach there. The relay has an id and a process group, as a child
//! would, and passes on each signal that it gets. When it dies, the command is killed.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use firn_process::Group;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::net::{SendFlags, send, sockopt};
use rustix::process::Pid;

use crate::linux::fork;
use crate::linux::signals::{ReceivedSignal, Signals};

/// A signal's number, and whether the terminal sent it.
pub(super) type Relayed = [u8; 2];
/// The first thing that a relay sends, once it is in its group.
const READY: Relayed = [0, 0];

/// Gives its id, and the socket on which the outer firn hears it.
pub(super) fn start(group: Group) -> io::Result<(Pid, OwnedFd)> {
    let (near, far) = UnixStream::pair()?;
    // The kernel then tells the reader which process this is.
    sockopt::set_socket_passcred(&far, true)?;
    let relay = fork::fork(|| _ = pass_on_signals(&near, group))?;
    Ok((relay, far.into()))
}

fn pass_on_signals(line: &UnixStream, group: Group) -> Option<()> {
    // SAFETY: the owners of the others are in code that this process never returns to.
    unsafe { fork::close_all_but(line.as_raw_fd()) }.ok()?;
    group.enter().ok()?;
    let signals = Signals::open().ok()?;
    let tell = |message: Relayed| send(line, &message, SendFlags::NOSIGNAL).ok();
    tell(READY)?;
    loop {
        let mut sources =
            [line.as_fd(), signals.as_fd()].map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
        let _ = poll(&mut sources, None);
        sources[0].revents().is_empty().then_some(())?;
        while let Some(ReceivedSignal {
            number,
            from_terminal,
        }) = signals.next()
        {
            tell([number as u8, from_terminal.into()])?;
        }
    }
}
