//! What a plan says about a network that is offline or Managed, or that has sealed hosts.

use std::net::SocketAddr;
use std::sync::Arc;

use firn_grant::internal::enforcer::Network;
use firn_grant::internal::network::LOOPBACK;
use serde::{Deserialize, Serialize};

use super::{Attendance, Guarantee, Plan};
use crate::leading::{Diverted, Pass, RESOLVER};

/// What a sandbox with a proxy has on the loopback.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::linux) struct Ports {
    /// Reachable from inside, in order.
    pub(in crate::linux) outward: Vec<u16>,
    /// Reachable from the host.
    pub(in crate::linux) published: Vec<u16>,
    /// Where the proxy stands in for one of the user's own.
    pub(in crate::linux) stand_ins: Vec<u16>,
    /// Known once the enforcer is.
    pub(in crate::linux) proxy: Option<SocketAddr>,
    pub(in crate::linux) pass: Pass,
    /// Set if the proxy has secrets. Every connection to it is then led there, with the pass.
    pub(in crate::linux) diverted: Option<Vec<Diverted>>,
    /// The text of `/etc/hosts`.
    pub(in crate::linux) hosts: Option<Arc<str>>,
    /// Where datagrams for [`RESOLVER`] really go.
    pub(in crate::linux) resolver: Option<SocketAddr>,
}

impl Ports {
    /// Whether TCP reaches the proxy, or a port of the host's, at `address`.
    pub(in crate::linux) fn opens(&self, address: SocketAddr) -> bool {
        let is_outward = self.outward.binary_search(&address.port()).is_ok();
        self.proxy == Some(address) || (LOOPBACK.contains(&address.ip()) && is_outward)
    }

    /// Whether a secret may be added on the way to `address`.
    pub(in crate::linux) fn diverts(&self, address: SocketAddr) -> bool {
        self.diverted.as_ref().is_some_and(|diverted| {
            self.proxy == Some(address) || diverted.iter().any(|it| it.covers(address))
        })
    }
}

pub(in crate::linux) fn is_local(address: SocketAddr) -> bool {
    address.ip().is_loopback() || address.ip().is_unspecified()
}

impl Plan {
    /// Whether the loopback is the host's, and the supervisor keeps the run to its own part of it.
    pub(in crate::linux) fn shares_loopback(&self) -> bool {
        self.supervises(Guarantee::Network)
    }

    /// A filter cannot see where `sendmsg` sends. Where Landlock cannot either, programs get UDP
    /// sockets that are shut for sending, and the supervisor sends from their address.
    pub(in crate::linux) fn mutes_datagrams(&self) -> bool {
        self.shares_loopback() && !self.abi.addresses_datagrams()
    }

    pub(in crate::linux) fn is_managed(&self) -> bool {
        self.projection.network() == Network::Managed
    }

    /// Whether a TCP connection to `address` is for the proxy to judge and to carry.
    pub(in crate::linux) fn leads(&self, address: SocketAddr) -> bool {
        let stands_in = self.ports.stand_ins.contains(&address.port());
        // The port of an approval has no listener inside.
        let is_approved = || {
            self.attendance == Attendance::Widening
                && !self.ports.published.contains(&address.port())
                && self.projection.destinations().permits(&address.into())
        };
        let is_outward = !is_local(address) || address == RESOLVER || stands_in || is_approved();
        self.ports.diverts(address)
            || (self.is_managed() && is_outward && !self.ports.opens(address))
    }

    pub(in crate::linux) fn has_proxy(&self) -> bool {
        self.is_managed() || self.ports.diverted.is_some()
    }

    /// Whether the supervisor stands between programs and the resolver's real address.
    pub(in crate::linux) fn relays_lookups(&self) -> bool {
        self.shares_loopback() && self.ports.resolver.is_some()
    }
}
