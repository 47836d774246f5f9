//! Comparing networks. The hosts that either side names, one unnamed subdomain for each wildcard,
//! and one unnamed public host stand for all there are.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::{Difference, Side};
use crate::network::{
    Destination, Endpoint, Host, HostRule, Hosts, LOOPBACK, Network, Port, PortSet, Unported,
};
use crate::request::Request;

pub(super) fn gained(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    match (more.flat.network(), less.flat.network()) {
        (Network::Offline, _) | (_, Network::Open) => Vec::new(),
        (Network::Open, _) => vec![Difference::Request(Request::Net)],
        (Network::Managed, _) => [
            hosts(more, less),
            addresses(more, less),
            published(more, less),
        ]
        .into_iter()
        .flatten()
        .collect(),
    }
}

fn rules<'a>(side: &Side<'a>) -> impl Iterator<Item = HostRule> + use<'a> {
    let tables = side.stack.policies().flat_map(|policy| policy.connects());
    let denied = tables.flat_map(|(table, _)| &table.deny).map(Cow::Borrowed);
    let endpoints = side.stack.allowed_endpoints().chain(denied);
    endpoints.filter_map(|endpoint| match endpoint.into_owned() {
        Endpoint::Host(rule) => Some(rule),
        Endpoint::Ports(_) => None,
    })
}

fn is_closed(side: &Side<'_>, destination: &Destination) -> bool {
    side.flat.network() == Network::Offline || !side.flat.destinations().permits(destination)
}

fn hosts(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    let loopback = LOOPBACK.map(|address| Hosts::One(address.into()));
    let named = rules(more).chain(rules(less)).map(|rule| rule.hosts);
    let named: BTreeSet<_> = named.chain(loopback).collect();
    let mut found = Vec::new();
    // The loopback's spellings mostly have the same ports, which are told once.
    let mut on_loopback = PortSet::default();
    let localhost = Hosts::One(Host::localhost());
    for hosts in named.iter().chain([&localhost]) {
        let Some((host, extent)) = example_of(hosts, &named) else {
            continue;
        };
        let to = |port| Destination {
            host: host.clone(),
            port,
        };
        let is_told = |port| host.is_loopback() && on_loopback.contains(port);
        let open = more.flat.destinations().open_ports(&host);
        let ports = open.ranges().flatten();
        let ports = ports.filter(|port| !is_told(*port) && is_closed(less, &to(*port)));
        for range in PortSet::from_iter(ports.map(|port| port..=port)).ranges() {
            let (first, last) = (*range.start(), *range.end());
            let onward = (first < last).then(|| format!("and each port up to {last}"));
            let example = Request::Connect(to(first));
            let extent = extent.clone().into_iter().chain(onward);
            found.push(
                match extent.reduce(|hosts, ports| format!("{hosts}, {ports}")) {
                    Some(extent) => Difference::Wider { example, extent },
                    None => Difference::Request(example),
                },
            );
            if host.is_loopback() {
                on_loopback.insert(range);
            }
        }
    }
    found
}

/// A host that only this rule and wider ones name, and what else it stands for.
pub(super) fn example_of(hosts: &Hosts, named: &BTreeSet<Hosts>) -> Option<(Host, Option<String>)> {
    let (suffix, extent) = match hosts {
        Hosts::One(host) => return Some((host.clone(), None)),
        Hosts::Beneath(domain) => (format!(".{domain}"), format!("and other hosts in {domain}")),
        Hosts::Public => (String::new(), "and other public hosts".to_owned()),
    };
    let labels = ["example".to_owned()].into_iter();
    let labels = labels.chain(('a'..='z').map(String::from));
    let labels = labels.chain((0..named.len()).map(|number| format!("example{number}")));
    let mut candidates = labels.filter_map(|label| format!("{label}{suffix}").parse().ok());
    let host = candidates.find(|host: &Host| !named.contains(&Hosts::One(host.clone())))?;
    Some((host, Some(extent)))
}

/// A denied address is also denied to every allowed name that leads to it.
fn addresses(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    let mut ports = PortSet::default();
    for endpoint in more.stack.allowed_endpoints() {
        if let Endpoint::Host(rule) = &*endpoint
            && rule.only().and_then(Host::address).is_none()
        {
            let ranges = rule.ports(Unported::WebPorts);
            ranges.into_iter().for_each(|range| ports.insert(range));
        }
    }
    let denied = rules(less).filter_map(|rule| rule.only()?.address());
    let denied: BTreeSet<_> = denied.collect();
    let reopened = denied.into_iter().filter_map(|address| {
        let at = ports.ranges().flatten().map(|port| (address, port).into());
        let mut at = at.filter(|at| more.flat.destinations().may_lead_to(*at));
        let at = at.find(|at| less.flat.destinations().denies(&(*at).into()))?;
        is_closed(more, &at.into()).then(|| Difference::Wider {
            example: Request::Connect(at.into()),
            extent: "if an allowed name leads there".to_owned(),
        })
    });
    reopened.collect()
}

fn published(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    let is_new = |port: &&u16| {
        less.flat.network() == Network::Offline
            || !less.flat.destinations().published().contains(port)
    };
    let ports = more.flat.destinations().published().iter().filter(is_new);
    let ports = ports.filter_map(|port| Port::try_from(i64::from(*port)).ok());
    ports
        .map(Request::Publish)
        .map(Difference::Request)
        .collect()
}
