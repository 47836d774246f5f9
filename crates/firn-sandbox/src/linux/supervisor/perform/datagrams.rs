//! Making UDP sockets for a caller, and sending and receiving through them.

use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};

use libc::{IPPROTO_IP, IPPROTO_IPV6, IPPROTO_UDP, SOL_SOCKET};
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType};

use super::performer::Performer;
use super::sockets::give;
use crate::leading::RESOLVER;
use crate::linux::decide::Route;
use crate::linux::paths::checked;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::inet;
use crate::linux::supervisor::listener::Reply;
use crate::linux::supervisor::loopback::Loopback;
use crate::linux::supervisor::whereabouts::Whereabouts;
use crate::linux::syscalls::{Address, AddressRoom, Memory, Message, Room};

const LONGEST_DATAGRAM: usize = 65_535;

pub(super) fn make(
    family: i32,
    kind: i32,
    is_muted: bool,
    caller: &Caller,
    loopback: &Loopback,
) -> Result<Reply> {
    let flags = SocketFlags::CLOEXEC
        | SocketFlags::from_bits_retain((kind & libc::SOCK_NONBLOCK).cast_unsigned());
    let family = AddressFamily::from_raw(family as _);
    let socket = rustix::net::socket_with(family, SocketType::DGRAM, flags, None)?;
    inet::keep_to_loopback(&socket)?;
    if is_muted {
        inet::mute(&socket);
    }
    let number = give(&socket, kind, caller)?;
    let seen = Whereabouts {
        thread: caller.thread,
        number,
    };
    loopback
        .under_review()?
        .datagrams
        .keep(socket, seen, caller.procfs())?;
    Ok(Reply::Value(number))
}

pub(super) fn send_all(
    Performer {
        caller, records, ..
    }: &Performer<'_>,
    socket: &OwnedFd,
    messages: &[(&Message, Route)],
    flags: i32,
    is_muted: bool,
) -> Result<Reply> {
    let send_one = |message: &Message, route| {
        check_control(&message.control)?;
        // Nobody else may take a twin for a socket of the host's.
        let mut sockets = records.loopback.under_review()?;
        sockets.datagrams.prepare(socket, route)?;
        let (to, _kept) = match route {
            Route::Lost => return Ok(()),
            Route::Local(to) => match sockets.datagrams.keep_for_sending(to, caller.procfs()) {
                None => return Ok(()),
                kept => (Some(to), kept),
            },
            Route::Resolver(to) => (Some(to), None),
            Route::Peer => (inet::peer(socket).filter(|_| is_muted), None),
        };
        match is_muted {
            true => send(&sockets.datagrams.twin_of(socket)?, to, message, flags),
            false => send(socket, to, message, flags),
        }
    };
    for (count, (message, route)) in messages.iter().enumerate() {
        let length = message.data.len() as i32;
        match (send_one(message, *route), message.sent_at) {
            (Ok(()), Some(at)) => caller.write(at, &length.to_ne_bytes())?,
            (Ok(()), None) => return Ok(Reply::Value(length)),
            (Err(errno), _) if count == 0 => return Err(errno),
            (Err(_), _) => return Ok(Reply::Value(count as i32)),
        }
    }
    Ok(Reply::Value(messages.len() as i32))
}

fn send(socket: &OwnedFd, to: Option<SocketAddr>, message: &Message, flags: i32) -> Result<()> {
    let to = to.map(|to| Address::internet(inet::spelled_for(socket, to)));
    let mut data = libc::iovec {
        iov_base: message.data.as_ptr().cast_mut().cast(),
        iov_len: message.data.len(),
    };
    // SAFETY: a header of zeros is one that has no parts.
    let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
    if let Some(Address(to)) = &to {
        (header.msg_name, header.msg_namelen) = (to.as_ptr().cast_mut().cast(), to.len() as _);
    }
    (header.msg_iov, header.msg_iovlen) = (&raw mut data, 1);
    header.msg_control = message.control.as_ptr().cast_mut().cast();
    header.msg_controllen = message.control.len() as _;
    // The loopback never makes a sender wait, and these bytes do not outlive the call.
    let flags = (flags | libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) & !libc::MSG_ZEROCOPY;
    // SAFETY: the kernel only reads the header and its parts, which all outlive the call.
    checked(unsafe { libc::sendmsg(socket.as_raw_fd(), &raw const header, flags) } as i64).map(drop)
}

