//! The entries of `connect`'s `allow` and `deny`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::host::WEB_PORTS;
use super::{Destination, Host, HostError, Port, PortRange};
use crate::data::Data;

/// The payload of `host`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule {
    pub(crate) hosts: Hosts,
    port: Option<u16>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Hosts {
    One(Host),
    /// The subdomains of this name, at any depth.
    Beneath(String),
    Public,
}

/// What a host with no port stands for.
#[derive(Clone, Copy)]
pub(crate) enum Unported {
    /// In `allow`.
    WebPorts,
    /// In `deny`.
    EveryPort,
}

impl HostRule {
    pub(crate) fn ports(&self, unported: Unported) -> Vec<RangeInclusive<u16>> {
        match (self.port, unported) {
            (Some(port), _) => vec![port..=port],
            (None, Unported::WebPorts) => WEB_PORTS.map(|port| port..=port).into(),
            (None, Unported::EveryPort) => vec![0..=u16::MAX],
        }
    }

    pub fn names(&self, host: &Host) -> bool {
        match &self.hosts {
            Hosts::One(named) => named == host,
            Hosts::Beneath(domain) => host.domains().any(|above| above == domain),
            Hosts::Public => host.is_public(),
        }
    }

    pub(crate) fn exactly(Destination { host, port }: &Destination) -> Self {
        Self {
            hosts: Hosts::One(host.clone()),
            port: Some(*port),
        }
    }

    /// The shortest rule that [`serves`](Self::serves) this destination alone.
    pub fn naming(destination: &Destination, usual_port: u16) -> Self {
        Self {
            port: Some(destination.port).filter(|port| *port != usual_port),
            ..Self::exactly(destination)
        }
    }

    /// For a protocol that has one usual port.
    pub(crate) fn serves(&self, Destination { host, port }: &Destination, usual_port: u16) -> bool {
        self.names(host) && self.port.unwrap_or(usual_port) == *port
    }

    /// The one destination that it serves, unless it has a wildcard.
    pub(crate) fn at(&self, usual_port: u16) -> Option<Destination> {
        Some(Destination {
            host: self.only()?.clone(),
            port: self.port.unwrap_or(usual_port),
        })
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.port
    }

    /// The host, unless it has a wildcard.
    pub(crate) fn only(&self) -> Option<&Host> {
        match &self.hosts {
            Hosts::One(host) => Some(host),
            Hosts::Beneath(_) | Hosts::Public => None,
        }
    }
}

impl FromStr for HostRule {
    type Err = HostError;

    fn from_str(text: &str) -> Result<Self, HostError> {
        let (hosts, port) = if text == "*" {
            (Hosts::Public, None)
        } else if let Some(port) = text.strip_prefix("*:") {
            (Hosts::Public, Some(port.parse::<Port>()?.get()))
        } else if let Some(domain) = text.strip_prefix("*.") {
            let (domain, port) = Host::with_port(domain)?;
            let name = domain.name().ok_or(HostError::Wildcard)?;
            (Hosts::Beneath(name.to_owned()), port)
        } else {
            let (host, port) = Host::with_port(text)?;
            (Hosts::One(host), port)
        };
        Ok(Self { hosts, port })
    }
}

impl TryFrom<String> for HostRule {
    type Error = HostError;

    fn try_from(text: String) -> Result<Self, HostError> {
        text.parse()
    }
}

impl From<HostRule> for String {
    fn from(rule: HostRule) -> Self {
        rule.to_string()
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::One(host) => host.fmt(f),
            Hosts::Beneath(domain) => write!(f, "*.{domain}"),
            Hosts::Public => f.write_str("*"),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// One entry: hosts, or ports of this machine's loopback.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Endpoint {
    Host(HostRule),
    Ports(PortRange),
}

impl Endpoint {
    /// The entry that an author would write to allow `destination`.
    pub fn opening(Destination { host, port }: &Destination) -> Self {
        match Port::try_from(i64::from(*port)) {
            Ok(port) if host.is_loopback() => Self::Ports(port.into()),
            _ => Self::Host(HostRule {
                hosts: Hosts::One(host.clone()),
                port: Some(*port).filter(|port| !WEB_PORTS.contains(port)),
            }),
        }
    }

    pub fn allows(&self, Destination { host, port }: &Destination) -> bool {
        match self {
            Self::Ports(ports) => host.is_loopback() && ports.numbers().contains(port),
            Self::Host(rule) => {
                let mut ports = rule.ports(Unported::WebPorts).into_iter();
                // As a name, it may not lead to the loopback.
                rule.names(host) && !host.is_localhost() && ports.any(|it| it.contains(port))
            }
        }
    }

    /// Denying one spelling of the loopback denies them all.
    pub(crate) fn denies(&self, destination: &Destination) -> bool {
        let Destination { host, port } = destination;
        match self {
            Self::Ports(_) => self.allows(destination),
            Self::Host(rule) => {
                let is_alias = host.is_loopback() && rule.only().is_some_and(Host::is_loopback);
                (rule.names(host) || is_alias) && rule.port.is_none_or(|only| only == *port)
            }
        }
    }

    pub fn to_data(&self) -> Data {
        let number = |port: Port| Data::Int(port.get().into());
        match self {
            Self::Host(rule) => Data::tagged("host", rule.to_string()),
            Self::Ports(ports) => match (*ports).into() {
                (first, last) if first == last => Data::tagged("port", number(first)),
                (first, last) => {
                    let ends = [("from", number(first)), ("to", number(last))];
                    Data::tagged("ports", Data::record(ends))
                }
            },
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_data().fmt(f)
    }
}
