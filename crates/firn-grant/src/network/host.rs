//! Hosts and destinations, in the one spelling that rules and requests are compared in.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::address::{LOOPBACK, inward_kind};
use super::ports::Port;

const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

/// A host, a port or a destination that makes no sense. It never repeats unchecked text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    #[error("the host is empty; name one, such as example.org or example.org:8080")]
    Empty,
    #[error("that is a URL or a path; give only its host and port, such as example.org:8080")]
    Url,
    #[error("that is a list; give each host a flag or an entry of its own")]
    List,
    #[error(
        "`*` stands alone for every public host, or for the subdomains of a name, as in *.example.org"
    )]
    Wildcard,
    #[error("a host name is ASCII; write an international name in its xn-- form")]
    International,
    #[error(
        "a host name is labels of 1 to 63 letters, digits, `-` or `_`, joined by dots, and at most 253 long"
    )]
    Name,
    #[error("that is not an address; write it like 192.0.2.1 or [2001:db8::1]")]
    Address,
    #[error("a port is a number from 1 to 65535")]
    Port,
    #[error("this range of ports runs backwards; put the lower one first")]
    Range,
}

/// A lower-case name with no final dot, or an address with IPv4 never spelled as IPv6.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Host(Spelling);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Spelling {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Spelling::Name(name) => Some(name),
            Spelling::Address(_) => None,
        }
    }

    pub fn address(&self) -> Option<IpAddr> {
        match self.0 {
            Spelling::Name(_) => None,
            Spelling::Address(address) => Some(address),
        }
    }

    /// As a certificate or `ssh` spells it: an IPv6 address has no brackets.
    pub fn unbracketed(&self) -> String {
        match &self.0 {
            Spelling::Name(name) => name.clone(),
            Spelling::Address(address) => address.to_string(),
        }
    }

    pub fn localhost() -> Self {
        Self(Spelling::Name("localhost".into()))
    }

    pub fn is_localhost(&self) -> bool {
        self.name() == Some("localhost")
    }

    /// Whether it is one of the spellings of this machine's loopback.
    pub fn is_loopback(&self) -> bool {
        self.is_localhost() || self.address().is_some_and(|it| LOOPBACK.contains(&it))
    }

    /// A name counts as public until it is looked up.
    pub(super) fn is_public(&self) -> bool {
        !self.is_localhost() && self.address().and_then(inward_kind).is_none()
    }

    pub fn is_beneath(&self, domain: &Self) -> bool {
        self.domains().any(|above| Some(above) == domain.name())
    }

    /// The domains that its name lies beneath, nearest first.
    pub(super) fn domains(&self) -> impl Iterator<Item = &str> {
        let name = self.name().unwrap_or_default();
        name.match_indices('.').map(|(dot, _)| &name[dot + 1..])
    }

    /// Parses `HOST[:PORT]`. An IPv6 address needs its brackets only when a port follows.
    pub fn with_port(text: &str) -> Result<(Self, Option<u16>), HostError> {
        if text.contains(['/', '@', '?', '#']) {
            return Err(HostError::Url);
        }
        if text.contains(',') {
            return Err(HostError::List);
        }
        match text.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
                Ok((host.parse()?, Some(port.parse::<Port>()?.get())))
            }
            _ => Ok((text.parse()?, None)),
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self(Spelling::Address(address.to_canonical()))
    }
}

impl TryFrom<String> for Host {
    type Error = HostError;

    fn try_from(text: String) -> Result<Self, HostError> {
        text.parse()
    }
}

impl From<Host> for String {
    fn from(host: Host) -> Self {
        host.to_string()
    }
}

impl FromStr for Host {
    type Err = HostError;

    fn from_str(text: &str) -> Result<Self, HostError> {
        if text.contains([':', '[']) {
            let bare = text
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'));
            let address: Ipv6Addr = bare
                .unwrap_or(text)
                .parse()
                .map_err(|_| HostError::Address)?;
            return Ok(IpAddr::V6(address).into());
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        check_labels(&name)?;
        if ends_in_a_number(&name) {
            return name
                .parse::<IpAddr>()
                .map(Self::from)
                .map_err(|_| HostError::Address);
        }
        Ok(Self(Spelling::Name(name)))
    }
}

fn check_labels(name: &str) -> Result<(), HostError> {
    let is_label = |label: &str| {
        (1..=LONGEST_LABEL).contains(&label.len())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    match name {
        "" => Err(HostError::Empty),
        _ if name.contains('*') => Err(HostError::Wildcard),
        _ if !name.is_ascii() => Err(HostError::International),
        _ if name.len() > LONGEST_NAME || !name.split('.').all(is_label) => Err(HostError::Name),
        _ => Ok(()),
    }
}

/// The C resolver reads `127.1` and `0x7f000001` as addresses, so they must not pass as names.
fn ends_in_a_number(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    match last.strip_prefix("0x") {
        Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => last.bytes().all(|byte| byte.is_ascii_digit()),
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Spelling::Name(name) => f.write_str(name),
            Spelling::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Spelling::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// Where a client asks to be connected.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    pub fn parse(text: &str, usual_port: u16) -> Result<Self, HostError> {
        let (host, port) = Host::with_port(text)?;
        Ok(Self {
            host,
            port: port.unwrap_or(usual_port),
        })
    }
}

/// `HOST[:PORT]`, where no port means 443.
impl FromStr for Destination {
    type Err = HostError;

    fn from_str(text: &str) -> Result<Self, HostError> {
        Self::parse(text, 443)
    }
}

impl From<std::net::SocketAddr> for Destination {
    fn from(address: std::net::SocketAddr) -> Self {
        Self {
            host: address.ip().into(),
            port: address.port(),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// The ports that a rule without one opens.
pub(crate) const WEB_PORTS: [u16; 2] = [80, 443];
