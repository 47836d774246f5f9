//! Making, binding and connecting sockets for a caller.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use rustix::fs::{fchmod, fstat};
use rustix::io::{Errno, Result};
use rustix::net::{
    AddressFamily, Protocol, SocketAddrUnix, SocketFlags, SocketType, getsockname, sockopt,
};
use rustix::process::fchdir;

use crate::linux::decide::Place;
use crate::linux::paths::{checked, name_for};
use crate::linux::supervisor::abstract_names::AbstractNames;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::kept_sockets::KeptSockets;
use crate::linux::supervisor::listener::Reply;
use crate::linux::supervisor::umask::Umask;
use crate::linux::supervisor::workers::Worker;
use crate::linux::syscalls::{Address, Destination, permissions};

/// The size of `sun_path`.
const LONGEST_NAME: usize = 108;

pub(super) fn make(
    family: i32,
    kind: i32,
    protocol: i32,
    caller: &Caller,
    kept: &KeptSockets,
) -> Result<Reply> {
    let family = AddressFamily::from_raw(family.try_into().map_err(|_| Errno::AFNOSUPPORT)?);
    let protocol = std::num::NonZero::new(protocol.cast_unsigned()).map(Protocol::from_raw);
    let socket = rustix::net::socket_with(
        family,
        SocketType::from_raw(kind.cast_unsigned()),
        SocketFlags::CLOEXEC,
        protocol,
    )?;
    kept.sweep(caller.procfs());
    let number = give(&socket, kind, caller)?;
    kept.keep(socket, caller, number)?;
    Ok(Reply::Value(number))
}

/// These keep messages apart as datagram sockets do, but cannot send to a named one.
pub(super) fn make_pair(kind: i32, numbers: u64, caller: &Caller) -> Result<()> {
    let flags = SocketFlags::CLOEXEC
        | SocketFlags::from_bits_retain((kind & libc::SOCK_NONBLOCK).cast_unsigned());
    let (one, other) =
        rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
    let given = [give(&one, kind, caller)?, give(&other, kind, caller)?];
    caller.write(numbers, given.map(i32::to_ne_bytes).as_flattened())
}

pub(super) fn give(socket: &OwnedFd, kind: i32, caller: &Caller) -> Result<i32> {
    caller.give(socket.as_fd(), kind & libc::SOCK_CLOEXEC != 0)
}

/// `bind` takes no directory, so the working directory stands in for one. No other call changes a
/// name meanwhile.
pub(super) fn bind_name(
    socket: &OwnedFd,
    address: &Address,
    Place { handle, path, .. }: &Place<Handle>,
    caller: &Caller,
    umask: &Umask,
) -> Result<()> {
    let Destination::Named(spelled) = address.destination() else {
        return Err(Errno::INVAL);
    };
    let start = caller.object(libc::AT_FDCWD)?;
    let mode = permissions(fstat(socket)?.st_mode.into());
    fchmod(socket, umask.apply(mode, None)?)?;
    // The socket reports its address as it was spelled, so that is kept if it leads to the same
    // name from here. A relative one does only if the caller has stayed where it was.
    let spelling = Path::new(&spelled.text);
    let stayed = || {
        let start = caller.procfs().path_of(start.as_fd());
        start.is_ok_and(|start| start.join(spelling) == *path)
    };
    match (handle.is_literal, spelling.is_absolute()) {
        (true, true) => bind(socket, address),
        (true, false) if stayed() => fchdir(&start).and_then(|()| bind(socket, address)),
        _ if path.as_os_str().len() < LONGEST_NAME && !handle.has_slash() => {
            bind(socket, &Address::named(path))
        }
        _ => fchdir(&handle.anchor).and_then(|()| bind(socket, &Address::named(&handle.name))),
    }
}

pub(super) fn bind_abstract(
    socket: &OwnedFd,
    address: &Address,
    held: &AbstractNames,
) -> Result<()> {
    if let Destination::Abstract(name) = address.destination() {
        bind(socket, address)?;
        return held.record(socket, name);
    }
    let own_name = || {
        let own = SocketAddrUnix::try_from(getsockname(socket).ok()?).ok()?;
        own.abstract_name().map(<[u8]>::to_vec)
    };
    // Asking for any name leaves a socket the one that it shows. If it was accepted, that is its
    // listener's, which can pass to the host while this socket lives.
    let before = own_name();
    bind(socket, address)?;
    let chosen = own_name().filter(|name| Some(name) != before.as_ref());
    chosen.map_or(Ok(()), |name| held.record(socket, &name))
}

/// An address that leads to the very socket that `listener` is on.
pub(super) fn address_of(listener: &OwnedFd) -> Address {
    Address::named(name_for(listener))
}

pub(super) fn connect(
    socket: &OwnedFd,
    address: &Address,
    caller: &Caller,
    worker: &Worker,
    kept: &KeptSockets,
) -> Result<Reply> {
    let outcome = worker.interruptibly(caller, || {
        with_address(libc::connect, socket, address).map(|()| Reply::Done)
    });
    if matches!(outcome, Ok(Reply::Done) | Err(Errno::INPROGRESS))
        && sockopt::socket_type(socket) != Ok(SocketType::DGRAM)
    {
        kept.release(socket);
    }
    outcome
}

pub(super) fn bind(socket: &OwnedFd, address: &Address) -> Result<()> {
    with_address(libc::bind, socket, address)
}

/// `call` is `bind` or `connect`.
fn with_address(
    call: unsafe extern "C" fn(i32, *const libc::sockaddr, libc::socklen_t) -> i32,
    socket: &OwnedFd,
    Address(bytes): &Address,
) -> Result<()> {
    // SAFETY: the kernel copies the given number of bytes, whatever their alignment.
    checked(unsafe {
        call(
            socket.as_raw_fd(),
            bytes.as_ptr().cast(),
            bytes.len() as u32,
        )
    })
    .map(drop)
}
