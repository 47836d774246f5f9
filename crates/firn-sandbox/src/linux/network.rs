//! The sockets between a sandbox and its proxy.
//!
//! A socket belongs for life to the namespace that it was made in. So the keeper makes sockets on
//! request, and the caller binds and connects them on the sandbox's loopback.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, PoisonError};

use firn_grant::internal::enforcer::Network;
use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, connect, listen, socket_with};
use rustix::rand::{GetRandomFlags, getrandom};
use serde::{Deserialize, Serialize};

use super::blueprint::Blueprint;
use super::channel::{Channel, KeeperNews};
use super::envelope::add_loopback_address;
use super::failure::{Context, Failure};
use super::plan::Ports;
use crate::gateway::{Gateway, GatewaySockets, InboundConnector};
use crate::leading::RESOLVER;

/// Above the ports that Linux hands out by itself, and unlikely to be a server's choice.
const PROXY_PORTS: std::ops::RangeInclusive<u16> = 61_080..=u16::MAX;
/// Where the proxy listens on the host. No `port` entry opens this address, so a range of ports
/// cannot reach the proxy of another sandbox.
const PROXY_ON_HOST: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

/// An envelope needs listeners for each of the host's ports. The supervised tier needs none.
const MOST_FORWARDED: usize = 1024;

const BACKLOG: i32 = 1024;

pub(super) struct ServedProxy {
    pub(super) variables: Vec<(String, String)>,
    _serving: Box<dyn Send + Sync>,
}

/// What must exist before the keeper has its blueprint.
pub(super) enum PendingNetwork {
    Inside { near: Channel, far: Channel },
    Ready(GatewaySockets),
}

#[derive(Serialize, Deserialize)]
struct SocketRequest {
    ipv6: bool,
    datagrams: bool,
}

impl PendingNetwork {
    /// `shared` is a socket in a network namespace that an outer sandbox has set up.
    pub(super) fn prepare(
        blueprint: &mut Blueprint,
        gateway: &dyn Gateway,
        shared: Option<OwnedFd>,
    ) -> Result<Self, Failure> {
        let is_managed = blueprint.projection.network() == Network::Managed;
        let ports = &mut blueprint.ports;
        getrandom(&mut ports.pass, GetRandomFlags::empty()).to("draw a pass for the proxy")?;
        ports.diverted = gateway.diverted();
        ports.hosts = gateway.hosts().map(Into::into);
        if is_managed {
            ports.stand_ins = gateway.stand_in_ports();
            ports.resolver = ports.hosts.is_some().then_some(RESOLVER);
        }
        let is_shared = blueprint
            .inherited
            .as_ref()
            .is_some_and(|it| it.shares_loopback);
        if let Some(socket) = shared {
            let proxy =
                listen_on(socket, (Ipv4Addr::LOCALHOST, 0).into()).to("listen for the proxy")?;
            blueprint.ports.proxy = Some(proxy.local_addr().to("listen for the proxy")?);
            return Ok(Self::Ready(GatewaySockets {
                proxy,
                pass: Some(blueprint.ports.pass),
                is_shared,
                host_ports: Vec::new(),
                inside: None,
                resolver: None,
            }));
        }
        if blueprint.has_namespaces() && is_managed {
            let Ports {
                outward,
                published,
                proxy,
                ..
            } = &mut blueprint.ports;
            if outward.len() > MOST_FORWARDED {
                let why =
                    format!("an envelope leads to at most {MOST_FORWARDED} of the host's ports");
                return Err(io::Error::other(why))
                    .to("forward the allowed ports")
                    .map_err(Failure::rules_out_envelope);
            }
            let free = PROXY_PORTS
                .into_iter()
                .find(|port| !outward.contains(port) && !published.contains(port));
            *proxy = free.map(|port| (Ipv4Addr::LOCALHOST, port).into());
            let (near, far) = Channel::pair().to("make a socket for the proxy")?;
            return Ok(Self::Inside { near, far });
        }
        let proxy = TcpListener::bind((PROXY_ON_HOST, 0)).to("listen for the proxy")?;
        blueprint.ports.proxy = Some(proxy.local_addr().to("listen for the proxy")?);
        let listen_for = |resolver: &mut SocketAddr| {
            let socket = UdpSocket::bind((PROXY_ON_HOST, 0))?;
            *resolver = socket.local_addr()?;
            io::Result::Ok(socket)
        };
        let resolver = blueprint.ports.resolver.as_mut().map(listen_for);
        Ok(Self::Ready(GatewaySockets {
            proxy,
            pass: Some(blueprint.ports.pass),
            is_shared,
            host_ports: Vec::new(),
            inside: None,
            resolver: resolver.transpose().to("listen for look-ups")?,
        }))
    }

