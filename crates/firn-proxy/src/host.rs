//! Hosts and destinations, in the one spelling that rules and requests are compared in.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU16;
use std::str::FromStr;

use crate::advice::Advice;

const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

/// A network flag, or a destination, that makes no sense. It never repeats unchecked text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NetError {
    #[error("the host is empty; name one, such as example.org or example.org:8080")]
    Empty,
    #[error("that is a URL or a path; give only its host and port, such as example.org:8080")]
    Url,
    #[error("that is a list; give one host, and repeat the flag for the next")]
    List,
    #[error("`*` stands only for the subdomains of a name, as in *.example.org")]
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
    #[error("write HOST=ADDRESS with a name and no port, such as registry.example.org=192.0.2.1")]
    Pin,
    #[error(
        "port {0} cannot lead both out of the sandbox and into it; drop {rule}, or the flag that allows it", rule = Advice::Publish(*.0)
    )]
    BothWays(u16),
    #[error(
        "{0} does not name a proxy that firn can chain to; write it as http://HOST:PORT or socks5://HOST:PORT, or unset it"
    )]
    Upstream(&'static str),
}

/// A lower-case name with no final dot, or an address with IPv4 never spelled as IPv6.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Host(Spelling);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Spelling {
    Name(String),
    Address(IpAddr),
}

impl Host {
    pub(super) fn name(&self) -> Option<&str> {
        match &self.0 {
            Spelling::Name(name) => Some(name),
            Spelling::Address(_) => None,
        }
    }

    pub(super) fn address(&self) -> Option<IpAddr> {
        match self.0 {
            Spelling::Name(_) => None,
            Spelling::Address(address) => Some(address),
        }
    }

    pub(super) fn is_localhost(&self) -> bool {
        self.name() == Some("localhost")
    }

    pub(super) fn is_beneath(&self, domain: &Host) -> bool {
        let names = self.name().zip(domain.name());
        names
            .and_then(|(name, domain)| name.strip_suffix(domain))
            .is_some_and(|front| front.ends_with('.'))
    }

    /// Parses `HOST[:PORT]`. An IPv6 address needs its brackets only when a port follows.
    pub(super) fn with_port(text: &str) -> Result<(Self, Option<u16>), NetError> {
        if text.contains(['/', '@', '?', '#']) {
            return Err(NetError::Url);
        }
        if text.contains(',') {
            return Err(NetError::List);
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

impl FromStr for Host {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        if text.contains([':', '[']) {
            let bare = text
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'));
            let address: Ipv6Addr = bare
                .unwrap_or(text)
                .parse()
                .map_err(|_| NetError::Address)?;
            return Ok(IpAddr::V6(address).into());
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        check_labels(&name)?;
        if ends_in_a_number(&name) {
            return name
                .parse::<IpAddr>()
                .map(Self::from)
                .map_err(|_| NetError::Address);
        }
        Ok(Self(Spelling::Name(name)))
    }
}

fn check_labels(name: &str) -> Result<(), NetError> {
    let is_label = |label: &str| {
        (1..=LONGEST_LABEL).contains(&label.len())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    match name {
        "" => Err(NetError::Empty),
        _ if name.contains('*') => Err(NetError::Wildcard),
        _ if !name.is_ascii() => Err(NetError::International),
        _ if name.len() > LONGEST_NAME || !name.split('.').all(is_label) => Err(NetError::Name),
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
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

impl Destination {
    pub(super) fn parse(text: &str, usual_port: u16) -> Result<Self, NetError> {
        let (host, port) = Host::with_port(text)?;
        Ok(Self {
            host,
            port: port.unwrap_or(usual_port),
        })
    }
}

/// `HOST[:PORT]`, where no port means 443.
impl FromStr for Destination {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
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
pub(super) const WEB_PORTS: [u16; 2] = [80, 443];

/// The value of `--allow-port` or `--publish`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Port(NonZeroU16);

impl Port {
    pub fn get(self) -> u16 {
        self.0.get()
    }
}

impl FromStr for Port {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        let number = text.parse().ok().filter(|_| !text.starts_with('+'));
        number.map(Self).ok_or(NetError::Port)
    }
}
