//! The parts of an envelope that no policy changes. A keeper makes them while it waits for its
//! blueprint.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::floor::PROCESSES;
use rustix::mount::MountAttrFlags;

use super::masks::Masks;
use super::tree::new_directory;
use super::{mounts, system};
use crate::linux::failure::{Context, Failure};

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
    /// An outer envelope's scratch mounts, by their places.
    pub(in crate::linux) inherited: Vec<(PathBuf, OwnedFd)>,
}

impl Stage {
    pub(in crate::linux) fn new() -> Result<Self, Failure> {
        const STEP: &str = "mount the envelope's root";
        let make = || {
            let no_devices = MountAttrFlags::MOUNT_ATTR_NODEV;
            let memory = mounts::fresh("tmpfs", &[("mode", "700")], no_devices).to(STEP)?;
            Ok(Self {
                skeleton: new_directory(&memory, "skeleton".as_ref()).to(STEP)?,
                root_point: new_directory(&memory, "root".as_ref()).to(STEP)?,
                processes: system::processes().on("mount", Path::new(PROCESSES))?,
                masks: Masks::new(&memory).to("make the objects that hide denied ones")?,
                memory,
                inherited: Vec::new(),
            })
        };
        make().map_err(Failure::rules_out_envelope)
    }
}
