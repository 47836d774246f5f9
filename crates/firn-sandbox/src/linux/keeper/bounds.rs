//! What the kernel holds of a command's limits.

use std::os::fd::OwnedFd;

use rustix::process::Resource;

use crate::hardening;
use crate::linux::blueprint::Blueprint;

/// For each thread of a command, the keeper may have a runner and a supervisor's worker.
const THREADS_FOR_EACH: u64 = 3;
/// More than the keeper has besides.
const SPARE_THREADS: u64 = 64;

pub(super) struct Bounds {
    /// The entrance to its control group.
    control_group: Option<OwnedFd>,
    /// Stops a fork bomb that would starve whatever measures it. The kernel exempts root.
    most_threads: Option<u64>,
}

impl Bounds {
    pub(super) fn new(blueprint: &Blueprint, control_group: Option<OwnedFd>) -> Self {
        // Otherwise the kernel would count all of the user's processes. Linux 5.13, which has the
        // first Landlock, does that in a user namespace too.
        let is_counted_apart = blueprint.has_namespaces() && blueprint.abi.reparents();
        let processes = blueprint.most_processes();
        Self {
            control_group,
            most_threads: processes
                .filter(|_| is_counted_apart)
                .map(|most| u64::from(most) * THREADS_FOR_EACH + SPARE_THREADS),
        }
    }

    /// Binds the calling process. Safe between `fork` and `exec`. Where the kernel refuses,
    /// measuring still holds the limits.
    pub(super) fn enter(&self) {
        if let Some(entrance) = &self.control_group {
            let _ = rustix::io::write(entrance, b"0");
        }
        if let Some(most) = self.most_threads {
            let _ = hardening::lower(Resource::Nproc, most);
        }
    }
}
