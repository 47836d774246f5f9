//! The sockets of the sandboxes that share one loopback, as an outer and an inner one do.
//!
//! Each keeper knows its own. It notes them in a sparse file that only those keepers have, which
//! has room for the latest few on each port.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{Result, pread, pwrite};

use crate::linux::supervisor::inet;

const FOR_EACH_PORT: usize = 16;
type Inodes = [[u8; 8]; FOR_EACH_PORT];

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Listener,
    Datagrams,
    /// Of a UDP port. They come and go, and must not crowd the others out.
    Reservation,
}

#[derive(Clone, Default)]
pub(in crate::linux) struct Relatives(Option<Arc<OwnedFd>>);

impl Relatives {
    /// A new table, unless the sandbox has `inherited` one.
    pub(in crate::linux) fn new(inherited: Option<OwnedFd>) -> Result<Self> {
        let table = inherited.map_or_else(|| memfd_create(c"sockets", MemfdFlags::CLOEXEC), Ok)?;
        Ok(Self(Some(Arc::new(table))))
    }

    pub(in crate::linux) fn table(&self) -> Option<OwnedFd> {
        self.0.as_ref()?.try_clone().ok()
    }

    /// For a socket that has just got its port. One that is missed counts as a stranger's.
    pub(super) fn note(&self, kind: Kind, socket: &OwnedFd) {
        let (Some(table), Ok(at), Ok(inode)) = (&self.0, inet::local(socket), inet::inode(socket))
        else {
            return;
        };
        let mut inodes = self.on(kind, at.port());
        if !inodes.contains(&inode.to_ne_bytes()) {
            inodes.rotate_right(1);
            inodes[0] = inode.to_ne_bytes();
            let _ = pwrite(table, inodes.as_flattened(), offset(kind, at.port()));
        }
    }

    pub(super) fn have(&self, kind: Kind, port: u16, inode: u64) -> bool {
        inode != 0 && self.on(kind, port).contains(&inode.to_ne_bytes())
    }

    pub(super) fn have_used(&self, kind: Kind, port: u16) -> bool {
        self.on(kind, port) != Inodes::default()
    }

    fn on(&self, kind: Kind, port: u16) -> Inodes {
        let mut inodes = Inodes::default();
        if let Some(table) = &self.0 {
            let _ = pread(table, inodes.as_flattened_mut(), offset(kind, port));
        }
        inodes
    }
}

fn offset(kind: Kind, port: u16) -> u64 {
    (3 * u64::from(port) + kind as u64) * size_of::<Inodes>() as u64
}