/// Refuses the control messages that could send a datagram another way.
fn check_control(mut rest: &[u8]) -> Result<()> {
    let number = |bytes: &[u8], at: usize| {
        let field = bytes.get(at..).and_then(<[u8]>::first_chunk);
        field
            .map(|field| i32::from_ne_bytes(*field))
            .ok_or(Errno::INVAL)
    };
    let header = size_of::<libc::cmsghdr>();
    while let Some(length) = rest.first_chunk().filter(|_| rest.len() >= header) {
        let length = usize::from_ne_bytes(*length);
        let data = rest.get(header..length).ok_or(Errno::INVAL)?;
        let device = match (number(rest, 8)?, number(rest, 12)?) {
            (IPPROTO_IP, libc::IP_PKTINFO) => number(data, 0)?,
            (IPPROTO_IPV6, libc::IPV6_PKTINFO) => number(data, 16)?,
            (IPPROTO_IP, libc::IP_TOS | libc::IP_TTL)
            | (IPPROTO_IPV6, libc::IPV6_TCLASS | libc::IPV6_HOPLIMIT | libc::IPV6_DONTFRAG)
            | (IPPROTO_UDP, inet::UDP_SEGMENT)
            | (SOL_SOCKET, _) => 0,
            _ => return Err(Errno::INVAL),
        };
        if !inet::is_loopback_device(device) {
            return Err(Errno::NODEV);
        }
        rest = rest.get(length.next_multiple_of(8)..).unwrap_or_default();
    }
    Ok(())
}

/// musl drops an answer that does not come from the address that it asked.
pub(super) fn receive(
    Performer { caller, worker, .. }: &Performer<'_>,
    socket: &OwnedFd,
    room: &Room,
    flags: i32,
    resolver: Option<SocketAddr>,
) -> Result<Reply> {
    let asked = RecvFlags::from_bits_retain(flags.cast_unsigned());
    worker.interruptibly(caller, || {
        let mut buffer = vec![0; LONGEST_DATAGRAM];
        let (length, _, from) = rustix::net::recvfrom(socket, &mut buffer, asked)?;
        let mut rest = &buffer[..length];
        for span in &room.data {
            let (part, later) = rest.split_at(rest.len().min(span.length as usize));
            caller.write(span.start, part)?;
            rest = later;
        }
        if let Some(Ok(from)) = from
            .map(SocketAddr::try_from)
            .filter(|_| room.from.start != 0)
        {
            let is_resolver = Some(inet::canonical(from)) == resolver;
            let from = if is_resolver {
                inet::spelled_for(socket, RESOLVER)
            } else {
                from
            };
            give_address(caller, &Address::internet(from), room.from)?;
        }
        if let Some(at) = room.results_at {
            let flags = if rest.is_empty() { 0 } else { libc::MSG_TRUNC };
            caller.write(
                at,
                &[&0_usize.to_ne_bytes()[..], &flags.to_ne_bytes()].concat(),
            )?;
        }
        let cut = if asked.contains(RecvFlags::TRUNC) {
            0
        } else {
            rest.len()
        };
        Ok(Reply::Value((length - cut) as i32))
    })
}

pub(super) fn give_address(
    caller: &Caller,
    Address(bytes): &Address,
    room: AddressRoom,
) -> Result<()> {
    let mut space = [0; 4];
    caller.read(room.length_at, &mut space)?;
    let space = usize::try_from(i32::from_ne_bytes(space)).map_err(|_| Errno::INVAL)?;
    caller.write(room.start, &bytes[..space.min(bytes.len())])?;
    caller.write(room.length_at, &(bytes.len() as u32).to_ne_bytes())
}