    pub(super) fn far_end(&self) -> Option<BorrowedFd<'_>> {
        match self {
            Self::Inside { far, .. } => Some(far.as_fd()),
            Self::Ready(_) => None,
        }
    }

    pub(super) fn finish(
        self,
        blueprint: &Blueprint,
        control: &Channel,
        gateway: &dyn Gateway,
    ) -> Result<ServedProxy, Failure> {
        let doors = match self {
            Self::Ready(doors) => doors,
            Self::Inside { near, far } => {
                drop(far);
                doors_inside(Inside(Mutex::new(near)), blueprint)
                    .map_err(|error| why_closed(&error, control))?
            }
        };
        let address = doors.proxy.local_addr().to("listen for the proxy")?;
        let serving = gateway
            .serve(doors)
            .map_err(|error| Failure::Gateway(error.to_string()))?;
        Ok(ServedProxy {
            variables: gateway.environment(address),
            _serving: serving,
        })
    }
}

/// A keeper that could not build its envelope says why as it ends.
fn why_closed(error: &io::Error, control: &Channel) -> Failure {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    if matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
        && let Ok((KeeperNews::Failed(failure), _)) = control.receive()
    {
        return failure;
    }
    Failure::Gateway(error.to_string())
}

fn doors_inside(inside: Inside, blueprint: &Blueprint) -> io::Result<GatewaySockets> {
    let ports = &blueprint.ports;
    // Two listeners for each, beside what else this process holds.
    firn_process::allow_descriptors(2 * ports.outward.len() as u64 + 512);
    let mut host_ports = Vec::new();
    for &port in &ports.outward {
        host_ports.push((port, inside.listen((Ipv4Addr::LOCALHOST, port).into())?));
        // `localhost` may mean either, and a kernel may lack IPv6.
        host_ports.extend(
            inside
                .listen((Ipv6Addr::LOCALHOST, port).into())
                .map(|listener| (port, listener)),
        );
    }
    let proxy = inside.listen(ports.proxy.ok_or(io::ErrorKind::AddrInUse)?)?;
    let resolver = ports.resolver.map(|at| inside.receive_at(at));
    let dial = move |port| {
        let at = |address: IpAddr| inside.connect((address, port).into());
        at(Ipv4Addr::LOCALHOST.into())
            .or_else(|error| at(Ipv6Addr::LOCALHOST.into()).map_err(|_| error))
    };
    Ok(GatewaySockets {
        proxy,
        pass: Some(ports.pass),
        is_shared: false,
        host_ports,
        inside: Some(InboundConnector::new(dial)),
        resolver: resolver.transpose()?,
    })
}

fn listen_on(socket: OwnedFd, address: SocketAddr) -> io::Result<TcpListener> {
    bind(&socket, &address)?;
    listen(&socket, BACKLOG)?;
    Ok(socket.into())
}

struct Inside(Mutex<Channel>);

impl Inside {
    fn socket(&self, address: SocketAddr, kind: SocketType) -> io::Result<OwnedFd> {
        let keeper = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        keeper.send(
            &SocketRequest {
                ipv6: address.is_ipv6(),
                datagrams: kind == SocketType::DGRAM,
            },
            &[],
        )?;
        let ((), mut attached) = keeper.receive()?;
        attached
            .pop()
            .ok_or_else(|| io::Error::other("the sandbox could not make a socket"))
    }

    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        listen_on(self.socket(address, SocketType::STREAM)?, address)
    }

    fn receive_at(&self, address: SocketAddr) -> io::Result<UdpSocket> {
        let socket = self.socket(address, SocketType::DGRAM)?;
        // With no address but 127.0.0.1, glibc's `AI_ADDRCONFIG` withholds IPv4 answers.
        let _ = add_loopback_address(&socket, address.ip());
        bind(&socket, &address)?;
        Ok(socket.into())
    }

    fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = self.socket(address, SocketType::STREAM)?;
        connect(&socket, &address)?;
        Ok(socket.into())
    }
}

/// The keeper's side: answers one request for a socket.
pub(super) fn supply_socket(caller: &Channel) -> io::Result<()> {
    let (SocketRequest { ipv6, datagrams }, _) = caller.receive()?;
    let family = if ipv6 {
        AddressFamily::INET6
    } else {
        AddressFamily::INET
    };
    let kind = match datagrams {
        true => SocketType::DGRAM,
        false => SocketType::STREAM,
    };
    let socket = socket_with(family, kind, SocketFlags::CLOEXEC, None).ok();
    caller.send(&(), socket.as_ref().map(AsFd::as_fd).as_slice())
}
