//! The first message to a keeper, which starts out knowing nothing of its caller.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::PathBuf;

use firn_grant::internal::enforcer::lossless;
use serde::{Deserialize, Serialize};

use crate::linux::blueprint::Blueprint;
use crate::linux::channel::Channel;
use crate::linux::failure::{Context, Failure};

#[derive(Serialize, Deserialize)]
pub(in crate::linux) struct Setup {
    pub(super) blueprint: Blueprint,
    /// The caller's `TMPDIR`.
    #[serde(with = "lossless")]
    pub(super) temp_dir: PathBuf,
}

impl Setup {
    /// `socket_requests` is where the caller will ask for sockets on a Managed network's loopback.
    pub(in crate::linux) fn send(
        blueprint: &Blueprint,
        socket_requests: Option<BorrowedFd<'_>>,
        control: &Channel,
    ) -> io::Result<()> {
        let setup = Self {
            blueprint: blueprint.clone(),
            temp_dir: std::env::temp_dir(),
        };
        control.send(&setup, socket_requests.as_slice())
    }

    pub(super) fn receive(control: &Channel) -> Result<(Self, Option<OwnedFd>), Failure> {
        let (setup, mut attached) = control.receive().to("receive the sandbox's blueprint")?;
        Ok((setup, attached.pop()))
    }
}
