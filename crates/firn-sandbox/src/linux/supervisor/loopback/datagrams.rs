//! The run's UDP sockets. The supervisor makes each, and keeps a copy to send through.
//!
//! A connected socket sends by `write`, which is not trapped. So its peer's port stays reserved for
//! as long as it is that.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use rustix::io::{Errno, Result};
use rustix::net::{bind, connect, sockopt};

use super::relatives::{Kind, Relatives};
use super::reservation::Reservation;
use super::table::takes;
use crate::linux::decide::{Holder, Route, Transport};
use crate::linux::supervisor::caller::Procfs;
use crate::linux::supervisor::inet;
use crate::linux::supervisor::whereabouts::{Search, Whereabouts};
use crate::linux::syscalls::UDP_CORK;

/// How many new sockets are kept before the closed ones are looked for.
const SLACK: usize = 64;
/// How often a free port may be taken before the socket is bound to it.
const ATTEMPTS: usize = 8;
/// The options that a socket's twin needs to take its address, and to send what it would send.
const TWIN_OPTIONS: [(i32, i32); 7] = [
    (libc::IPPROTO_IPV6, libc::IPV6_V6ONLY),
    (libc::SOL_SOCKET, libc::SO_REUSEPORT),
    (libc::IPPROTO_UDP, inet::UDP_SEGMENT),
    (libc::IPPROTO_IP, libc::IP_TOS),
    (libc::IPPROTO_IP, libc::IP_TTL),
    (libc::IPPROTO_IPV6, libc::IPV6_TCLASS),
    (libc::IPPROTO_IPV6, libc::IPV6_UNICAST_HOPS),
];

#[derive(Default)]
pub(in crate::linux::supervisor) struct Datagrams {
    /// By their inodes.
    kept: HashMap<u64, Kept>,
    made_since_review: usize,
    reserved: HashMap<SocketAddr, Reservation>,
    pub(super) relatives: Relatives,
}

struct Kept {
    socket: OwnedFd,
    seen: Whereabouts,
    /// Its peer, unless that is the resolver.
    peer: Option<SocketAddr>,
    asks_resolver: bool,
    /// One search can miss a socket that is passing from one process to another.
    was_missed: bool,
}

impl Datagrams {
    pub(in crate::linux::supervisor) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(in crate::linux::supervisor) fn keep(
        &mut self,
        socket: OwnedFd,
        seen: Whereabouts,
        procfs: &Procfs,
    ) -> Result<()> {
        self.made_since_review += 1;
        if self.made_since_review > SLACK {
            self.review(procfs);
            // A program may raise its own limit, and have more sockets than the keeper could.
            firn_process::allow_descriptors(2 * (self.kept.len() + 8 * SLACK) as u64);
        }
        let kept = Kept {
            socket,
            seen,
            peer: None,
            asks_resolver: false,
            was_missed: false,
        };
        self.kept.insert(inet::inode(&kept.socket)?, kept);
        Ok(())
    }

    /// The copy of a socket, and whether it has asked the resolver.
    pub(in crate::linux::supervisor) fn find(
        &mut self,
        inode: u64,
        seen: Whereabouts,
    ) -> Option<(&OwnedFd, bool)> {
        let kept = self.kept.get_mut(&inode)?;
        kept.seen = seen;
        Some((&kept.socket, kept.asks_resolver))
    }

    pub(super) fn holder(&self, to: SocketAddr, procfs: &Procfs) -> Holder {
        let is_own = |inode| self.has(to.port(), inode);
        super::holder(Transport::Udp, to, procfs, is_own, |inode| {
            self.reserves_with(to.port(), inode)
        })
    }

    fn has(&self, port: u16, inode: u64) -> bool {
        self.kept.contains_key(&inode) || self.relatives.have(Kind::Datagrams, port, inode)
    }

    fn tell_relatives(&self, socket: &OwnedFd) -> impl Fn(&()) {
        |()| self.relatives.note(Kind::Datagrams, socket)
    }

    fn reserves_with(&self, port: u16, inode: u64) -> bool {
        self.reserved
            .values()
            .any(|it| inet::inode(it.socket()) == Ok(inode))
            || self.relatives.have(Kind::Reservation, port, inode)
    }

