//! The envelope: namespaces, and a file tree that holds only what the policy shows.

mod account_files;
mod graft;
mod masks;
mod mounts;
mod own_files;
mod own_network;
pub(super) mod process_ids;
mod ssh;
mod stage;
mod system;
mod tree;
mod view;

use std::ffi::c_int;

use rustix::fs::{Mode, OFlags};
use rustix::process::{getegid, geteuid};

pub(super) use own_network::{OwnNetwork, add_loopback_address};
pub(super) use stage::Stage;
pub(super) use system::queues;
pub(super) use view::View;

use super::failure::{Context, Failure};

pub(super) const NAMESPACES: c_int = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS;

/// The caller's ids, read before a new namespace hides them.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    user: u32,
    group: u32,
}

impl Owner {
    pub(super) fn current() -> Self {
        Self {
            user: geteuid().as_raw(),
            group: getegid().as_raw(),
        }
    }

    /// Gives the calling process the same ids inside its user namespace as it has outside.
    pub(super) fn keep_ids(self) -> Result<(), Failure> {
        let write = |file: &str, text: &str| {
            let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
            rustix::io::write(file, text.as_bytes())
        };
        write("/proc/self/setgroups", "deny")
            .and_then(|_| write("/proc/self/uid_map", &format!("{0} {0} 1", self.user)))
            .and_then(|_| write("/proc/self/gid_map", &format!("{0} {0} 1", self.group)))
            .map(drop)
            .to("map ids in a user namespace")
            .map_err(Failure::rules_out_envelope)
    }
}
