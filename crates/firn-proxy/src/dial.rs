//! The one way out: judge the name, look it up once, judge the addresses, and connect to those.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::Projection;
use firn_grant::internal::network::{Destination, Destinations, Host, LOOPBACK, inward_kind};
use firn_grant::internal::secrets::Credentials;

use super::audience::Audience;
use super::proxy::Proxy;
use super::refusal::NetRefusal;
use super::upstream::{Purpose, Upstream};

/// How long an address gets when there is another to try.
const PATIENCE: Duration = Duration::from_secs(3);

pub(super) type Resolver = Box<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;
pub(super) type RefusalHook = Box<dyn Fn(&NetRefusal) + Send + Sync>;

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

/// The way out for the programs of one stack.
pub(super) struct OutboundConnector {
    pub(super) proxy: Arc<Proxy>,
    pub(super) projection: Arc<Projection>,
    pub(super) stack: GrantStack,
    pub(super) credentials: Credentials,
    pub(super) audience: Audience,
}

impl OutboundConnector {
    pub(super) fn rules(&self) -> &Destinations {
        self.stack.destinations()
    }

    pub(super) fn dial(
        &self,
        destination: &Destination,
        purpose: Purpose,
    ) -> Result<Route<'_>, DialError> {
        let destination = &self.named(destination);
        let route = self.route(destination, purpose);
        self.tell(match &route {
            Err(DialError::Refused(refusal)) => Err(refusal),
            _ => Ok(destination),
        });
        route
    }

    fn tell(&self, verdict: Result<&Destination, &NetRefusal>) {
        self.audience.tell(verdict);
        verdict.map(drop).unwrap_or_else(&self.proxy.on_refusal);
    }

    pub(super) fn refuse(&self, refusal: &NetRefusal) {
        self.tell(Err(refusal));
    }

    /// With the name in the place of an address that stands for one.
    pub(super) fn named(&self, destination: &Destination) -> Destination {
        let at = |host| Destination {
            host,
            port: destination.port,
        };
        let local = destination.host.is_loopback().then(Host::localhost).map(at);
        local
            .filter(|local| {
                self.credentials.is_sealed(local) && !self.credentials.is_sealed(destination)
            })
            .unwrap_or_else(|| at(self.proxy.addresses.name_for(&destination.host)))
    }

    pub(super) fn refuse_lookup(&self, name: &Host) {
        if let Some(refusal) = NetRefusal::of_lookup(&self.stack, name) {
            self.tell(Err(&refusal));
        }
    }

    /// Whether a connection that is refused now may yet be made, once the user has answered.
    pub(super) fn may_wait(&self, destination: &Destination) -> bool {
        self.proxy
            .approver
            .as_ref()
            .is_some_and(|it| it.is_present())
            && NetRefusal::by(&self.stack, destination).is_some_and(|it| it.can_be_asked_for())
    }

    /// Whether the user could open it. It then gets an address, so that the question has a port.
    pub(super) fn may_be_opened(&self, name: &Host) -> bool {
        self.proxy.approver.is_some()
            && NetRefusal::of_lookup(&self.stack, name).is_some_and(|it| it.can_be_asked_for())
    }

    /// Whether an allowed name may lead anywhere. Behind a proxy, only that knows.
    pub(super) fn may_exist(&self, name: &Host) -> bool {
        let destination = Destination {
            host: name.clone(),
            port: 443,
        };
        let mut upstreams = self.proxy.upstreams.iter();
        !self.proxy.pinned(name).is_empty()
            || upstreams.any(|all| all.choose(&destination, Purpose::Tunnel).is_some())
            || self.look_up(&destination).is_ok()
    }

    /// Connects to an allowed port of the host's loopback.
    pub(super) fn dial_host_port(&self, port: u16) -> io::Result<TcpStream> {
        let allowed = |address: &IpAddr| self.rules().may_lead_to((*address, port).into());
        self.connect(
            &LOOPBACK.into_iter().filter(allowed).collect::<Vec<_>>(),
            port,
        )
    }

    fn route(&self, destination: &Destination, purpose: Purpose) -> Result<Route<'_>, DialError> {
        if let Some(approver) = &self.proxy.approver
            && !self.rules().permits(destination)
        {
            approver.consider(&self.stack, destination);
        }
        // A look-up is itself a message to the outside, so a closed name never gets one.
        if !self.rules().permits(destination) {
            let unreachable = || {
                DialError::Unreachable(destination.clone(), io::ErrorKind::PermissionDenied.into())
            };
            return Err(NetRefusal::by(&self.stack, destination)
                .map_or_else(unreachable, DialError::Refused));
        }
        let Destination { host, port } = destination;
        let upstream = (self.proxy.upstreams.as_ref().ok())
            .and_then(|all| all.choose(destination, purpose))
            .filter(|_| !host.is_localhost());
        let unreachable = |error| DialError::Unreachable(destination.clone(), error);
        let pinned = self.proxy.pinned(host);
        let is_denied = |address: &&IpAddr| {
            self.rules()
                .denies(&SocketAddr::new(**address, *port).into())
        };
        if let Some(address) = pinned.iter().find(is_denied) {
            return Err(DialError::Refused(NetRefusal::at(
                &self.stack,
                destination,
                *address,
            )));
        }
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
            Some(name) => (self.proxy.resolver)(name),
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
        let (kept, dropped): (Vec<_>, Vec<_>) =
            found.iter().map(IpAddr::to_canonical).partition(|address| {
                self.rules()
                    .may_lead_to((*address, destination.port).into())
            });
        // Such an address needs an entry of its own, so whoever learns the entries hears of it.
        for address in kept.iter().filter(|it| inward_kind(**it).is_some()) {
            self.audience
                .tell(Ok(&SocketAddr::new(*address, destination.port).into()));
        }
        match dropped.first() {
            Some(address) if kept.is_empty() || all_or_none => Err(DialError::Refused(
                NetRefusal::at(&self.stack, destination, *address),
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
            .tunnel(&stream, &target, Instant::now() + self.proxy.limits.connect)
            .map_err(failed)?;
        Ok(Route {
            stream,
            relayed: None,
        })
    }

    fn connect(&self, addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
        let deadline = Instant::now() + self.proxy.limits.connect;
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
        early.map_or_else(|| attempt(last, self.proxy.limits.connect), Ok)
    }
}
