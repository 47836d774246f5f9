//! The parts of an envelope that no policy changes. A keeper makes them while it waits for its
//! blueprint.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::floor::PROCESSES;
use rustix::fs::{Mode, mkdirat};
use rustix::io::Result as SysResult;
use rustix::mount::MountAttrFlags;

use super::masks::Masks;
use super::{mounts, system};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::pin_at;

/// Nothing in it is attached yet.
pub(in crate::linux) struct Stage {
    /// The one tmpfs, which holds the skeleton, the scratch and the blank objects that masks show.
    pub(super) memory: OwnedFd,
    /// The writable original of the skeleton.
    pub(super) skeleton: OwnedFd,
    /// Where the commands' `/` will be mounted.
    pub(super) root_point: OwnedFd,
    pub(super) processes: OwnedFd,
    pub(super) masks: Masks,
}

impl Stage {
    pub(in crate::linux) fn new() -> Result<Self, Failure> {
        const STEP: &str = "mount the envelope's root";
        let make = || {
            let no_devices = MountAttrFlags::MOUNT_ATTR_NODEV;
            let memory = mounts::fresh("tmpfs", &[("mode", "700")], no_devices).to(STEP)?;
            Ok(Self {
                skeleton: new_directory(&memory, "skeleton").to(STEP)?,
                root_point: new_directory(&memory, "root").to(STEP)?,
                processes: system::processes().on("mount", Path::new(PROCESSES))?,
                masks: Masks::new(&memory).to("make the objects that hide denied ones")?,
                memory,
            })
        };
        make().map_err(Failure::rules_out_envelope)
    }
}

fn new_directory(parent: impl AsFd, name: &str) -> SysResult<OwnedFd> {
    mkdirat(&parent, name, Mode::from_raw_mode(0o755))?;
    pin_at(parent, name.as_ref())
}
