//! What a command reached on the network, and the least that a profile must say for it.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use firn_grant::internal::enforcer::{Network, Projection};
use firn_grant::internal::network::{Destination, Endpoint, LOOPBACK};
use firn_sandbox::internal::decisions::Attempt;

/// A command that reaches more than this is a crawler, and its network is left as it was.
const MOST_ENDPOINTS: usize = 1000;

#[derive(Debug, Default)]
pub(super) struct Traffic {
    /// Where the proxy was offered on an open network.
    pub(super) proxy: Option<SocketAddr>,
    reached: BTreeSet<Endpoint>,
    published: BTreeSet<u16>,
    is_used: bool,
    /// It went around the proxy, or ran a server, on an open network.
    is_unmanageable: bool,
}

pub(super) enum NetworkNeeds {
    Offline,
    Managed {
        allow: BTreeSet<Endpoint>,
        publish: BTreeSet<u16>,
    },
    /// With what is known to have been reached.
    Open(BTreeSet<Endpoint>),
}

impl Traffic {
    pub(super) fn note_proxied(&mut self, destination: &Destination) {
        self.is_used = true;
        match self.reached.len() < MOST_ENDPOINTS {
            true => _ = self.reached.insert(Endpoint::opening(destination)),
            false => self.is_unmanageable = true,
        }
    }

    pub(super) fn note(&mut self, attempt: &Attempt, ceiling: &Projection) {
        let (network, rules) = (ceiling.network(), ceiling.destinations());
        let (Attempt::Connect(address) | Attempt::Serve(address)) = attempt else {
            return;
        };
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        if network == Network::Offline || Some(address) == self.proxy {
            return;
        }
        self.is_used = true;
        let is_published = rules.published().contains(&address.port());
        // Port 53 is a resolver's, which a program asks only to connect by itself.
        let is_local = LOOPBACK.contains(&address.ip()) && ![0, 53].contains(&address.port());
        match attempt {
            _ if is_published => _ = self.published.insert(address.port()),
            Attempt::Connect(_) if is_local && rules.permits(&address.into()) => {
                self.note_proxied(&address.into())
            }
            _ => self.is_unmanageable |= network == Network::Open,
        }
    }

    pub(super) fn needs(&self) -> NetworkNeeds {
        match (self.is_used, self.is_unmanageable) {
            (false, _) => NetworkNeeds::Offline,
            (true, true) => NetworkNeeds::Open(self.reached.clone()),
            (true, false) => NetworkNeeds::Managed {
                allow: self.reached.clone(),
                publish: self.published.clone(),
            },
        }
    }
}
