//! The one way out: judge the name, look it up once, judge the addresses, and connect to those.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::Limits;
use super::address::LOOPBACK;
use super::host::Destination;
use super::refusal::NetRefusal;
use super::rules::NetRules;
use super::upstream::{Purpose, Upstream, Upstreams};

/// How long an address gets when there is another to try.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) type Resolver = Box<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;
pub(super) type VerdictHook = Box<dyn Fn(Result<&Destination, &NetRefusal>) + Send + Sync>;

pub(super) fn system_resolver(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0)
        .to_socket_addrs()?
        .map(|address| address.ip())
        .collect())
}

#[derive(Debug, thiserror::Error)]
pub(super) enum DialError {
    #[error("{0}")]
    Refused(NetRefusal),
    #[error("could not reach {0}: {1}")]
    Unreachable(Destination, io::Error),
    #[error("could not reach {0} through your proxy at {1}: {2}")]
    Upstream(Destination, Destination, io::Error),
}

/// An open connection.
pub(super) struct Route<'a> {
    pub(super) stream: TcpStream,
    /// Set when the other end is an HTTP proxy, which has yet to be told the destination.
    pub(super) relayed: Option<(&'a Upstream, Destination)>,
}

pub(super) struct OutboundConnector {
    pub(super) rules: NetRules,
    pub(super) upstreams: Upstreams,
    pub(super) resolver: Resolver,
    pub(super) on_verdict: VerdictHook,
    pub(super) limits: Limits,
}

impl OutboundConnector {
    pub(super) fn dial(
        &self,
        destination: &Destination,
        purpose: Purpose,
    ) -> Result<Route<'_>, DialError> {
        let route = self.route(destination, purpose);
        (self.on_verdict)(match &route {
            Err(DialError::Refused(refusal)) => Err(refusal),
            _ => Ok(destination),
        });
        route
    }

    /// Connects to an allowed port of the host's loopback.
    pub(super) fn dial_host_port(&self, port: u16) -> io::Result<TcpStream> {
        let allowed = |address: &IpAddr| self.rules.may_lead_to((*address, port).into());
        self.connect(
            &LOOPBACK.into_iter().filter(allowed).collect::<Vec<_>>(),
            port,
        )
    }

    fn route(&self, destination: &Destination, purpose: Purpose) -> Result<Route<'_>, DialError> {
        // A look-up is itself a message to the outside, so a closed name never gets one.
        self.rules.judge(destination).map_err(DialError::Refused)?;
        let Destination { host, port } = destination;
        let upstream = self
            .upstreams
            .choose(destination, purpose)
            .filter(|_| !host.is_localhost());
        let unreachable = |error| DialError::Unreachable(destination.clone(), error);
        let pinned = self.rules.pinned(host);
        let (target, addresses) = match pinned.first() {
            Some(address) => (SocketAddr::new(*address, *port).into(), pinned),
            None => match self.look_up(destination) {
                Ok(found) => (
                    destination.clone(),
                    self.screen(destination, found, upstream.is_some())?,
                ),
                // Behind a proxy, outside names often resolve only there.
                Err(_) if upstream.is_some() => (destination.clone(), Vec::new()),
                Err(error) => return Err(unreachable(error)),
            },
        };
        match upstream {
            Some(upstream) if !addresses.iter().any(IpAddr::is_loopback) => {
                self.chain(upstream, target, purpose)
            }
            _ => {
                let stream = self.connect(&addresses, *port).map_err(unreachable)?;
                Ok(Route {
                    stream,
                    relayed: None,
                })
            }
        }
    }

    fn look_up(&self, Destination { host, .. }: &Destination) -> io::Result<Vec<IpAddr>> {
        match host.name() {
            Some(_) if host.is_localhost() => Ok(LOOPBACK.to_vec()),
            Some(name) => (self.resolver)(name),
            None => Ok(host.address().into_iter().collect()),
        }
    }

    /// Drops the addresses that an allowed name may not lead to. An upstream proxy chooses among
    /// them itself, so then `all_or_none` is set.
    fn screen(
        &self,
        destination: &Destination,
        found: Vec<IpAddr>,
        all_or_none: bool,
    ) -> Result<Vec<IpAddr>, DialError> {
        let (kept, dropped): (Vec<_>, Vec<_>) = found
            .iter()
            .map(IpAddr::to_canonical)
            .partition(|address| self.rules.may_lead_to((*address, destination.port).into()));
        match dropped.first() {
            Some(address) if kept.is_empty() || all_or_none => Err(DialError::Refused(
                NetRefusal::inward(destination.clone(), *address),
            )),
            _ => Ok(kept),
        }
    }

    fn chain<'a>(
        &self,
        upstream: &'a Upstream,
        target: Destination,
        purpose: Purpose,
    ) -> Result<Route<'a>, DialError> {
        let failed = |error| DialError::Upstream(target.clone(), upstream.at.clone(), error);
        let addresses = self.look_up(&upstream.at).map_err(failed)?;
        let stream = self.connect(&addresses, upstream.at.port).map_err(failed)?;
        if purpose == Purpose::Request && upstream.speaks_http {
            return Ok(Route {
                stream,
                relayed: Some((upstream, target)),
            });
        }
        upstream
            .tunnel(&stream, &target, Instant::now() + self.limits.connect)
            .map_err(failed)?;
        Ok(Route {
            stream,
            relayed: None,
        })
    }

    fn connect(&self, addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
        let deadline = Instant::now() + self.limits.connect;
        let attempt = |address: &IpAddr, most: Duration| {
            let left = deadline
                .checked_duration_since(Instant::now())
                .ok_or(io::ErrorKind::TimedOut)?;
            TcpStream::connect_timeout(&(*address, port).into(), left.min(most))
        };
        let (last, others) = addresses
            .split_last()
            .ok_or_else(|| io::Error::other("the name has no address"))?;
        let early = others
            .iter()
            .find_map(|address| attempt(address, PATIENCE).ok());
        early.map_or_else(|| attempt(last, self.limits.connect), Ok)
    }
}
