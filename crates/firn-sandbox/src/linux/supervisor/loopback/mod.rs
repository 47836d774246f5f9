//! The run's own part of the host's loopback, where there is no network namespace.
//!
//! The run may reach a port only while every socket on it is the run's own. The kernel is asked
//! each time, since a socket can close, stop listening, or be joined by one of the host's. While
//! a handshake is under way, or a UDP socket has a peer, that port is reserved, and a thread keeps
//! it under review.

mod datagrams;
mod relatives;
mod reservation;
mod streams;
mod table;

use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::io::Result;
use rustix::net::sockopt;

pub(super) use datagrams::Datagrams;
pub(in crate::linux) use relatives::Relatives;
pub(super) use streams::Streams;

use super::caller::Procfs;
use crate::linux::decide::{Holder, Transport};
use crate::linux::fork;

/// Reviews grow rarer while the run does nothing new.
const SOONEST: Duration = Duration::from_millis(10);
const LATEST: Duration = Duration::from_millis(500);

pub(super) struct Loopback(Arc<Mutex<Sockets>>);

#[derive(Default)]
pub(super) struct Sockets {
    pub(super) streams: Streams,
    pub(super) datagrams: Datagrams,
    /// When something last came under review, for as long as there is a reviewer.
    last_use: Option<Instant>,
}

impl Loopback {
    pub(super) fn among(relatives: &Relatives) -> Self {
        let mut sockets = Sockets::default();
        sockets.streams.relatives = relatives.clone();
        sockets.datagrams.relatives = relatives.clone();
        Self(Arc::new(Mutex::new(sockets)))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Sockets> {
        lock(&self.0)
    }

    /// For a change that must be reviewed from now on.
    pub(super) fn under_review(&self) -> Result<MutexGuard<'_, Sockets>> {
        let mut sockets = self.lock();
        if sockets.last_use.is_none() {
            let (shared, procfs) = (Arc::clone(&self.0), Procfs::open()?);
            fork::vital_thread(move || review(&shared, &procfs))?;
        }
        sockets.last_use = Some(Instant::now());
        Ok(sockets)
    }
}

impl Sockets {
    pub(super) fn holder(
        &mut self,
        transport: Transport,
        to: SocketAddr,
        procfs: &Procfs,
    ) -> Holder {
        match transport {
            Transport::Tcp => self.streams.holder(to, procfs),
            Transport::Udp => {
                self.datagrams.vacate(to.port(), procfs);
                self.datagrams.holder(to, procfs)
            }
        }
    }
}

fn lock(sockets: &Mutex<Sockets>) -> MutexGuard<'_, Sockets> {
    sockets.lock().unwrap_or_else(PoisonError::into_inner)
}

fn review(shared: &Mutex<Sockets>, procfs: &Procfs) {
    let mut pause = SOONEST;
    loop {
        std::thread::sleep(pause);
        let mut sockets = lock(shared);
        sockets.streams.review(procfs);
        sockets.datagrams.review(procfs);
        let quiet = sockets.last_use.map_or(LATEST, |last| last.elapsed());
        if quiet >= LATEST && sockets.streams.is_settled() && sockets.datagrams.is_empty() {
            sockets.last_use = None;
            return;
        }
        pause = match sockets.streams.is_settled() {
            true => (quiet / 8).clamp(SOONEST, LATEST),
            false => SOONEST,
        };
    }
}

/// A table that cannot be read may hold anybody's socket.
fn holder(
    transport: Transport,
    to: SocketAddr,
    procfs: &Procfs,
    is_own: impl Fn(u64) -> bool,
    is_reservation: impl Fn(u64) -> bool,
) -> Holder {
    let Ok(mut entries) = table::on_port(transport, to.port(), procfs) else {
        return Holder::Stranger;
    };
    entries.retain(|entry| table::takes(entry.ip, to.ip()) && !is_reservation(entry.inode));
    match entries.iter().all(|entry| is_own(entry.inode)) {
        true if entries.is_empty() => Holder::Nobody,
        true => Holder::Run,
        false => Holder::Stranger,
    }
}

/// With `SO_REUSEADDR` or `SO_REUSEPORT` the kernel would let the run join a server of the host's,
/// and take its clients.
fn is_strangers(
    transport: Transport,
    socket: &OwnedFd,
    at: SocketAddr,
    procfs: &Procfs,
    is_own: impl Fn(u64) -> bool,
) -> Result<bool> {
    let takes_ipv4 = sockopt::ipv6_v6only(socket) != Ok(true);
    let overlaps = |ip: IpAddr| {
        (table::takes(ip, at.ip()) || table::takes(at.ip(), ip)) && (takes_ipv4 || ip.is_ipv6())
    };
    let entries = table::on_port(transport, at.port(), procfs)?;
    Ok(entries
        .iter()
        .any(|entry| overlaps(entry.ip) && !is_own(entry.inode)))
}
