//! A stack's `connect` tables, flattened so that a verdict costs the same however many entries
//! they have.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::{Destination, Endpoint, Host, Hosts, LOOPBACK, Port, PortSet, Unported, inward_kind};
use crate::policy::Policy;

/// What a Managed network lets through.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Destinations {
    /// One for each layer that writes `connect`.
    allowed: Vec<Index>,
    denied: Index,
    published: Vec<u16>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Index {
    hosts: BTreeMap<Host, PortSet>,
    domains: BTreeMap<String, PortSet>,
    public: PortSet,
    loopback: PortSet,
}

impl Index {
    fn of(endpoints: impl Iterator<Item: Borrow<Endpoint>>, unported: Unported) -> Self {
        let mut index = Self::default();
        for endpoint in endpoints {
            let rule = match endpoint.borrow() {
                Endpoint::Host(rule) => rule,
                Endpoint::Ports(ports) => {
                    index.loopback.insert(ports.numbers());
                    continue;
                }
            };
            let set = match (&rule.hosts, unported) {
                (Hosts::One(host), Unported::EveryPort) if host.is_loopback() => {
                    &mut index.loopback
                }
                (Hosts::One(host), _) if host.is_localhost() => continue,
                (Hosts::One(host), _) => index.hosts.entry(host.clone()).or_default(),
                (Hosts::Beneath(domain), _) => index.domains.entry(domain.clone()).or_default(),
                (Hosts::Public, _) => &mut index.public,
            };
            let ranges = rule.ports(unported).into_iter();
            ranges.for_each(|ports| set.insert(ports));
        }
        index
    }

    /// The ports of each kind of entry that names `host`.
    fn ports_of<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = &'a PortSet> {
        let domains = host.domains().filter_map(|domain| self.domains.get(domain));
        (self.hosts.get(host).into_iter())
            .chain(domains)
            .chain(host.is_public().then_some(&self.public))
            .chain(host.is_loopback().then_some(&self.loopback))
    }

    fn covers(&self, Destination { host, port }: &Destination) -> bool {
        self.ports_of(host).any(|ports| ports.contains(*port))
    }
}

impl Destinations {
    pub(crate) fn of<'a>(policies: impl Iterator<Item = &'a Policy>) -> Self {
        let layers: Vec<_> = policies.filter(|it| it.writes_connect()).collect();
        let tables = |policy: &&'a Policy| policy.connects().map(|(table, _)| table);
        let allowed = |policy: &&Policy| Index::of(policy.allowed_endpoints(), Unported::WebPorts);
        let denied = layers.iter().flat_map(tables).flat_map(|table| &table.deny);
        let published = layers.iter().map(|policy| {
            let ports = tables(policy).flat_map(|table| &table.publish);
            ports.copied().map(Port::get).collect::<BTreeSet<_>>()
        });
        let published = published.reduce(|outer, inner| &outer & &inner);
        Self {
            allowed: layers.iter().map(allowed).collect(),
            denied: Index::of(denied, Unported::EveryPort),
            published: published.into_iter().flatten().collect(),
        }
    }

    /// The verdict on a destination as it is named.
    pub fn permits(&self, destination: &Destination) -> bool {
        self.allowed.iter().all(|layer| layer.covers(destination)) && !self.denies(destination)
    }

    pub fn denies(&self, destination: &Destination) -> bool {
        self.denied.covers(destination)
    }

    pub(crate) fn denied_ports(&self, host: &Host) -> PortSet {
        self.denied
            .ports_of(host)
            .flat_map(PortSet::ranges)
            .collect()
    }

    /// Whether an allowed name may lead here: the address is public, or is itself allowed.
    pub fn may_lead_to(&self, address: SocketAddr) -> bool {
        match inward_kind(address.ip()) {
            None => !self.denies(&address.into()),
            Some(_) => self.permits(&address.into()),
        }
    }

    /// The ports inside that the host can reach, in order.
    pub fn published(&self) -> &[u16] {
        &self.published
    }

    /// The ports of the host's loopback that appear inside, in order. Clients skip the proxy for
    /// loopback, so a `host` entry with its address counts too.
    pub fn host_ports(&self) -> Vec<u16> {
        let open = LOOPBACK.map(Host::from).map(|host| self.open_ports(&host));
        let open = PortSet::from_iter(open.iter().flat_map(PortSet::ranges));
        let ports = open.ranges().flatten();
        ports
            .filter(|port| self.published.binary_search(port).is_err())
            .collect()
    }

    pub fn permits_some_port(&self, host: &Host) -> bool {
        self.each_open_port(host).next().is_some()
    }

    /// The hosts that an entry names one by one, and that have an open port.
    pub fn named_hosts(&self) -> BTreeSet<&Host> {
        let named = self.allowed.iter().flat_map(|layer| layer.hosts.keys());
        named.filter(|host| self.permits_some_port(host)).collect()
    }

    /// Empty if no layer writes `connect`.
    pub(crate) fn open_ports(&self, host: &Host) -> PortSet {
        self.each_open_port(host).map(|port| port..=port).collect()
    }

    fn each_open_port<'a>(&'a self, host: &'a Host) -> impl Iterator<Item = u16> {
        let named = self.allowed.iter().take(1).flat_map(|it| it.ports_of(host));
        let mut destination = Destination {
            host: host.clone(),
            port: 0,
        };
        named
            .flat_map(PortSet::ranges)
            .flatten()
            .filter(move |port| {
                destination.port = *port;
                self.permits(&destination)
            })
    }
}
