//! The facts about a machine and a launch that a plan depends on.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone)]
pub(in crate::linux) struct Host {
    pub(in crate::linux) tier: Tier,
    pub(in crate::linux) abi: Abi,
    /// Whether `pidfd_getfd` works. Docker refuses it.
    pub(in crate::linux) lends_descriptors: bool,
    /// A standard stream is a file that may only be read. It lies on the host's own mount, where
    /// nothing but the supervisor stops `chmod`.
    pub(in crate::linux) exposed_stream: bool,
    /// Whether somebody listens to the decisions.
    pub(in crate::linux) observed: bool,
    pub(in crate::linux) ports: Ports,
}

#[derive(Clone)]
pub(in crate::linux) enum Tier {
    Envelope(Disk),
    /// There is a scratch exactly when files are restricted.
    Supervised {
        scratch: Option<PathBuf>,
    },
}

/// What an envelope's mounts depend on.
#[derive(Clone, Default)]
pub(in crate::linux) struct Disk {
    pub(in crate::linux) working_directory: PathBuf,
    /// Whether the standard streams are on a terminal.
    pub(in crate::linux) has_console: bool,
    /// The places to write that do not exist.
    pub(in crate::linux) absent: BTreeSet<PathBuf>,
    /// The places to write that are regular files.
    pub(in crate::linux) files: BTreeSet<PathBuf>,
}

/// A version of Landlock.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::linux) struct Abi(pub(in crate::linux) i32);

impl Abi {
    /// Files can be renamed and linked between directories.
    pub(in crate::linux) fn reparents(self) -> bool {
        self.0 >= 2
    }

    pub(in crate::linux) fn truncates(self) -> bool {
        self.0 >= 3
    }

    /// Signals and abstract sockets stay within a domain.
    pub(in crate::linux) fn scopes(self) -> bool {
        self.0 >= 6
    }

    /// Reaching a named socket is a right of its own.
    pub(in crate::linux) fn resolves_sockets(self) -> bool {
        self.0 >= 9
    }
}

/// The loopback ports that a Managed network opens.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::linux) struct Ports {
    /// Reachable from inside, in order.
    pub(in crate::linux) outward: Vec<u16>,
    /// Reachable from the host.
    pub(in crate::linux) published: Vec<u16>,
    /// Known once the enforcer is.
    pub(in crate::linux) proxy: Option<SocketAddr>,
}

impl Ports {
    /// Whether `address` is the proxy's, or one of these ports.
    pub(in crate::linux) fn opens(&self, address: SocketAddr) -> bool {
        let is_local = [
            IpAddr::from(Ipv4Addr::LOCALHOST),
            Ipv6Addr::LOCALHOST.into(),
        ]
        .contains(&address.ip());
        let port = address.port();
        self.proxy == Some(address)
            || (is_local && (self.outward.binary_search(&port).is_ok() || self.publishes(port)))
    }

    pub(in crate::linux) fn publishes(&self, port: u16) -> bool {
        self.published.contains(&port)
    }
}
