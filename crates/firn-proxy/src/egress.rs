//! The host's side of a sandbox's sockets for the proxy.

use std::any::Any;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;
use std::time::Instant;

use firn_grant::GrantStack;
use firn_grant::internal::network::{Destination, Endpoint};
use firn_sandbox::internal::leading::{Diverted, Pass};
use firn_sandbox::internal::{Gateway, GatewaySockets, InboundConnector, leading};

use super::accept::{Acceptor, Handler};
use super::audience::{Audience, Listener};
use super::connections::{Connection, Connections};
use super::dial::OutboundConnector;
use super::led::{self, Led};
use super::publish::{Connect, Entrance};
use super::relay::Relay;
use super::{NetError, NetRefusal, Proxy, dns, head, hosts_file, http, socks};

/// The proxy and the port forwarders for the sandboxes of one stack. Each sandbox has listeners of
/// its own, so none gets the answers of another stack.
#[derive(Clone)]
pub struct Egress {
    connector: Arc<OutboundConnector>,
    host_ports: Vec<u16>,
    listeners: Vec<Listener>,
    is_announced: bool,
    /// Whether an outer sandbox has published the ports already.
    is_shared: bool,
}

impl Egress {
    pub fn new(proxy: &Arc<Proxy>, stack: &GrantStack) -> Self {
        let projection = stack.projection();
        Self {
            host_ports: projection.destinations().host_ports(),
            connector: Arc::new(OutboundConnector {
                proxy: Arc::clone(proxy),
                stack: stack.clone(),
                projection,
                credentials: stack.credentials(),
                audience: Audience::default(),
            }),
            listeners: Vec::new(),
            is_announced: false,
            is_shared: false,
        }
    }

    /// Whether to point programs at it even on an open network, where they could do without.
    #[must_use]
    pub fn announced(mut self, is_announced: bool) -> Self {
        self.is_announced = is_announced;
        self
    }

    /// Tells of a refusal as of the proxy's own.
    pub fn reporter(&self) -> impl Fn(&NetRefusal) + Send + Sync + use<> {
        let connector = Arc::clone(&self.connector);
        move |refusal| connector.refuse(refusal)
    }

    /// The listeners hear each verdict in the launch's sandbox, for as long as its program runs.
    #[must_use]
    pub fn heard_by(mut self, listeners: impl IntoIterator<Item = Listener>) -> Self {
        self.listeners.extend(listeners);
        self
    }

    /// Refuses what would keep it from serving. A range gives way to a published port in it.
    pub fn check(&self) -> Result<(), NetError> {
        let OutboundConnector { proxy, stack, .. } = &*self.connector;
        let allowed: Vec<_> = stack.allowed_endpoints().collect();
        for &port in self.published_ports() {
            let to_host = SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into();
            let is_range =
                |it: &&Endpoint| matches!(it, Endpoint::Ports(range) if range.only().is_none());
            let mut naming = allowed.iter().filter(|it| !is_range(it));
            if self.connector.rules().permits(&to_host) && naming.any(|it| it.allows(&to_host)) {
                return Err(NetError::BothWays(port));
            }
        }
        proxy.upstreams.as_ref().map(drop).map_err(Clone::clone)
    }

    /// Serves on this machine's loopback, for programs that share it and could go around.
    pub fn offer(&self) -> io::Result<(SocketAddr, impl Send + use<>)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let serving = (
            self.report_to(self),
            self.open(listener, None, Vec::new(), None)?,
        );
        Ok((address, serving))
    }

    pub(super) fn open(
        &self,
        proxy: TcpListener,
        pass: Option<Pass>,
        host_ports: Vec<(u16, TcpListener)>,
        inside: Option<Connect>,
    ) -> io::Result<Serving> {
        self.check().map_err(io::Error::other)?;
        let Proxy {
            limits, publisher, ..
        } = &*self.connector.proxy;
        let (connections, published) = (Connections::new(*limits), self.published_ports());
        let entrance = inside.filter(|_| !published.is_empty()).map(|connect| {
            Arc::new(Entrance {
                connect,
                ports: published.to_vec(),
                connections: connections.clone(),
            })
        });
        match &entrance {
            Some(entrance) => publisher.publish(entrance)?,
            None if self.is_shared => {}
            None => publisher.check_vacant(published)?,
        }
        let forwarders = host_ports
            .into_iter()
            .map(|(port, listener)| (listener, self.forwarder(port, &connections)));
        let listeners = forwarders
            .chain([(proxy, self.proxy(&connections, pass))])
            .collect();
        Ok(Serving {
            acceptor: Some(Acceptor::start(listeners)?),
            entrance,
            connections,
        })
    }

    pub(super) fn answer_lookups(&self, socket: UdpSocket) -> io::Result<Acceptor> {
        socket.set_nonblocking(true)?;
        let connector = self.connector.clone();
        Acceptor::running(move |stopped| dns::serve_datagrams(socket, &connector, stopped))
    }

    fn proxy(&self, connections: &Arc<Connections>, pass: Option<Pass>) -> Handler {
        let (connector, connections) = (self.connector.clone(), connections.clone());
        Box::new(move |client: TcpStream| {
            let (connector, most) = (connector.clone(), connector.proxy.limits.connections);
            if let Err(mut client) = connections.spawn(client, move |connection| {
                serve(connection, &connector, pass)
            }) {
                let why = format_args!("the proxy serves {most} connections at once");
                let _ = client.write_all(http::rejection(503, &why).as_bytes());
            }
        })
    }

    fn forwarder(&self, port: u16, connections: &Arc<Connections>) -> Handler {
        let (connector, connections) = (self.connector.clone(), connections.clone());
        Box::new(move |client| {
            let connector = connector.clone();
            // Past the limit the connection is closed.
            let _ = connections.spawn(client, move |connection| {
                Relay::new(connection, connector.dial_host_port(port)?)?.both_ways()
            });
        })
    }
}

