//! SOCKS5 (RFC 1928), as a server for the child and as a client of the user's own proxy.

use std::io::{self, Read, Write};
use std::net::{IpAddr, TcpStream};
use std::time::Instant;

use super::connections::Connection;
use super::dial::{DialError, Dialler};
use super::head;
use super::host::{Destination, Host};
use super::upstream::{Login, Purpose};

pub(super) const VERSION: u8 = 5;
const CONNECT: u8 = 1;

const NO_LOGIN: u8 = 0;
const PASSWORD: u8 = 2;
const NO_METHOD: u8 = 0xff;

const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

const SUCCEEDED: u8 = 0;
const NOT_ALLOWED: u8 = 2;
const UNREACHABLE: u8 = 4;
const UNKNOWN_COMMAND: u8 = 7;
const BAD_ADDRESS: u8 = 8;

/// A handshake in progress, which must end by its deadline.
struct Handshake<'a> {
    stream: &'a TcpStream,
    deadline: Instant,
}

impl Read for Handshake<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        head::expire_at(self.stream, self.deadline)?;
        self.stream.read(buffer)
    }
}

fn fixed<const N: usize>(from: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes).map(|()| bytes)
}

fn counted_bytes(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let [length] = fixed(from)?;
    let mut bytes = vec![0; length.into()];
    from.read_exact(&mut bytes).map(|()| bytes)
}

/// A request or a reply: its command or status, and its address unless that is malformed.
pub(super) fn message(from: &mut impl Read) -> io::Result<(u8, Option<Destination>)> {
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

pub(super) fn serve(
    connection: &Connection,
    dialler: &Dialler,
    deadline: Instant,
) -> io::Result<()> {
    let mut client = connection.inner();
    let mut handshake = Handshake {
        stream: client,
        deadline,
    };
    fixed::<1>(&mut handshake)?;
    if !counted_bytes(&mut handshake)?.contains(&NO_LOGIN) {
        return client.write_all(&[VERSION, NO_METHOD]);
    }
    client.write_all(&[VERSION, NO_LOGIN])?;
    let mut reply = |status| client.write_all(&[VERSION, status, 0, IPV4, 0, 0, 0, 0, 0, 0]);
    let destination = match message(&mut handshake)? {
        (CONNECT, Some(destination)) => destination,
        (CONNECT, None) => return reply(BAD_ADDRESS),
        _ => return reply(UNKNOWN_COMMAND),
    };
    match dialler.dial(&destination, Purpose::Tunnel) {
        Ok(route) => reply(SUCCEEDED).and_then(|()| connection.relay_to(route.stream)?.both_ways()),
        Err(DialError::Refused(_)) => reply(NOT_ALLOWED),
        Err(_) => reply(UNREACHABLE),
    }
}

/// Asks the SOCKS5 proxy at the other end of `stream` for `target`.
pub(super) fn connect(
    mut stream: &TcpStream,
    target: &Destination,
    login: Option<&Login>,
    deadline: Instant,
) -> io::Result<()> {
    let mut handshake = Handshake { stream, deadline };
    stream.write_all(if login.is_some() {
        &[VERSION, 2, NO_LOGIN, PASSWORD]
    } else {
        &[VERSION, 1, NO_LOGIN]
    })?;
    match (fixed(&mut handshake)?, login) {
        ([VERSION, NO_LOGIN], _) => {}
        ([VERSION, PASSWORD], Some(Login { user, password })) => {
            stream.write_all(&[vec![1], counted(user)?, counted(password)?].concat())?;
            if !matches!(fixed(&mut handshake)?, [_, SUCCEEDED]) {
                return Err(io::Error::other("it rejected the user name or password"));
            }
        }
        _ => {
            return Err(io::Error::other(
                "it wants a login, or does not speak SOCKS5",
            ));
        }
    }
    let (kind, address) = match target.host.address() {
        Some(IpAddr::V4(address)) => (IPV4, address.octets().to_vec()),
        Some(IpAddr::V6(address)) => (IPV6, address.octets().to_vec()),
        None => (NAME, counted(target.host.to_string().as_bytes())?),
    };
    stream.write_all(
        &[
            &[VERSION, CONNECT, 0, kind][..],
            &address,
            &target.port.to_be_bytes(),
        ]
        .concat(),
    )?;
    match message(&mut handshake)? {
        (SUCCEEDED, _) => Ok(()),
        (status, _) => Err(io::Error::other(format!(
            "it answered with SOCKS5 error {status}"
        ))),
    }
}

fn counted(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let length = u8::try_from(bytes.len())
        .map_err(|_| io::Error::other("SOCKS5 allows 255 bytes for a name or password"))?;
    Ok([&[length], bytes].concat())
}
