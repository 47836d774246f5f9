//! Connecting a caller's socket to the proxy, in place of the address that it asked for.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::{Errno, Result, retry_on_intr};
use rustix::net::{RecvFlags, SendFlags, recv, send, sockopt};

use super::performer::Performer;
use crate::leading::{Answer, Pass, Request, request};
use crate::linux::supervisor::inet;
use crate::linux::supervisor::listener::Reply;

/// How long a socket that must not block waits to hear whether the destination answers.
const BRIEFLY: Duration = Duration::from_millis(50);
/// The proxy gives up on a destination before this.
const AT_MOST: Duration = Duration::from_secs(60);

pub(super) fn connect(
    performer: &Performer<'_>,
    socket: &OwnedFd,
    to: SocketAddr,
    proxy: SocketAddr,
    pass: Pass,
) -> Result<Reply> {
    let blocks = !fcntl_getfl(socket)?.contains(OFlags::NONBLOCK);
    // The proxy's address is IPv4.
    let _ = sockopt::set_ipv6_v6only(socket, false);
    match retry_on_intr(|| rustix::net::connect(socket, &inet::spelled_for(socket, proxy))) {
        Err(Errno::INPROGRESS) => wait_for(socket, PollFlags::OUT)?,
        connected => connected?,
    }
    let errno = match ask(
        performer,
        socket,
        &request(to, pass),
        if blocks { AT_MOST } else { BRIEFLY },
    ) {
        Ok(Some(Answer::Proceed)) => {
            let records = performer.records;
            records
                .led_peers
                .note(inet::inode(socket)?, inet::spelled_for(socket, to));
            records.sockets.release(socket);
            return blocks.then_some(Reply::Done).ok_or(Errno::INPROGRESS);
        }
        Ok(Some(Answer::Refused)) => Errno::NETUNREACH,
        Ok(Some(Answer::Unreachable)) => Errno::HOSTUNREACH,
        Ok(Some(Answer::Declined) | None) | Err(_) => Errno::CONNREFUSED,
    };
    // Leaves the socket as a failed `connect` does.
    inet::disconnect(socket)?;
    let _ = sockopt::socket_error(socket);
    Err(errno)
}

/// A signal for the caller ends the wait, as its time does. The call then succeeds, since a second
/// try would find the socket connected.
fn ask(
    Performer { caller, worker, .. }: &Performer<'_>,
    socket: &OwnedFd,
    request: &Request,
    patience: Duration,
) -> Result<Option<Answer>> {
    send(socket, request, SendFlags::NOSIGNAL)?;
    let answered = || ready_within(socket, PollFlags::IN, patience).map(|()| Reply::Done);
    let _ = worker.interruptibly(caller, answered);
    send(socket, &[0], SendFlags::NOSIGNAL)?;
    wait_for(socket, PollFlags::IN)?;
    let mut byte = [0];
    let (count, _) = recv(socket, &mut byte, RecvFlags::DONTWAIT)?;
    Ok(Answer::of(byte[0]).filter(|_| count == 1))
}

fn wait_for(socket: &OwnedFd, event: PollFlags) -> Result<()> {
    retry_on_intr(|| ready_within(socket, event, AT_MOST))
}

fn ready_within(socket: &OwnedFd, event: PollFlags, time: Duration) -> Result<()> {
    match poll(
        &mut [PollFd::new(socket, event)],
        time.try_into().ok().as_ref(),
    )? {
        0 => Err(Errno::TIMEDOUT),
        _ => Ok(()),
    }
}
