//! The run's TCP listeners, and the connections that are on their way to them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result, fcntl_dupfd_cloexec};
use rustix::net::{Shutdown, shutdown};

use super::relatives::{Kind, Relatives};
use super::reservation::Reservation;
use super::table;
use crate::linux::decide::{Holder, Transport};
use crate::linux::supervisor::caller::Procfs;
use crate::linux::supervisor::inet;

#[derive(Default)]
pub(in crate::linux::supervisor) struct Streams {
    /// The inodes of the sockets that have listened on each port.
    listeners: HashMap<u16, Vec<u64>>,
    handshakes: HashMap<SocketAddr, Handshakes>,
    pub(super) relatives: Relatives,
}

/// Those that are on their way to one address.
struct Handshakes {
    /// Each is shared for as long as its `connect` is being made.
    sockets: Vec<Arc<OwnedFd>>,
    /// A socket of the host's that does not listen can be in its way, and then only reviews remain.
    _reservation: Option<Reservation>,
}

impl Streams {
    pub(super) fn holder(&self, to: SocketAddr, procfs: &Procfs) -> Holder {
        let is_own = |inode| self.has(to.port(), inode);
        super::holder(Transport::Tcp, to, procfs, is_own, |_| false)
    }

    fn has(&self, port: u16, inode: u64) -> bool {
        self.listeners
            .get(&port)
            .is_some_and(|own| own.contains(&inode))
            || self.relatives.have(Kind::Listener, port, inode)
    }

    pub(in crate::linux::supervisor) fn listen(
        &mut self,
        socket: &OwnedFd,
        backlog: i32,
        procfs: &Procfs,
    ) -> Result<()> {
        inet::keep_to_loopback(socket)?;
        let at = inet::local(socket)?;
        let is_own = |inode| self.has(at.port(), inode);
        if at.port() != 0 && super::is_strangers(Transport::Tcp, socket, at, procfs, is_own)? {
            return Err(Errno::ADDRINUSE);
        }
        rustix::net::listen(socket, backlog)?;
        self.relatives.note(Kind::Listener, socket);
        let port = inet::local(socket)?.port();
        let own = self.listeners.entry(port).or_default();
        if !own.is_empty() {
            let open = table::on_port(Transport::Tcp, port, procfs)?;
            own.retain(|inode| open.iter().any(|entry| entry.inode == *inode));
        }
        let inode = inet::inode(socket)?;
        own.extend((!own.contains(&inode)).then_some(inode));
        Ok(())
    }

    /// A listener with a full queue drops a handshake, and the kernel tries it again for minutes.
    /// So the port stays reserved while the result is kept, and after that until it has ended.
    pub(in crate::linux::supervisor) fn begin_handshake(
        &mut self,
        socket: &OwnedFd,
        to: SocketAddr,
        procfs: &Procfs,
    ) -> Result<Arc<OwnedFd>> {
        let copy = Arc::new(fcntl_dupfd_cloexec(socket, 0)?);
        let mut handshakes = self.handshakes.remove(&to).unwrap_or_else(|| Handshakes {
            sockets: Vec::new(),
            _reservation: Reservation::new(Transport::Tcp, to).ok(),
        });
        // The port may have changed hands before it was reserved.
        let is_own = self.holder(to, procfs) == Holder::Run;
        handshakes.sockets.extend(is_own.then(|| Arc::clone(&copy)));
        self.handshakes
            .extend((!handshakes.sockets.is_empty()).then_some((to, handshakes)));
        is_own.then_some(copy).ok_or(Errno::CONNREFUSED)
    }

    pub(in crate::linux::supervisor) fn forget_ended(&mut self) {
        self.handshakes.retain(|_, Handshakes { sockets, .. }| {
            sockets.retain(|socket| Arc::strong_count(socket) > 1 || !has_ended(socket));
            !sockets.is_empty()
        });
    }

    /// Cuts each handshake whose listener has gone, so that the host can have the port.
    pub(super) fn review(&mut self, procfs: &Procfs) {
        self.forget_ended();
        for (to, Handshakes { sockets, .. }) in &self.handshakes {
            if self.holder(*to, procfs) != Holder::Run {
                let waiting = sockets.iter().filter(|socket| inet::peer(socket).is_none());
                waiting.for_each(|socket| _ = shutdown(socket, Shutdown::Both));
            }
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.handshakes.is_empty()
    }
}

fn has_ended(socket: &OwnedFd) -> bool {
    let mut polled = [PollFd::new(socket, PollFlags::OUT)];
    inet::peer(socket).is_some() || poll(&mut polled, Some(&Timespec::default())) == Ok(1)
}