    pub(in crate::linux::supervisor) fn bind(
        &mut self,
        socket: &OwnedFd,
        at: SocketAddr,
        procfs: &Procfs,
    ) -> Result<()> {
        if at.port() == 0 {
            return bind_anywhere(socket, at).inspect(self.tell_relatives(socket));
        }
        self.vacate(at.port(), procfs);
        let is_own = |inode| self.has(at.port(), inode) || self.reserves_with(at.port(), inode);
        if super::is_strangers(Transport::Udp, socket, at, procfs, is_own)? {
            return Err(Errno::ADDRINUSE);
        }
        bind(socket, &inet::spelled_for(socket, at)).inspect(self.tell_relatives(socket))
    }

    pub(in crate::linux::supervisor) fn set_peer(
        &mut self,
        socket: &OwnedFd,
        route: Route,
    ) -> Result<()> {
        self.prepare(socket, route)?;
        let (to, peer) = match route {
            Route::Local(to) => (to, Some(to).filter(|to| to.port() != 0)),
            Route::Resolver(real) => (real, None),
            Route::Peer | Route::Lost => return Err(Errno::CONNREFUSED),
        };
        if peer.is_some() && !self.reserved.contains_key(&to) {
            self.reserved
                .insert(to, self.reserve(to).map_err(|_| Errno::CONNREFUSED)?);
        }
        connect(socket, &inet::spelled_for(socket, to))?;
        self.note_peer(socket, peer)
    }

    pub(in crate::linux::supervisor) fn disconnect(&mut self, socket: &OwnedFd) -> Result<()> {
        disconnect(socket)?;
        self.note_peer(socket, None)
    }

    /// Readies a socket to send that way. The kernel would bind it to a port that may be shared.
    pub(in crate::linux::supervisor) fn prepare(
        &mut self,
        socket: &OwnedFd,
        route: Route,
    ) -> Result<()> {
        if let (Route::Resolver(_), Some(kept)) = (route, self.kept.get_mut(&inet::inode(socket)?))
        {
            kept.asks_resolver = true;
        }
        match inet::local(socket)? {
            unbound if unbound.port() == 0 => {
                bind_anywhere(socket, unbound).inspect(self.tell_relatives(socket))
            }
            _ => Ok(()),
        }
    }

    fn note_peer(&mut self, socket: &OwnedFd, peer: Option<SocketAddr>) -> Result<()> {
        // Sends what `MSG_MORE` has held back, while the last peer's port is still held.
        inet::set_option(socket, libc::IPPROTO_UDP, UDP_CORK, 0)?;
        if let Some(kept) = self.kept.get_mut(&inet::inode(socket)?) {
            kept.peer = peer;
        }
        Ok(())
    }

    /// Lets go of the sockets that the run has closed, and cuts off those whose peer's port a
    /// socket of the host's has joined from the loopback device.
    pub(super) fn review(&mut self, procfs: &Procfs) {
        self.made_since_review = 0;
        self.let_go_of_closed(procfs, |_| true);
        let peers = self.peers();
        self.reserved.retain(|reserved, _| peers.contains(reserved));
        for peer in peers {
            if self.holder(peer, procfs) == Holder::Stranger {
                self.cut_off(peer);
            }
        }
    }

    /// The copy of a closed socket would still hold its port, and swallow what is sent there.
    pub(super) fn vacate(&mut self, port: u16, procfs: &Procfs) {
        let is_there = |kept: &Kept| inet::local(&kept.socket).is_ok_and(|it| it.port() == port);
        self.let_go_of_closed(procfs, is_there);
        self.let_go_of_closed(procfs, |kept| kept.was_missed && is_there(kept));
    }

    /// Looks for those that are due, and lets go of each that it misses for the second time.
    fn let_go_of_closed(&mut self, procfs: &Procfs, is_due: impl Fn(&Kept) -> bool) {
        let mut search = Search::default();
        self.kept.retain(|inode, kept| {
            if !is_due(kept) {
                return true;
            }
            let is_open = kept.seen.has(*inode, procfs)
                || search.finds(*inode, &mut kept.seen)
                || search.may_have_missed_some();
            let stays = is_open || !kept.was_missed;
            kept.was_missed = !is_open;
            if !stays {
                // It may be in a message to another process, and must not send unreviewed.
                inet::mute(&kept.socket);
            }
            stays
        });
    }

