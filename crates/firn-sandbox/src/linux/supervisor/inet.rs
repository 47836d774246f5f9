//! Small operations on TCP and UDP sockets.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::fs::fstat;
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, sockopt};

use crate::linux::decide::Transport;
use crate::linux::paths::checked;

const LOOPBACK_DEVICE: i32 = 1;
pub(super) const UDP_SEGMENT: i32 = 103;

pub(super) fn inode(socket: impl AsFd) -> Result<u64> {
    Ok(fstat(socket)?.st_ino)
}

/// Its port is zero until it is bound.
pub(super) fn local(socket: &OwnedFd) -> Result<SocketAddr> {
    rustix::net::getsockname(socket)?.try_into().map(canonical)
}

pub(super) fn peer(socket: &OwnedFd) -> Option<SocketAddr> {
    let peer = rustix::net::getpeername(socket).ok()??;
    peer.try_into().map(canonical).ok()
}

pub(super) fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// `address` as this socket's family spells it.
pub(super) fn spelled_for(socket: &OwnedFd, address: SocketAddr) -> SocketAddr {
    match address {
        SocketAddr::V4(four) if sockopt::socket_domain(socket) == Ok(AddressFamily::INET6) => {
            (four.ip().to_ipv6_mapped(), four.port()).into()
        }
        _ => address,
    }
}

/// One of the family of `address`.
pub(super) fn socket_for(transport: Transport, address: SocketAddr) -> Result<OwnedFd> {
    let family = match address.is_ipv4() {
        true => AddressFamily::INET,
        false => AddressFamily::INET6,
    };
    let kind = match transport {
        Transport::Tcp => SocketType::STREAM,
        Transport::Udp => SocketType::DGRAM,
    };
    socket_with(family, kind, SocketFlags::CLOEXEC, None)
}

/// From now on it hears only what arrives over the loopback, whatever address it is bound to.
/// Undoing that takes a capability.
pub(super) fn keep_to_loopback(socket: &OwnedFd) -> Result<()> {
    let (level, name) = (libc::SOL_SOCKET, libc::SO_BINDTOIFINDEX);
    match option(socket, level, name)? {
        0 => set_option(socket, level, name, LOOPBACK_DEVICE),
        LOOPBACK_DEVICE => Ok(()),
        _ => Err(Errno::ADDRNOTAVAIL),
    }
}

pub(super) fn is_loopback_device(index: i32) -> bool {
    [0, LOOPBACK_DEVICE].contains(&index)
}

pub(super) fn option(socket: &OwnedFd, level: i32, name: i32) -> Result<i32> {
    let (mut value, mut length) = (0_i32, size_of::<i32>() as libc::socklen_t);
    // SAFETY: the kernel writes at most `length` bytes to `value`.
    checked(unsafe {
        let (value, length) = ((&raw mut value).cast(), &raw mut length);
        libc::getsockopt(socket.as_raw_fd(), level, name, value, length)
    })?;
    Ok(value)
}

pub(super) fn set_option(socket: &OwnedFd, level: i32, name: i32, value: i32) -> Result<()> {
    let length = size_of_val(&value) as libc::socklen_t;
    // SAFETY: the kernel reads `length` bytes of `value`.
    checked(unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            level,
            name,
            (&raw const value).cast(),
            length,
        )
    })
    .map(drop)
}

pub(super) fn disconnect(socket: &OwnedFd) -> Result<()> {
    rustix::net::connect_unspec(socket)
}

/// Where the kernel takes the unspecified address to lead.
pub(super) fn specified(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address.is_ipv4() {
            true => Ipv4Addr::LOCALHOST.into(),
            false => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
}

/// Nothing can be sent through it again.
pub(super) fn mute(socket: &OwnedFd) {
    // It complains of a UDP socket that has no peer, and shuts it all the same.
    let _ = rustix::net::shutdown(socket, rustix::net::Shutdown::Write);
}
