//! A socket address, as the bytes that a caller gave.

use std::ffi::OsStr;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;

use rustix::io::{Errno, Result};

use super::call::Spelled;
use super::caller::Caller;
use crate::linux::paths::checked;

pub(super) struct Address(Vec<u8>);

pub(super) enum Destination<'a> {
    Named(Spelled),
    Abstract(&'a [u8]),
    Internet(SocketAddr),
    Other,
}

impl Address {
    pub(super) fn read(caller: &Caller<'_>, address: u64, length: u64) -> Result<Self> {
        let length = usize::try_from(length as i32)
            .ok()
            .filter(|length| *length <= size_of::<libc::sockaddr_storage>());
        caller.bytes(address, length.ok_or(Errno::INVAL)?).map(Self)
    }

    pub(super) fn named(path: impl AsRef<OsStr>) -> Self {
        Self(
            [
                &(libc::AF_UNIX as u16).to_ne_bytes(),
                path.as_ref().as_bytes(),
            ]
            .concat(),
        )
    }

    pub(super) fn destination(&self) -> Destination<'_> {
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
                Destination::Named(Spelled {
                    base: libc::AT_FDCWD,
                    text: OsStr::from_bytes(path).into(),
                })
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

    pub(super) fn bind(&self, socket: impl AsFd) -> Result<()> {
        // SAFETY: the kernel copies the given number of bytes, whatever their alignment.
        checked(unsafe {
            libc::bind(
                socket.as_fd().as_raw_fd(),
                self.0.as_ptr().cast(),
                self.0.len() as u32,
            )
        })
        .map(drop)
    }

    pub(super) fn connect(&self, socket: impl AsFd) -> Result<()> {
        // SAFETY: the kernel copies the given number of bytes, whatever their alignment.
        checked(unsafe {
            libc::connect(
                socket.as_fd().as_raw_fd(),
                self.0.as_ptr().cast(),
                self.0.len() as u32,
            )
        })
        .map(drop)
    }
}
