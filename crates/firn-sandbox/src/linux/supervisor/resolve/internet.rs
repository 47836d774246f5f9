//! The facts about a call on a TCP or UDP socket, where `decide/internet.rs` rules on it.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use rustix::io::{Errno, Result, fcntl_dupfd_cloexec};
use rustix::net::{AddressFamily, SocketType, sockopt};

use super::resolver::Resolver;
use crate::leading::RESOLVER;
use crate::linux::decide::{Aim, Holder, InternetCall, Transport};
use crate::linux::plan::is_local;
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::inet;
use crate::linux::supervisor::whereabouts::Whereabouts;
use crate::linux::syscalls::{Address, Message, SocketCall};

type Call = InternetCall<Handle>;

impl Resolver<'_> {
    /// For a call on one of the UDP sockets that the supervisor has made, or on a led socket.
    pub(super) fn on_known_socket(&self, call: &SocketCall) -> Option<Call> {
        let resolved = match *call {
            SocketCall::Make { .. } | SocketCall::Pair { .. } | SocketCall::OwnName(..) => {
                return None;
            }
            SocketCall::PeerName(number, room) => {
                let led = Some(&self.records.led_peers).filter(|led| !led.is_empty())?;
                return Some(Call::PeerName(led.of(self.inode_at(number)?)?, room));
            }
            SocketCall::Bind(number, ref at) => {
                bind(self.udp_socket(number)?.0, Transport::Udp, at)
            }
            SocketCall::Connect(number, ref to) => {
                self.connect(self.udp_socket(number)?.0, Transport::Udp, to)
            }
            SocketCall::Listen { socket, .. } => {
                self.udp_socket(socket).and(Some(Err(Errno::OPNOTSUPP)))?
            }
            SocketCall::Send(number, sending, flags) => {
                let (socket, _) = self.udp_socket(number)?;
                let aimed = |message: Message| {
                    let aim = self.aim_of(&socket, &message)?;
                    Ok((message, aim))
                };
                let messages = sending.read(self.caller);
                messages
                    .and_then(|all| all.into_iter().map(aimed).collect())
                    .map(|all| Call::Send(Handle::on(socket), all, flags))
            }
            SocketCall::Receive(number, receiving, flags) => {
                let (socket, _) = self.udp_socket(number).filter(|(_, asks)| *asks)?;
                let room = receiving.read(self.caller);
                room.map(|room| Call::Receive(Handle::on(socket), room, flags))
            }
        };
        Some(resolved.unwrap_or_else(Call::Faulty))
    }

    /// For a call on any other socket, which is given back unless it is such a call.
    pub(super) fn on_tcp_socket(
        &self,
        call: &SocketCall,
        socket: OwnedFd,
    ) -> std::result::Result<Call, OwnedFd> {
        let is_led = |to: &Address| to.as_internet().is_some_and(|to| self.plan.leads(to));
        let shares = self.plan.shares_loopback();
        let is_internet = || {
            let family = sockopt::socket_domain(&socket);
            matches!(family, Ok(AddressFamily::INET | AddressFamily::INET6))
        };
        if !(shares || matches!(call, SocketCall::Connect(_, to) if is_led(to))) || !is_internet() {
            return Err(socket);
        }
        let is_stream = sockopt::socket_type(&socket) == Ok(SocketType::STREAM);
        let resolved = match call {
            // It came from outside, and nothing would review where it sends.
            _ if !is_stream && shares => Err(Errno::ACCESS),
            SocketCall::Bind(_, at) if is_stream => bind(socket, Transport::Tcp, at),
            SocketCall::Connect(_, to) if is_stream => self.connect(socket, Transport::Tcp, to),
            SocketCall::Listen { backlog, .. } => Ok(Call::Listen(Handle::on(socket), *backlog)),
            _ => return Err(socket),
        };
        Ok(resolved.unwrap_or_else(Call::Faulty))
    }

    fn inode_at(&self, number: i32) -> Option<u64> {
        let object = self.caller.object(number).ok().filter(|_| number >= 0)?;
        let stat = rustix::fs::fstat(object).ok()?;
        (stat.st_mode & libc::S_IFMT == libc::S_IFSOCK).then_some(stat.st_ino)
    }

    /// With whether it has asked the resolver.
    fn udp_socket(&self, number: i32) -> Option<(OwnedFd, bool)> {
        if self.records.loopback.lock().datagrams.is_empty() {
            return None;
        }
        let (inode, thread) = (self.inode_at(number)?, self.caller.thread);
        let mut sockets = self.records.loopback.lock();
        let (socket, asks) = sockets
            .datagrams
            .find(inode, Whereabouts { thread, number })?;
        Some((fcntl_dupfd_cloexec(socket, 0).ok()?, asks))
    }

    fn connect(&self, socket: OwnedFd, transport: Transport, to: &Address) -> Result<Call> {
        Ok(match to.is_nowhere() {
            true => Call::Disconnect(Handle::on(socket), transport),
            false if transport == Transport::Tcp && inet::peer(&socket).is_some() => {
                Call::ConnectAgain(Handle::on(socket))
            }
            false => Call::Connect(
                Handle::on(socket),
                transport,
                self.aim(transport, internet(to)?),
            ),
        })
    }

    fn aim_of(&self, socket: &OwnedFd, message: &Message) -> Result<Option<Aim>> {
        let to = match &message.to {
            Some(to) => internet(to)?,
            // Only the supervisor has given it a peer, and keeps that under review.
            None => return inet::peer(socket).map(|_| None).ok_or(Errno::DESTADDRREQ),
        };
        match to.port() {
            0 => Err(Errno::INVAL),
            _ => Ok(Some(self.aim(Transport::Udp, to))),
        }
    }

    fn aim(&self, transport: Transport, to: SocketAddr) -> Aim {
        let (plan, to) = (self.plan, inet::specified(to));
        let is_settled = match transport {
            Transport::Tcp => plan.ports().opens(to) || plan.ports().diverts(to),
            Transport::Udp => plan.relays_lookups() && to == RESOLVER,
        };
        let holder = match is_settled || !is_local(to) || to.port() == 0 {
            true => Holder::Nobody,
            false => self
                .records
                .loopback
                .lock()
                .holder(transport, to, self.caller.procfs()),
        };
        // All that listens in an envelope is the run's.
        let is_inside = plan.has_namespaces() && holder == Holder::Stranger;
        let holder = if is_inside { Holder::Run } else { holder };
        Aim { to, holder }
    }
}

fn bind(socket: OwnedFd, transport: Transport, at: &Address) -> Result<Call> {
    Ok(Call::Bind(Handle::on(socket), transport, internet(at)?))
}

fn internet(address: &Address) -> Result<SocketAddr> {
    let is_short = address.0.len() < size_of::<libc::sockaddr_in>();
    match address.as_internet() {
        _ if is_short => Err(Errno::INVAL),
        found => found.ok_or(Errno::AFNOSUPPORT),
    }
}
