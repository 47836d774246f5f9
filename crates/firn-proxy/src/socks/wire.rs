//! What both sides of a SOCKS5 handshake read.

use std::io::{self, Read};
use std::net::{IpAddr, TcpStream};
use std::time::Instant;

use firn_grant::internal::network::{Destination, Host};

use crate::head;

pub(crate) const VERSION: u8 = 5;
pub(super) const CONNECT: u8 = 1;

pub(super) const NO_LOGIN: u8 = 0;
pub(super) const PASSWORD: u8 = 2;
pub(super) const NO_METHOD: u8 = 0xff;

pub(super) const IPV4: u8 = 1;
pub(super) const NAME: u8 = 3;
pub(super) const IPV6: u8 = 4;

pub(super) const SUCCEEDED: u8 = 0;
pub(super) const NOT_ALLOWED: u8 = 2;
pub(super) const UNREACHABLE: u8 = 4;
pub(super) const UNKNOWN_COMMAND: u8 = 7;
pub(super) const BAD_ADDRESS: u8 = 8;

/// A handshake in progress, which must end by its deadline.
pub(super) struct Handshake<'a> {
    pub(super) stream: &'a TcpStream,
    pub(super) deadline: Instant,
}

impl Read for Handshake<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        head::expire_at(self.stream, self.deadline)?;
        self.stream.read(buffer)
    }
}

pub(super) fn fixed<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}

pub(super) fn counted_bytes(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let [length] = fixed(from)?;
    let mut bytes = vec![0; length.into()];
    from.read_exact(&mut bytes).map(|()| bytes)
}

/// A request or a reply: its command or status, and its address unless that is malformed.
pub(crate) fn message(from: &mut impl Read) -> io::Result<(u8, Option<Destination>)> {
    let [_, code, _, kind] = fixed(from)?;
    let host = match kind {
        IPV4 => Some(IpAddr::from(fixed::<4>(from)?).into()),
        IPV6 => Some(IpAddr::from(fixed::<16>(from)?).into()),
        NAME => String::from_utf8_lossy(&counted_bytes(from)?)
            .parse::<Host>()
            .ok(),
        _ => return Ok((code, None)),
    };
    let port = u16::from_be_bytes(fixed(from)?);
    Ok((
        code,
        host.filter(|_| port != 0)
            .map(|host| Destination { host, port }),
    ))
}
