//! The host's side of a Managed sandbox's doors.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use firn_sandbox::internal::{Dialer, Doors, Gateway};

use super::accept::{Acceptor, Handler};
use super::connections::{Connection, Connections};
use super::dial::{Dialler, Resolver, Witness, system_resolver};
use super::environment::Environment;
use super::publish::{Connect, Entrance, Publisher};
use super::upstream::Upstreams;
use super::{Destination, Limits, NetError, NetRefusal, NetRules, head, http, socks};

/// The proxy and the port forwarders for every sandbox of one invocation.
pub struct Egress {
    dialler: Arc<Dialler>,
    environment: Environment,
    host_ports: Vec<u16>,
    published_ports: Vec<u16>,
    publisher: Publisher,
}

impl Egress {
    /// Chains to the proxies in this process's environment, and tells `witness` of each verdict
    /// before the client hears of it. Nothing starts until a sandbox needs it.
    pub fn new(
        rules: NetRules,
        witness: impl Fn(Result<&Destination, &NetRefusal>) + Send + Sync + 'static,
    ) -> Result<Self, NetError> {
        let variable = |name: &str| std::env::var(name).ok();
        Self::with(
            rules,
            Box::new(witness),
            &variable,
            Box::new(system_resolver),
            Limits::default(),
        )
    }

    pub(super) fn with(
        rules: NetRules,
        witness: Witness,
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
            dialler: Arc::new(Dialler {
                rules,
                upstreams,
                resolver,
                witness,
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
        let connections = Connections::new(self.dialler.limits);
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
        let doors = forwarders
            .chain([(proxy, self.proxy(&connections))])
            .collect();
        Ok(Serving {
            acceptor: Some(Acceptor::start(doors)?),
            entrance,
            connections,
        })
    }

    fn proxy(&self, connections: &Arc<Connections>) -> Handler {
        let (dialler, connections) = (self.dialler.clone(), connections.clone());
        Box::new(move |client: TcpStream| {
            let (dialler, most) = (dialler.clone(), dialler.limits.connections);
            if let Err(mut client) =
                connections.spawn(client, move |connection| serve(connection, &dialler))
            {
                let why = format_args!("the proxy serves {most} connections at once");
                let _ = client.write_all(http::rejection(503, &why).as_bytes());
            }
        })
    }

    fn forwarder(&self, port: u16, connections: &Arc<Connections>) -> Handler {
        let (dialler, connections) = (self.dialler.clone(), connections.clone());
        Box::new(move |client| {
            let dialler = dialler.clone();
            // Past the limit the connection is closed.
            let _ = connections.spawn(client, move |connection| {
                connection
                    .relay_to(dialler.dial_host_port(port)?)?
                    .both_ways()
            });
        })
    }
}

fn serve(connection: &Connection, dialler: &Dialler) -> io::Result<()> {
    let deadline = Instant::now() + dialler.limits.handshake;
    let mut first = [0];
    head::peek(connection.inner(), &mut first, Some(deadline))?;
    match first {
        [socks::VERSION] => socks::serve(connection, dialler, deadline),
        _ => http::serve(connection, dialler, deadline),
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

    fn serve(&self, doors: Doors) -> io::Result<Box<dyn Send + Sync>> {
        let connect = |dialer: Dialer| -> Connect { Box::new(move |port| dialer.connect(port)) };
        let serving = self.open(doors.proxy, doors.host_ports, doors.inside.map(connect))?;
        Ok(Box::new(serving))
    }
}
