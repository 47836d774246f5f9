//! The seam between a sandbox and its proxy, which on a Managed network is the only way out.

use std::any::Any;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;

use firn_grant::internal::network::Destination;

use crate::leading::{Diverted, Pass};

/// The host's side of a Managed network, or of the part of an open one that has secrets.
pub trait Gateway: Any + Send + Sync {
    /// Ports of the host's loopback that are reachable inside, in order.
    fn host_ports(&self) -> &[u16];
    /// Ports inside that are reachable from the host's loopback.
    fn published_ports(&self) -> &[u16];
    /// Ports of the host's loopback where the user's tools expect a proxy, and get this one.
    fn stand_in_ports(&self) -> Vec<u16> {
        Vec::new()
    }
    /// Set if it serves only the connections that the supervisor leads to it, as one with secrets
    /// does. It then has work on an open network too.
    fn diverted(&self) -> Option<Vec<Diverted>> {
        None
    }
    /// The text of the sandbox's `/etc/hosts`. On a Managed network it then answers look-ups too.
    fn hosts(&self) -> Option<String> {
        None
    }
    /// The variables that point programs at a proxy at this loopback address.
    fn environment(&self, proxy: SocketAddr) -> Vec<(String, String)>;
    /// Serves the sockets until the returned guard is dropped.
    fn serve(&self, sockets: GatewaySockets) -> io::Result<Box<dyn Send + Sync>>;
    /// Inside a run, the outer firn's proxy serves in its place. This tells of one of its verdicts.
    fn hear_of(&self, _destination: &Destination, _is_permitted: bool) {}

    /// Each launch brings a gateway, and a shared sandbox is served by its first. This lets the
    /// owner of `launch` hear what this one decides, until the returned guard is dropped.
    fn report_to(&self, _launch: &dyn Gateway) -> Box<dyn Send + Sync> {
        Box::new(())
    }
}

/// The sockets that join a sandbox's loopback to the host.
///
/// Without a network namespace there is one loopback, so `host_ports` is empty and `inside` is
/// `None`: the sandbox lets those connections through itself.
pub struct GatewaySockets {
    pub proxy: TcpListener,
    /// What the supervisor shows when it leads a connection there, if there is one.
    pub pass: Option<Pass>,
    /// Whether an outer sandbox has the same loopback, and so has published its ports.
    pub is_shared: bool,
    pub host_ports: Vec<(u16, TcpListener)>,
    pub inside: Option<InboundConnector>,
    /// Where look-ups arrive, if the gateway has [`hosts`](Gateway::hosts) and the system lets them.
    pub resolver: Option<UdpSocket>,
}

/// Connects to ports inside a sandbox.
#[derive(Clone)]
pub struct InboundConnector(Arc<dyn Fn(u16) -> io::Result<TcpStream> + Send + Sync>);

impl InboundConnector {
    pub fn new(connect: impl Fn(u16) -> io::Result<TcpStream> + Send + Sync + 'static) -> Self {
        Self(Arc::new(connect))
    }

    pub fn connect(&self, port: u16) -> io::Result<TcpStream> {
        (self.0)(port)
    }
}
