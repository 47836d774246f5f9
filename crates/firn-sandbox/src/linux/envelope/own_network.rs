//! The envelope's network namespace.

use std::net::IpAddr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use libc::__c_anonymous_ifr_ifru as Setting;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space, unshare_unsafe};

use crate::linux::failure::{Context, Failure};
use crate::linux::paths::checked;

/// A network that has only a loopback.
pub(in crate::linux) struct OwnNetwork(OwnedFd);

impl OwnNetwork {
    /// Makes one, and moves the calling thread and all that it starts to it.
    pub(in crate::linux) fn new() -> Result<Self, Failure> {
        // SAFETY: the hazard of `unshare` is a split descriptor table, which this flag does not make.
        unsafe { unshare_unsafe(UnshareFlags::NEWNET) }
            .to("create a network namespace")
            .and_then(|()| raise_loopback().to("bring up the loopback interface"))
            .and_then(|()| {
                rustix::fs::open(c"/proc/thread-self/ns/net", OFlags::CLOEXEC, Mode::empty())
                    .to("open the network namespace")
            })
            .map(Self)
            .map_err(Failure::rules_out_envelope)
    }

    /// Moves the calling thread, and all that it starts, to one that an outer envelope has.
    pub(in crate::linux) fn shared(namespace: OwnedFd) -> Result<Self, Failure> {
        let network = Self(namespace);
        network.join().and(Ok(network))
    }

    pub(in crate::linux) fn join(&self) -> Result<(), Failure> {
        move_into_link_name_space(self.0.as_fd(), Some(LinkNameSpaceType::Network))
            .to("join the network namespace")
            .map_err(Failure::rules_out_envelope)
    }
}

fn raise_loopback() -> rustix::io::Result<()> {
    let socket = socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
    configure(&socket, b"lo", libc::SIOCSIFFLAGS, Setting { ifru_flags })
}

/// Adds it in the network that `socket` was made in.
pub(in crate::linux) fn add_loopback_address(
    socket: &OwnedFd,
    ip: IpAddr,
) -> rustix::io::Result<()> {
    let IpAddr::V4(ip) = ip else {
        return Err(Errno::AFNOSUPPORT);
    };
    let mut sa_data = [0; 14];
    sa_data[2..6].copy_from_slice(&ip.octets().map(|octet| octet as _));
    let ifru_addr = libc::sockaddr {
        sa_family: libc::AF_INET as _,
        sa_data,
    };
    configure(socket, b"lo:0", libc::SIOCSIFADDR, Setting { ifru_addr })
}

fn configure(
    socket: &OwnedFd,
    interface: &[u8],
    change: libc::c_ulong,
    setting: Setting,
) -> rustix::io::Result<()> {
    let request = libc::ifreq {
        ifr_name: std::array::from_fn(|at| interface.get(at).map_or(0, |byte| *byte as _)),
        ifr_ifru: setting,
    };
    // SAFETY: these requests read one `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), change as _, &raw const request) }).map(drop)
}
