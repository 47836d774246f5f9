//! Carrying out each kind of step on a TCP or UDP socket.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use rustix::io::Result;

use super::performer::Performer;
use super::{datagrams, lead, sockets};
use crate::leading::RESOLVER;
use crate::linux::decide::{InternetStep, Route, Transport};
use crate::linux::supervisor::handle::Handle;
use crate::linux::supervisor::inet;
use crate::linux::supervisor::listener::Reply;
use crate::linux::syscalls::Address;

impl Performer<'_> {
    pub(super) fn on_internet_socket(&self, step: InternetStep<'_, Handle>) -> Result<Reply> {
        let (caller, records) = (self.caller, self.records);
        let (loopback, procfs) = (&records.loopback, caller.procfs());
        let done = match step {
            InternetStep::MakeUdpSocket {
                family,
                kind,
                is_muted,
            } => return datagrams::make(family, kind, is_muted, caller, loopback),
            InternetStep::BindOnLoopback(Handle { anchor, .. }, Transport::Tcp, at) => {
                inet::keep_to_loopback(anchor)?;
                rustix::net::bind(anchor, &inet::spelled_for(anchor, at))
            }
            InternetStep::BindOnLoopback(socket, Transport::Udp, at) => loopback
                .under_review()?
                .datagrams
                .bind(&socket.anchor, at, procfs),
            InternetStep::ListenOnLoopback(socket, backlog) => {
                let listened = loopback
                    .lock()
                    .streams
                    .listen(&socket.anchor, backlog, procfs);
                listened.inspect(|()| records.sockets.release(&socket.anchor))
            }
            InternetStep::ConnectFreely(socket, to) => return self.connect(&socket.anchor, to),
            InternetStep::ConnectToOwn(Handle { anchor, .. }, to) => {
                let in_call = loopback
                    .under_review()?
                    .streams
                    .begin_handshake(anchor, to, procfs)?;
                let outcome = self.connect(anchor, to);
                drop(in_call);
                loopback.lock().streams.forget_ended();
                return outcome;
            }
            InternetStep::Lead {
                socket,
                to,
                proxy,
                pass,
            } => {
                return lead::connect(self, &socket.anchor, to, proxy, pass);
            }
            InternetStep::SetPeer(Handle { anchor, .. }, route) => {
                loopback.under_review()?.datagrams.set_peer(anchor, route)?;
                let inode = inet::inode(anchor)?;
                match route {
                    Route::Resolver(_) => records
                        .led_peers
                        .note(inode, inet::spelled_for(anchor, RESOLVER)),
                    _ => records.led_peers.forget(inode),
                }
                Ok(())
            }
            InternetStep::Disconnect(Handle { anchor, .. }, transport) => {
                records.led_peers.forget(inet::inode(anchor)?);
                match transport {
                    Transport::Tcp => inet::disconnect(anchor),
                    Transport::Udp => loopback.lock().datagrams.disconnect(anchor),
                }
            }
            InternetStep::Send {
                socket,
                messages,
                flags,
                is_muted,
            } => return datagrams::send_all(self, &socket.anchor, &messages, flags, is_muted),
            InternetStep::Receive(socket, room, flags, resolver) => {
                return datagrams::receive(self, &socket.anchor, room, flags, resolver);
            }
            InternetStep::NamePeer(peer, room) => {
                datagrams::give_address(caller, &Address::internet(peer), room)
            }
        };
        done.map(|()| Reply::Done)
    }

    pub(super) fn connect(&self, socket: &OwnedFd, to: SocketAddr) -> Result<Reply> {
        let to = Address::internet(inet::spelled_for(socket, to));
        sockets::connect(socket, &to, self.caller, self.worker, &self.records.sockets)
    }
}
