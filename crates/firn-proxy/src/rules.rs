//! What the four network flags permit. Nothing here touches the network.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use firn_grant::internal::enforcer::Network;

use super::address::{LOOPBACK, inward_kind};
use super::host::{Destination, Host, NetError, Port, WEB_PORTS};
use super::refusal::NetRefusal;
use crate::advice::Advice;

/// The value of `--allow-host`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostRule {
    host: Host,
    subdomains: bool,
    port: Option<u16>,
}

impl HostRule {
    fn ports(&self) -> &[u16] {
        self.port.as_ref().map_or(&WEB_PORTS, std::slice::from_ref)
    }

    fn names(&self, host: &Host) -> bool {
        if self.subdomains {
            host.is_beneath(&self.host)
        } else {
            *host == self.host
        }
    }

    fn covers(&self, destination: &Destination) -> bool {
        self.names(&destination.host) && self.ports().contains(&destination.port)
    }
}

impl FromStr for HostRule {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let domain = text.strip_prefix("*.");
        let (host, port) = Host::with_port(domain.unwrap_or(text))?;
        if domain.is_some() && host.name().is_none() {
            return Err(NetError::Wildcard);
        }
        Ok(Self {
            host,
            subdomains: domain.is_some(),
            port,
        })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.subdomains { "*." } else { "" },
            self.host
        )?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// The value of `--resolve`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin {
    host: Host,
    address: IpAddr,
}

impl FromStr for Pin {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let (host, address) = text.split_once('=').ok_or(NetError::Pin)?;
        let address = address.parse::<Host>().ok().and_then(|host| host.address());
        match Host::with_port(host)? {
            (host, None) if host.name().is_some() => Ok(Self {
                host,
                address: address.ok_or(NetError::Address)?,
            }),
            _ => Err(NetError::Pin),
        }
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.host, self.address)
    }
}

/// A flag that opens nothing, and why.
pub struct IdleFlag {
    pub text: String,
    /// Whether the network is closed all the same.
    pub harmless: bool,
}

/// The network flags of one invocation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct NetRules {
    pub hosts: Vec<HostRule>,
    pub pins: Vec<Pin>,
    pub ports: Vec<Port>,
    pub published: Vec<Port>,
}

impl NetRules {
    /// Whether these flags select the Managed network. `--resolve` alone does not.
    pub fn is_managed(&self) -> bool {
        !(self.hosts.is_empty() && self.ports.is_empty() && self.published.is_empty())
    }

    /// The rule that opens this destination, judged by its name alone.
    pub fn judge(&self, destination: &Destination) -> Result<Advice, NetRefusal> {
        let Destination { host, port } = destination;
        let is_loopback = host.is_localhost() || LOOPBACK.map(Host::from).contains(host);
        if is_loopback && self.ports.iter().any(|allowed| allowed.get() == *port) {
            return Ok(Advice::Port(*port));
        }
        match self.hosts.iter().find(|rule| rule.covers(destination)) {
            Some(_)
                if host.is_localhost()
                    && self.pinned(host).is_empty()
                    && !self.host_ports().contains(port) =>
            {
                Err(NetRefusal::inward(destination.clone(), LOOPBACK[0]))
            }
            Some(rule) => Ok(Advice::Host(rule.to_string())),
            None => Err(NetRefusal::unlisted(destination.clone())),
        }
    }

    /// Whether an allowed name may lead here: the address is public, or the user named it.
    pub(super) fn may_lead_to(&self, address: SocketAddr) -> bool {
        inward_kind(address.ip()).is_none() || self.judge(&address.into()).is_ok()
    }

    pub(super) fn pinned(&self, host: &Host) -> Vec<IpAddr> {
        self.pins
            .iter()
            .filter(|pin| pin.host == *host)
            .map(|pin| pin.address)
            .collect()
    }

    /// The host's loopback ports that appear inside. Clients skip the proxy for loopback, so
    /// `--allow-host 127.0.0.1:N` has to be one of them too.
    pub(super) fn host_ports(&self) -> Vec<u16> {
        let loopback = LOOPBACK.map(Host::from);
        let named = self
            .hosts
            .iter()
            .filter(|rule| loopback.contains(&rule.host));
        let named = named.flat_map(HostRule::ports).copied();
        distinct(self.ports.iter().map(|port| port.get()).chain(named))
    }

    pub(super) fn published_ports(&self) -> Vec<u16> {
        distinct(self.published.iter().map(|port| port.get()))
    }

    /// Flags that will not do what their author meant.
    pub fn idle_flags(&self, network: Network) -> Vec<IdleFlag> {
        let mut remarks = Vec::new();
        let mut remark = |text, harmless| remarks.push(IdleFlag { text, harmless });
        if network == Network::Offline && self.is_managed() {
            let flags = Advice::AnyOpening;
            remark(
                format!("the policy is offline, so {flags} open nothing"),
                false,
            );
        }
        for pin @ Pin { host, .. } in &self.pins {
            if !self.hosts.iter().any(|rule| rule.names(host)) {
                // Beside a closed network a spare address does no harm, so only `show` says so.
                let (pin, host) = (Advice::Pin(pin.to_string()), Advice::Host(host.to_string()));
                let text = format!("{pin} opens nothing without {host}");
                remark(text, self.is_managed());
            }
        }
        for rule in &self.hosts {
            if rule.host.is_localhost() && !rule.subdomains {
                let (host, port) = (
                    Advice::Host(rule.to_string()),
                    Advice::Port(rule.ports()[0]),
                );
                let text = format!("{host} does not reach this machine's loopback; {port} does");
                remark(text, false);
            }
        }
        remarks
    }
}

fn distinct(ports: impl Iterator<Item = u16>) -> Vec<u16> {
    ports
        .collect::<std::collections::BTreeSet<_>>()
        .into_iter()
        .collect()
}
