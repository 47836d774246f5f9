//! The abstract socket names that commands hold, where Landlock cannot tell them from the host's.
//!
//! A name is free for the host to take once its socket closes. An epoll set lists a socket until
//! then without keeping it open, so the set is the record.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::OnceLock;

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::io::Result;
use rustix::net::sockopt::socket_type;

use super::caller::Procfs;

#[derive(Default)]
pub(super) struct AbstractNames {
    sockets: OnceLock<OwnedFd>,
    hasher: RandomState,
}

impl AbstractNames {
    pub(super) fn record(&self, socket: &OwnedFd, name: &[u8]) -> Result<()> {
        let fresh = epoll::create(CreateFlags::CLOEXEC)?;
        let key = EventData::new_u64(self.key(socket, name)?);
        epoll::add(
            self.sockets.get_or_init(|| fresh),
            socket,
            key,
            EventFlags::empty(),
        )
    }

    /// Whether connecting `socket` to `name` would reach a socket that was recorded.
    pub(super) fn is_held(&self, socket: &OwnedFd, name: &[u8], procfs: &Procfs) -> Result<bool> {
        let Some(sockets) = self.sockets.get() else {
            return Ok(false);
        };
        let listed = procfs.read(&format!("self/fdinfo/{}", sockets.as_raw_fd()))?;
        Ok(listed.contains(&format!("data: {:16x} ", self.key(socket, name)?)))
    }

    /// Each type of socket has names of its own.
    fn key(&self, socket: &OwnedFd, name: &[u8]) -> Result<u64> {
        Ok(self.hasher.hash_one((socket_type(socket)?, name)))
    }
}
