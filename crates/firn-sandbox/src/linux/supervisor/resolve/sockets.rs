//! The facts that a call on a socket needs.

use std::os::fd::OwnedFd;

use rustix::io::Result;

use super::resolver::Resolver;
use crate::linux::decide::{Lookup, Peer, Resolved, Socket};
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::socket_names::End;
use crate::linux::syscalls::{Address, Destination, SocketCall, Spelled, Target};

impl Resolver<'_> {
    pub(super) fn socket_call<'c>(
        &self,
        call: &'c SocketCall,
        is_ours: bool,
    ) -> Resolved<'c, Handle> {
        if let Some(call) = is_ours.then(|| self.on_known_socket(call)).flatten() {
            return Resolved::Internet(call);
        }
        let found = match *call {
            SocketCall::Bind(number, _)
            | SocketCall::Connect(number, _)
            | SocketCall::Listen { socket: number, .. }
                if is_ours =>
            {
                self.socket(number)
            }
            _ => Ok(None),
        };
        if let SocketCall::Bind(..) = call {
            // A copy of a socket that its maker has closed would still hold the address.
            self.records.sockets.sweep(self.caller.procfs());
        }
        let socket = match found.map(|found| found.map(|it| self.on_tcp_socket(call, it))) {
            Ok(Some(Ok(call))) => return Resolved::Internet(call),
            Ok(Some(Err(other))) => Ok(Some(Handle::on(other))),
            Ok(None) => Ok(None),
            Err(errno) => Err(errno),
        };
        match *call {
            SocketCall::Make {
                family,
                kind,
                protocol,
            } => Resolved::MakeSocket {
                family,
                kind,
                protocol,
            },
            SocketCall::Pair { kind, numbers } => Resolved::SocketPair { kind, numbers },
            SocketCall::Bind(_, ref address) if address.is_any_local() => {
                Resolved::Bind(socket, address, Peer::Abstract { is_outside: false })
            }
            SocketCall::Bind(_, ref address) => {
                Resolved::Bind(socket, address, peer(address, |path| self.name(&path)))
            }
            SocketCall::Connect(_, ref address) => match self.is_outside(&socket, address) {
                Ok(false) => Resolved::Connect(socket, address, self.listener_at(address)),
                Ok(is_outside) => Resolved::Connect(socket, address, Peer::Abstract { is_outside }),
                Err(errno) => Resolved::Connect(Err(errno), address, Peer::Other),
            },
            SocketCall::Listen { backlog, .. } => Resolved::Listen(socket, backlog),
            SocketCall::Send(_, sending, _)
                if self.plan.is_observed() || self.plan.rewrites_names() =>
            {
                let to = sending.plain_address(self.caller);
                Resolved::Send(to.map_or(Peer::Other, |to| self.listener_at(&to)))
            }
            SocketCall::OwnName(number, room) => Resolved::SocketName(
                self.records.socket_names.of(self.caller, number, End::Own),
                room,
            ),
            SocketCall::PeerName(number, room) => Resolved::SocketName(
                self.records.socket_names.of(self.caller, number, End::Peer),
                room,
            ),
            SocketCall::Send(..) | SocketCall::Receive(..) => Resolved::Send(Peer::Other),
        }
    }

    fn socket(&self, number: i32) -> Result<Option<OwnedFd>> {
        match self.plan.keeps_sockets() {
            true => self.records.sockets.find(self.caller, number),
            false => self.caller.borrow(number).map(Some),
        }
    }

    fn listener_at(&self, address: &Address) -> Peer<Handle> {
        peer(address, |path| {
            self.object(&Target::Path { path, follow: true })
        })
    }

    /// Whether the address is an abstract name that Landlock cannot judge, and no command holds.
    fn is_outside(&self, socket: &Socket<Handle>, address: &Address) -> Result<bool> {
        let is_unscoped = self.plan.guards_local_sockets() && !self.plan.abi().scopes();
        match (socket, address.destination()) {
            (Ok(Some(socket)), Destination::Abstract(name)) if is_unscoped => {
                let names = &self.records.abstract_names;
                Ok(!names.is_held(&socket.anchor, name, self.caller.procfs())?)
            }
            _ => Ok(false),
        }
    }
}

fn peer(address: &Address, look_up: impl FnOnce(Spelled) -> Lookup<Handle>) -> Peer<Handle> {
    match address.destination() {
        Destination::Named(path) => Peer::Named(look_up(path)),
        Destination::Abstract(_) => Peer::Abstract { is_outside: false },
        Destination::Internet(address) => Peer::Internet(address),
        Destination::Other => Peer::Other,
    }
}
