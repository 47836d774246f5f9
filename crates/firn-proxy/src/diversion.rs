//! Which of a sandbox's own connections must come to the proxy, so that its secrets work.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use firn_grant::internal::enforcer::Network;
use firn_grant::internal::network::{Destination, Host, LOOPBACK};
use firn_sandbox::internal::leading::Diverted;

use crate::dial::OutboundConnector;

impl OutboundConnector {
    /// Whether it has work for secrets. An ssh login needs it only to obey a pin.
    pub(crate) fn serves_secrets(&self) -> bool {
        let mut logins = self.credentials.ssh_logins.iter();
        self.credentials.opens_tls()
            || (self.is_open() && logins.any(|it| !self.proxy.pinned(&it.host).is_empty()))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.projection.network() == Network::Open
    }

    /// The names that get an address of the sandbox's own in its `/etc/hosts`.
    pub(crate) fn led_names(&self) -> BTreeSet<Host> {
        let rules = self.rules();
        let pinned = self.proxy.pinned_hosts().cloned();
        let names: BTreeSet<_> = match self.is_open() {
            true => {
                let sealed = self.credentials.sealed_destinations().into_iter();
                pinned.chain(sealed.map(|it| it.host)).collect()
            }
            false => (pinned.filter(|host| rules.permits_some_port(host)))
                .chain(rules.named_hosts().into_iter().cloned())
                .collect(),
        };
        let is_led = |host: &Host| host.name().is_some() && !host.is_localhost();
        names.into_iter().filter(is_led).collect()
    }

    pub(crate) fn diverted(&self) -> Vec<Diverted> {
        let addresses = |Destination { host, port }: Destination| {
            let all = match host.is_localhost() {
                true => LOOPBACK.to_vec(),
                false => Vec::from_iter(host.address()),
            };
            all.into_iter()
                .map(move |ip| Diverted::To(SocketAddr::new(ip, port)))
        };
        let sealed = self.credentials.sealed_destinations().into_iter();
        let mut diverted: Vec<_> = sealed.flat_map(addresses).collect();
        // A Managed network leads all the rest there as it is.
        if self.is_open() {
            let names = self.led_names().into_iter();
            let own = names.filter_map(|name| self.proxy.addresses.assign(&name));
            diverted.extend(own.map(|ip| Diverted::EveryPortOf(ip.into())));
            // `/etc/hosts` has no wildcards, and a resolver's socket on the host would not heed it.
            let ports = match self.projection.restricts_fs() {
                true => self.credentials.wildcard_ports(),
                false => self.credentials.sealed_ports(),
            };
            diverted.extend(ports.into_iter().map(Diverted::Port));
        }
        diverted
    }
}