fn serve(
    connection: &Connection,
    connector: &Arc<OutboundConnector>,
    pass: Option<Pass>,
) -> io::Result<()> {
    let mut is_stranger = connector.serves_secrets();
    let deadline = Instant::now() + connector.proxy.limits.handshake;
    loop {
        let mut first = [0];
        head::peek(connection.inner(), &mut first, Some(deadline))?;
        return match first {
            [leading::MARK] => match led::serve(connection, connector, pass, deadline)? {
                Led::ToProxy => {
                    is_stranger = false;
                    continue;
                }
                Led::Served => Ok(()),
            },
            _ if is_stranger => http::reject(
                connection.inner(),
                403,
                &"this proxy serves only its own sandbox",
            ),
            [socks::wire::VERSION] => socks::server::serve(connection, connector, deadline),
            _ => http::serve(connection, connector, deadline),
        };
    }
}

/// Serves one sandbox until it is dropped.
pub(super) struct Serving {
    acceptor: Option<Acceptor>,
    entrance: Option<Arc<Entrance>>,
    connections: Arc<Connections>,
}

impl Drop for Serving {
    fn drop(&mut self) {
        drop((self.acceptor.take(), self.entrance.take()));
        self.connections.close();
    }
}

impl Gateway for Egress {
    fn host_ports(&self) -> &[u16] {
        &self.host_ports
    }

    fn published_ports(&self) -> &[u16] {
        self.connector.rules().published()
    }

    fn stand_in_ports(&self) -> Vec<u16> {
        self.connector
            .proxy
            .own_proxies()
            .loopback_ports()
            .collect()
    }

    fn diverted(&self) -> Option<Vec<Diverted>> {
        let connector = &self.connector;
        connector.serves_secrets().then(|| connector.diverted())
    }

    fn hosts(&self) -> Option<String> {
        let (addresses, names) = (&self.connector.proxy.addresses, self.connector.led_names());
        let led = names
            .iter()
            .filter_map(|name| Some((name.clone(), addresses.assign(name)?)));
        let own = std::fs::read("/etc/hosts").unwrap_or_default();
        if self.connector.is_open() {
            return Some(hosts_file::amended(
                &String::from_utf8_lossy(&own),
                &led.collect(),
            ));
        }
        let machine = rustix::system::uname();
        Some(hosts_file::text(
            &String::from_utf8_lossy(&own),
            &machine.nodename().to_string_lossy(),
            &led.collect(),
        ))
    }

    fn environment(&self, proxy: SocketAddr) -> Vec<(String, String)> {
        let connector = &self.connector;
        // The user's own proxy would get the stand-ins, so firn's must come first.
        let is_chained =
            (connector.proxy.upstreams.iter()).any(|it| it.addresses().next().is_some());
        if connector.is_open() && !self.is_announced && !is_chained {
            return Vec::new();
        }
        let rules = connector.projection.variables();
        let mut variables = connector.proxy.environment.variables(proxy, rules);
        // Some of them have the user's own text.
        for (_, value) in &mut variables {
            *value = connector
                .stack
                .without_values(value.as_ref())
                .to_string_lossy()
                .into();
        }
        variables
    }

    fn serve(&self, sockets: GatewaySockets) -> io::Result<Box<dyn Send + Sync>> {
        let connect =
            |inbound: InboundConnector| -> Connect { Box::new(move |port| inbound.connect(port)) };
        let is_shared = sockets.is_shared;
        let serving = Self {
            is_shared,
            ..self.clone()
        }
        .open(
            sockets.proxy,
            sockets.pass,
            sockets.host_ports,
            sockets.inside.map(connect),
        )?;
        let resolver = sockets.resolver.map(|socket| self.answer_lookups(socket));
        Ok(Box::new((resolver.transpose()?, serving)))
    }

    fn hear_of(&self, destination: &Destination, is_permitted: bool) {
        let refusal = NetRefusal::by(&self.connector.stack, destination);
        // What only the outer layers refuse is for the outer run to tell.
        let verdict = match (&refusal, is_permitted) {
            (_, true) => Ok(destination),
            (Some(refusal), false) => Err(refusal),
            (None, false) => return,
        };
        self.listeners.iter().for_each(|listener| listener(verdict));
    }

    fn report_to(&self, launch: &dyn Gateway) -> Box<dyn Send + Sync> {
        let launch = (launch as &dyn Any).downcast_ref::<Self>();
        Box::new(launch.map(|it| self.connector.audience.admit(it.listeners.clone())))
    }
}