    fn peers(&self) -> HashSet<SocketAddr> {
        self.kept.values().filter_map(|kept| kept.peer).collect()
    }

    fn reserve(&self, at: SocketAddr) -> Result<Reservation> {
        let note = |it: &Reservation| self.relatives.note(Kind::Reservation, it.socket());
        Reservation::new(Transport::Udp, at).inspect(note)
    }

    /// `None` unless a socket of the run's has the address. No other takes it while this is locked,
    /// and while the result is kept: a relative's keeper could close its socket at any moment.
    pub(in crate::linux::supervisor) fn keep_for_sending(
        &self,
        to: SocketAddr,
        procfs: &Procfs,
    ) -> Option<impl Sized + use<>> {
        if self.holds(to) {
            return Some(None);
        }
        self.relatives
            .have_used(Kind::Datagrams, to.port())
            .then_some(())?;
        let reservation = (!self.reserved.contains_key(&to)).then(|| self.reserve(to));
        let reservation = reservation.transpose().ok()?;
        (self.holder(to, procfs) == Holder::Run).then_some(reservation)
    }

    fn holds(&self, to: SocketAddr) -> bool {
        let has_it = |kept: &Kept| {
            let is_for_its_family =
                || to.is_ipv6() || sockopt::ipv6_v6only(&kept.socket) != Ok(true);
            inet::local(&kept.socket)
                .is_ok_and(|at| at.port() == to.port() && takes(at.ip(), to.ip()))
                && is_for_its_family()
        };
        self.kept.values().any(has_it)
    }

    /// A socket with the same address, to send one datagram for a muted one. The kernel prefers
    /// the original for whatever arrives meanwhile, since that is on a device.
    pub(in crate::linux::supervisor) fn twin_of(&self, socket: &OwnedFd) -> Result<OwnedFd> {
        let at = inet::spelled_for(socket, inet::local(socket)?);
        let twin = inet::socket_for(Transport::Udp, at)?;
        for (level, name) in TWIN_OPTIONS {
            // One of another family cannot be read.
            if let Ok(value) = inet::option(socket, level, name) {
                inet::set_option(&twin, level, name, value)?;
            }
        }
        sockopt::set_socket_reuseaddr(&twin, true)?;
        let reserved = self
            .reserved
            .iter()
            .filter(|(it, _)| it.port() == at.port());
        let mut unwilling: Vec<_> = reserved
            .map(|(_, it)| it.socket())
            .chain([socket])
            .collect();
        unwilling.retain(|other| sockopt::socket_reuseaddr(other) == Ok(false));
        let share = |on| {
            unwilling
                .iter()
                .try_for_each(|it| sockopt::set_socket_reuseaddr(it, on))
        };
        let bound = share(true).and_then(|()| bind(&twin, &at));
        share(false).and(bound).map(|()| twin)
    }

    fn cut_off(&mut self, peer: SocketAddr) {
        for kept in self
            .kept
            .values_mut()
            .filter(|kept| kept.peer == Some(peer))
        {
            let _ = disconnect(&kept.socket);
            kept.peer = None;
        }
    }
}

/// The kernel forgets the socket's device with its peer.
fn disconnect(socket: &OwnedFd) -> Result<()> {
    inet::disconnect(socket).and_then(|()| inet::keep_to_loopback(socket))
}

/// Binds to a port that no other socket has, whatever this one is willing to share.
fn bind_anywhere(socket: &OwnedFd, mut at: SocketAddr) -> Result<()> {
    for _ in 0..ATTEMPTS {
        at.set_port(0);
        let probe = inet::socket_for(Transport::Udp, at)?;
        bind(&probe, &at)?;
        at.set_port(inet::local(&probe)?.port());
        drop(probe);
        match bind(socket, &inet::spelled_for(socket, at)) {
            Err(Errno::ADDRINUSE) => {}
            bound => return bound,
        }
    }
    Err(Errno::ADDRINUSE)
}
