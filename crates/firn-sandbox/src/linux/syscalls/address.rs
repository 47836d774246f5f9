//! A socket address, as the bytes that a caller gave.

use std::ffi::OsStr;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::OsStrExt;

use super::spelling::Spelled;

pub(in crate::linux) struct Address(pub(in crate::linux) Vec<u8>);

pub(in crate::linux) enum Destination<'a> {
    Named(Spelled),
    Abstract(&'a [u8]),
    Internet(SocketAddr),
    Other,
}

impl Address {
    pub(in crate::linux) fn named(path: impl AsRef<OsStr>) -> Self {
        Self(
            [
                &(libc::AF_UNIX as u16).to_ne_bytes(),
                path.as_ref().as_bytes(),
            ]
            .concat(),
        )
    }

    pub(in crate::linux) fn internet(address: SocketAddr) -> Self {
        let start =
            |family: i32| [(family as u16).to_ne_bytes(), address.port().to_be_bytes()].concat();
        Self(match address.ip() {
            IpAddr::V4(ip) => [&start(libc::AF_INET)[..], &ip.octets(), &[0; 8]].concat(),
            IpAddr::V6(ip) => [&start(libc::AF_INET6)[..], &[0; 4], &ip.octets(), &[0; 4]].concat(),
        })
    }

    /// Connecting to it undoes a connection.
    pub(in crate::linux) fn is_nowhere(&self) -> bool {
        self.0.starts_with(&(libc::AF_UNSPEC as u16).to_ne_bytes())
    }

    /// Binding to it has the kernel choose an abstract name.
    pub(in crate::linux) fn is_any_local(&self) -> bool {
        self.0 == (libc::AF_UNIX as u16).to_ne_bytes()
    }

    pub(in crate::linux) fn as_internet(&self) -> Option<SocketAddr> {
        match self.destination() {
            Destination::Internet(address) => Some(address),
            _ => None,
        }
    }

    pub(in crate::linux) fn destination(&self) -> Destination<'_> {
        let Some((family, rest)) = self.0.split_first_chunk() else {
            return Destination::Other;
        };
        let internet = |ip: Option<IpAddr>| match (ip, rest.first_chunk()) {
            (Some(ip), Some(port)) => Destination::Internet(SocketAddr::new(
                ip.to_canonical(),
                u16::from_be_bytes(*port),
            )),
            _ => Destination::Other,
        };
        match (u16::from_ne_bytes(*family).into(), rest) {
            (libc::AF_UNIX, [0, name @ ..]) => Destination::Abstract(name),
            (libc::AF_UNIX, [_, ..]) => {
                let path = rest.split(|byte| *byte == 0).next().unwrap_or(rest);
                Destination::Named(Spelled::plain(OsStr::from_bytes(path)))
            }
            (libc::AF_INET, [_, _, ip @ ..]) => {
                internet(ip.first_chunk::<4>().map(|ip| (*ip).into()))
            }
            (libc::AF_INET6, [_, _, _, _, _, _, ip @ ..]) => {
                internet(ip.first_chunk::<16>().map(|ip| (*ip).into()))
            }
            _ => Destination::Other,
        }
    }
}
