//! What a keeper hands over for one inner sandbox.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::internal::enforcer::lossless;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::linux::channel::{Channel, Order};
use crate::linux::plan::{SharedScratch, TMP};
use crate::linux::sandbox::Sandbox;

pub(in crate::linux) struct Bequest {
    pub(in crate::linux) scratch: SharedScratch,
    /// Only the keeper knows where the host has moved what is denied.
    pub(in crate::linux) denied: Vec<PathBuf>,
    /// In the envelope, one for each directory of the scratch.
    pub(in crate::linux) mounts: Vec<OwnedFd>,
    /// The file by which the keepers take turns.
    pub(in crate::linux) family: Arc<OwnedFd>,
    /// A line to its holder, if it has one.
    pub(in crate::linux) holder: Option<OwnedFd>,
    /// On a closed network: in the envelope a new socket there, and otherwise the table of the
    /// run's sockets.
    pub(in crate::linux) loopback: Option<OwnedFd>,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    scratch: SharedScratch,
    #[serde(with = "lossless")]
    denied: Vec<PathBuf>,
    has_holder: bool,
}

impl Bequest {
    pub(in crate::linux) fn send(self, reply: &Channel) {
        let attached = self.mounts.iter().chain([&*self.family]);
        let attached = attached.chain(&self.holder).chain(&self.loopback);
        let listing = Listing {
            scratch: self.scratch,
            denied: self.denied,
            has_holder: self.holder.is_some(),
        };
        let _ = reply.send(&listing, &Vec::from_iter(attached.map(AsFd::as_fd)));
    }

    pub(super) fn of(sandbox: &Sandbox) -> io::Result<Self> {
        let (listing, attached) = sandbox.consult::<Listing>(&Order::Share)?;
        let mut attached = attached.into_iter();
        let mut next = || attached.next().ok_or(Errno::MFILE);
        let mounts = listing.scratch.mounts().iter().map(|_| next());
        Ok(Self {
            mounts: mounts.collect::<Result<_, _>>()?,
            family: Arc::new(next()?),
            holder: listing.has_holder.then(&mut next).transpose()?,
            loopback: next().ok(),
            scratch: listing.scratch,
            denied: listing.denied,
        })
    }

    pub(super) fn scratch_as_seen(self) -> Vec<PathBuf> {
        match self.scratch {
            SharedScratch::Mounts(directories) => directories,
            SharedScratch::Directories { tmpdir, tmp } => [tmpdir]
                .into_iter()
                .chain(tmp.map(|_| TMP.into()))
                .collect(),
        }
    }
}
