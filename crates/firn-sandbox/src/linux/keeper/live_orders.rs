//! The orders that the keeper answers while its commands run: to share, and to widen.

use std::os::fd::OwnedFd;

use firn_grant::internal::enforcer::{Network, Projection};
use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use super::state::KeptSandbox;
use crate::linux::channel::Channel;
use crate::linux::failure::Failure;
use crate::linux::nesting::Bequest;
use crate::linux::paths::own_directory;
use crate::linux::plan::Cover;
use crate::linux::survey;

impl KeptSandbox<'_> {
    /// Hands over what an inner sandbox shares with this one. The caller takes silence for failure.
    pub(super) fn share(&self, reply: &Channel) -> rustix::io::Result<()> {
        let plan = self.plan.current();
        let scratch = plan.scratch_to_share();
        // The double for `/tmp` is made at its first use, and the inner sandbox needs a rule on it.
        for directory in scratch.directories() {
            own_directory(directory, Mode::from_raw_mode(0o1777))?;
        }
        let view = self.view(&plan).into_iter();
        let mounts = view.flat_map(|(view, _)| scratch.mounts().iter().map(|it| view.share(it)));
        let mounts = mounts.collect::<Result<_, _>>()?;
        let has_own_network = plan.has_namespaces() && plan.projection().network() != Network::Open;
        let loopback = match has_own_network {
            true => Some(socket_with(
                AddressFamily::INET,
                SocketType::STREAM,
                SocketFlags::CLOEXEC,
                None,
            )?),
            false => self.relatives.table(),
        };
        let line = self.held.as_ref().map(|_| Channel::pair()).transpose();
        let (near, far) = line.map_err(|_| Errno::MFILE)?.unzip();
        let bequest = Bequest {
            scratch,
            denied: self.plan.denied_places(),
            mounts,
            family: self.family.share()?,
            holder: far.map(OwnedFd::from),
            loopback,
        };
        bequest.send(reply);
        // Last, as the inner launch need not wait for a thread.
        let mut advisers = self.held.iter().zip(near);
        advisers.try_for_each(|(held, line)| held.advise(line))
    }

    /// The supervisor learns of a place before the view shows it, and so never misjudges one. If
    /// this fails, commands have less than was approved, and no more.
    pub(super) fn widen(&self, wider: &Projection, covers: &[Cover]) -> Result<(), Failure> {
        let before = self.plan.current();
        let plan = self.plan.revise(|plan| {
            let projection = plan.projection().widened_to(wider);
            let disk = survey::disk(&projection, &self.blueprint.directory, false);
            plan.widened(projection, &disk, covers)
        });
        self.plan.refresh();
        match (self.view(&plan), before.layout()) {
            (Some((view, layout)), Some(before)) => {
                view.widen(before, layout, &self.plan.current())
            }
            _ => Ok(()),
        }
    }
}
