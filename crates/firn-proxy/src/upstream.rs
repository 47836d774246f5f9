//! The user's own proxy, which firn's proxy goes through in turn.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Instant;

use firn_grant::internal::network::{Destination, Host};
use ipnet::IpNet;

use super::NetError;
use super::login::Login;
use super::{head, socks};

/// The usual port of a proxy whose URL gives none, as curl has it.
const PROXY_PORT: u16 = 1080;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// One plain HTTP request.
    Request,
    /// An opaque stream, such as TLS.
    Tunnel,
}

pub(super) struct Upstream {
    pub(super) at: Destination,
    pub(super) speaks_http: bool,
    login: Option<Login>,
}

impl Upstream {
    pub(super) fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let speaks_http = match scheme.to_ascii_lowercase().as_str() {
            "http" => true,
            "socks5" | "socks5h" => false,
            _ => return None,
        };
        let (login, place) = rest
            .rsplit_once('@')
            .map_or((None, rest), |(login, place)| (Some(login), place));
        let login = login.map(Login::in_url);
        let at = Destination::parse(place.trim_end_matches('/'), PROXY_PORT).ok()?;
        Some(Self {
            at,
            speaks_http,
            login,
        })
    }

    /// The header line that logs in, or nothing.
    pub(super) fn authorization(&self) -> String {
        let header = |login: &Login| login.header("Proxy-Authorization");
        self.login.as_ref().map(header).unwrap_or_default()
    }

    /// Turns a connection to this proxy into one to `target`.
    pub(super) fn tunnel(
        &self,
        mut stream: &TcpStream,
        target: &Destination,
        deadline: Instant,
    ) -> io::Result<()> {
        if !self.speaks_http {
            return socks::client::connect(stream, target, self.login.as_ref(), deadline);
        }
        let request = format!(
            "CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n",
            self.authorization()
        );
        stream.write_all(request.as_bytes())?;
        loop {
            match head::Response::parse(&head::read(stream, Some(deadline))?)?.status {
                100..=199 => {}
                200..=299 => return Ok(()),
                status => {
                    return Err(io::Error::other(format!(
                        "it answered with status {status}"
                    )));
                }
            }
        }
    }
}

/// An entry of `no_proxy`.
enum Exemption {
    Everything,
    Network(IpNet),
    Domain(Host, Option<u16>),
}

impl Exemption {
    fn parse(entry: &str) -> Option<Self> {
        if entry == "*" {
            return Some(Self::Everything);
        }
        let domain = || Host::with_port(entry.trim_start_matches(['*', '.'])).ok();
        entry
            .parse()
            .ok()
            .map(Self::Network)
            .or_else(|| domain().map(|(host, port)| Self::Domain(host, port)))
    }

    fn covers(&self, Destination { host, port }: &Destination) -> bool {
        match self {
            Self::Everything => true,
            Self::Network(network) => host
                .address()
                .is_some_and(|address| network.contains(&address)),
            Self::Domain(domain, only) => {
                (host == domain || host.is_beneath(domain)) && only.is_none_or(|only| only == *port)
            }
        }
    }
}

/// The proxies that the host's environment names.
pub(super) struct Upstreams {
    requests: Option<Upstream>,
    tunnels: Option<Upstream>,
    exemptions: Vec<Exemption>,
}

impl Upstreams {
    pub(super) fn new(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, NetError> {
        let first_set = |names: &[&'static str]| {
            names.iter().find_map(|name| {
                Some((
                    *name,
                    variable(name).filter(|value| !value.trim().is_empty())?,
                ))
            })
        };
        let upstream = |lower, upper| {
            first_set(&[lower, upper, "all_proxy", "ALL_PROXY"])
                .map(|(name, url)| Upstream::parse(url.trim()).ok_or(NetError::Upstream(name)))
                .transpose()
        };
        let (_, exemptions) = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
        Ok(Self {
            requests: upstream("http_proxy", "HTTP_PROXY")?,
            tunnels: upstream("https_proxy", "HTTPS_PROXY")?,
            exemptions: exemptions
                .split([',', ' '])
                .filter_map(Exemption::parse)
                .collect(),
        })
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = Destination> {
        let both = self.requests.iter().chain(&self.tunnels);
        both.map(|upstream| upstream.at.clone())
    }

    pub(super) fn choose(&self, destination: &Destination, purpose: Purpose) -> Option<&Upstream> {
        let upstream = match purpose {
            Purpose::Request => self.requests.as_ref(),
            Purpose::Tunnel => self.tunnels.as_ref(),
        };
        upstream.filter(|_| {
            !self
                .exemptions
                .iter()
                .any(|exemption| exemption.covers(destination))
        })
    }
}
