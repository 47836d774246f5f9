//! The host's side of a Managed sandbox's sockets.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use firn_sandbox::internal::{Gateway, GatewaySockets, InboundConnector};

use super::accept::{Acceptor, Handler};
use super::connections::{Connection, Connections};
use super::dial::{OutboundConnector, Resolver, VerdictHook, system_resolver};
use super::environment::Environment;
use super::publish::{Connect, Entrance, Publisher};
use super::relay::Relay;
use super::upstream::Upstreams;
use super::{Destination, Limits, NetError, NetRefusal, NetRules, head, http, socks};

/// The proxy and the port forwarders for every sandbox of one invocation.
pub struct Egress {
    connector: Arc<OutboundConnector>,
    environment: Environment,
    host_ports: Vec<u16>,
    published_ports: Vec<u16>,
    publisher: Publisher,
}

impl Egress {
    /// Chains to the proxies in this process's environment, and tells `on_verdict` of each verdict
    /// before the client hears of it. Nothing starts until a sandbox needs it.
    pub fn new(
        rules: NetRules,
        on_verdict: impl Fn(Result<&Destination, &NetRefusal>) + Send + Sync + 'static,
    ) -> Result<Self, NetError> {
        let variable = |name: &str| std::env::var(name).ok();
        Self::with(
            rules,
            Box::new(on_verdict),
            &variable,
            Box::new(system_resolver),
            Limits::default(),
        )
    }

    pub(super) fn with(
        rules: NetRules,
        on_verdict: VerdictHook,
        variable: &dyn Fn(&str) -> Option<String>,
        resolver: Resolver,
        limits: Limits,
    ) -> Result<Self, NetError> {
        let (host_ports, published_ports) = (rules.host_ports(), rules.published_ports());
        if let Some(port) = host_ports
            .iter()
            .find(|port| published_ports.contains(port))
        {
            return Err(NetError::BothWays(*port));
        }
        let upstreams = Upstreams::new(variable)?;
        Ok(Self {
            connector: Arc::new(OutboundConnector {
                rules,
                upstreams,
                resolver,
                on_verdict,
                limits,
            }),
            environment: Environment::new(variable),
            host_ports,
            published_ports,
            publisher: Publisher::default(),
        })
    }

    pub(super) fn open(
        &self,
        proxy: TcpListener,
        host_ports: Vec<(u16, TcpListener)>,
        inside: Option<Connect>,
    ) -> io::Result<Serving> {
        let connections = Connections::new(self.connector.limits);
        let entrance = inside
            .filter(|_| !self.published_ports.is_empty())
            .map(|connect| {
                Arc::new(Entrance {
                    connect,
                    connections: connections.clone(),
                })
            });
        match &entrance {
            Some(entrance) => self.publisher.publish(&self.published_ports, entrance)?,
            None => self.publisher.check_vacant(&self.published_ports)?,
        }
        let forwarders = host_ports
            .into_iter()
            .map(|(port, listener)| (listener, self.forwarder(port, &connections)));
        let listeners = forwarders
            .chain([(proxy, self.proxy(&connections))])
            .collect();
        Ok(Serving {
            acceptor: Some(Acceptor::start(listeners)?),
            entrance,
            connections,
        })
    }

    fn proxy(&self, connections: &Arc<Connections>) -> Handler {
        let (connector, connections) = (self.connector.clone(), connections.clone());
        Box::new(move |client: TcpStream| {
            let (connector, most) = (connector.clone(), connector.limits.connections);
            if let Err(mut client) =
                connections.spawn(client, move |connection| serve(connection, &connector))
            {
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

fn serve(connection: &Connection, connector: &OutboundConnector) -> io::Result<()> {
    let deadline = Instant::now() + connector.limits.handshake;
    let mut first = [0];
    head::peek(connection.inner(), &mut first, Some(deadline))?;
    match first {
        [socks::wire::VERSION] => socks::server::serve(connection, connector, deadline),
        _ => http::serve(connection, connector, deadline),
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
        &self.published_ports
    }

    fn environment(&self, proxy_port: u16) -> Vec<(String, String)> {
        self.environment.variables(proxy_port)
    }

    fn serve(&self, sockets: GatewaySockets) -> io::Result<Box<dyn Send + Sync>> {
        let connect =
            |inbound: InboundConnector| -> Connect { Box::new(move |port| inbound.connect(port)) };
        let serving = self.open(
            sockets.proxy,
            sockets.host_ports,
            sockets.inside.map(connect),
        )?;
        Ok(Box::new(serving))
    }
}
