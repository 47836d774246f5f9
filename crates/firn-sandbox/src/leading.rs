//! How the supervisor leads a program's own connection into the proxy.
//!
//! It connects the program's socket to the proxy, and sends [`request`]. Once it has an answer, or
//! will wait no longer, it sends one more byte. The proxy sends exactly one [`Answer`], at the
//! latest upon that byte. All that follows is the program's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};

/// The name server that programs on a Managed network are told of.
pub const RESOLVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53)), 53);

/// A request's first byte, with which neither HTTP nor SOCKS begins.
pub const MARK: u8 = 0xf1;

/// A random number that only one sandbox's keeper and its proxy know. Anybody on the host may be
/// able to connect to that proxy.
pub type Pass = [u8; 16];

pub type Request = [u8; 35];

pub fn request(to: SocketAddr, pass: Pass) -> Request {
    let ip = match to.ip() {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    };
    let mut bytes = [MARK; 35];
    bytes[1..17].copy_from_slice(&ip.octets());
    bytes[17..19].copy_from_slice(&to.port().to_be_bytes());
    bytes[19..].copy_from_slice(&pass);
    bytes
}

/// `None` unless it has that pass.
pub fn destination(request: &Request, pass: Pass) -> Option<SocketAddr> {
    let (ip, rest) = request[1..].split_first_chunk::<16>()?;
    let (port, shown) = rest.split_first_chunk()?;
    let is_known = u128::from_ne_bytes(shown.try_into().ok()?) == u128::from_ne_bytes(pass);
    let ip = Ipv6Addr::from(*ip).to_canonical();
    is_known.then(|| SocketAddr::new(ip, u16::from_be_bytes(*port)))
}

/// Connections that go through the proxy, although the network would let them pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Diverted {
    To(SocketAddr),
    EveryPortOf(IpAddr),
    /// At any address.
    Port(u16),
}

impl Diverted {
    pub fn covers(self, to: SocketAddr) -> bool {
        match self {
            Self::To(address) => (address.ip(), address.port()) == (to.ip(), to.port()),
            Self::EveryPortOf(ip) => ip == to.ip(),
            Self::Port(port) => port == to.port(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It is connected, or is permitted and being tried. A later failure resets the connection.
    Proceed,
    /// The policy refuses it.
    Refused,
    /// Nothing listens there.
    Declined,
    Unreachable,
}

impl Answer {
    pub fn of(byte: u8) -> Option<Self> {
        let all = [
            Self::Proceed,
            Self::Refused,
            Self::Declined,
            Self::Unreachable,
        ];
        all.into_iter().find(|answer| *answer as u8 == byte)
    }
}
