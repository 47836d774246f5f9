//! Building an envelope's file tree, and keeping it true to the host.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::enforcer::{Access, Projection};
use rustix::fs::AtFlags;
use rustix::io::Errno;

use super::layout::{Layout, Mount, Source};
use super::masks::Masks;
use super::tree::Tree;
use super::{ssh, system};
use crate::linux::blueprint::Blueprint;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{Identity, is_mount_root, pin_under};

pub(in crate::linux) struct View {
    tree: Tree,
    masks: Masks,
    pub(in crate::linux) layout: Arc<Layout>,
}

impl View {
    /// Makes the mounts that decide how commands are confined. No command may start before
    /// [`Self::complete`] has made the rest.
    pub(in crate::linux) fn frame(
        blueprint: &Blueprint,
        projection: &Projection,
    ) -> Result<Self, Failure> {
        let layout = Layout::plan(projection, blueprint.console.is_some());
        let tree = Tree::new(layout.source_at("/"))
            .to("mount the envelope's root")
            .map_err(Failure::rules_out_envelope)?;
        let urgent = |path: &_, mount: &_| !layout.can_wait(path, mount);
        tree.mount_each(&layout, blueprint.console.as_deref(), urgent)
            .collect::<Result<(), _>>()?;
        layout.assign_supervisor(blueprint, projection);
        Ok(Self {
            masks: Masks::new(&tree.stage).to("make the objects that hide denied ones")?,
            tree,
            layout: Arc::new(layout),
        })
    }

    pub(in crate::linux) fn complete(
        &self,
        blueprint: &Blueprint,
        projection: &Projection,
    ) -> Result<(), Failure> {
        let Self { tree, layout, .. } = self;
        let left = |path: &_, mount: &_| layout.can_wait(path, mount);
        tree.mount_each(layout, blueprint.console.as_deref(), left)
            .collect::<Result<(), _>>()?;
        system::shield_kernel_settings(&tree.root, &tree.host)
            .to("protect /proc")
            .map_err(Failure::rules_out_envelope)?;
        let links = projection
            .links()
            .iter()
            .map(|link| (link.path.as_path(), link.target.as_path()));
        for (path, target) in links.chain(system::device_links()) {
            if layout.source_at(path).is_staged() {
                tree.stage_link(path, target).on("show the link", path)?;
            }
        }
        self.masks.apply(self.root(), layout, projection)?;
        ssh::adopt_configuration(self.root(), tree.stage.as_fd());
        Ok(())
    }

    pub(in crate::linux) fn root(&self) -> BorrowedFd<'_> {
        self.tree.root.as_fd()
    }

    /// Shows the allowances that have come to exist, and masks the exclusions that are bare.
    pub(in crate::linux) fn reconcile(&self, projection: &Projection) -> Result<(), Failure> {
        self.drop_lost_mounts(projection);
        // One stays absent if a link has appeared there, or if it has gone again.
        self.tree
            .mount_each(&self.layout, None, |_, mount| mount.is_absent())
            .for_each(drop);
        let mut holding = self.layout.holding_exclusions(projection);
        if let Some(place) = holding.find(|place| !self.layout.supervises(place)) {
            return Err(Failure::Escaped(place.into()));
        }
        self.masks.apply(self.root(), &self.layout, projection)
    }

    /// Landlock's rule for a place to write went with the object, so its successor needs a supervisor.
    fn drop_lost_mounts(&self, projection: &Projection) {
        let can_supervise = self.layout.supervises_any();
        for (path, mount) in self.layout.mounts().skip(1) {
            if let Source::Host { writable } = mount.source
                && (can_supervise || !writable)
                && !mount.is_absent()
                && !projection.excludes(Access::Read, path)
                && self.tree.has_lost(path)
            {
                if writable {
                    mount.supervise();
                }
                let _ = self.tree.take_off(&self.layout, path);
            }
        }
    }

    /// Takes a place's mount out of the view, and the place off the host.
    pub(in crate::linux) fn remove(&self, place: &Path, flags: AtFlags) -> Result<(), Errno> {
        self.tree.remove(&self.layout, place, flags)
    }

    /// Whether a new envelope would show the same objects.
    pub(in crate::linux) fn is_current(&self, projection: &Projection) -> bool {
        let identity = |root: &OwnedFd, path| pin_under(root, path).and_then(Identity::of_fd);
        let unchanged = |(path, mount): (_, &Mount)| match (mount.source, mount.is_absent()) {
            (Source::Host { .. }, true) => identity(&self.tree.host, path) != Err(Errno::LOOP),
            (Source::Host { .. }, false) => {
                // Removing a directory takes the mounts on it off, and bares whatever has its name next.
                let shown = pin_under(&self.tree.root, path);
                shown.is_ok_and(|shown| {
                    is_mount_root(&shown)
                        && Identity::of_fd(&shown) == identity(&self.tree.host, path)
                })
            }
            _ => true,
        };
        self.layout.mounts().all(unchanged) && !self.masks.has_leftover(self.root(), projection)
    }

    /// Shows the links through which `spelled` leads to the working directory.
    pub(in crate::linux) fn show_way(&self, spelled: &Path) {
        for link in spelled.ancestors().filter(|name| name.is_symlink()) {
            if let Some((parent, name)) = link.parent().zip(link.file_name())
                && let (Ok(parent), Ok(target)) = (parent.canonicalize(), link.canonicalize())
                && self.layout.source_at(&parent).is_staged()
            {
                let _ = self.tree.stage_link(&parent.join(name), &target);
            }
        }
    }

    /// Makes a working directory that the policy does not show appear empty.
    pub(in crate::linux) fn furnish(&self, directory: &Path) -> Result<(), Failure> {
        if self.layout.source_at(directory).is_staged() {
            self.tree
                .stage_directory(directory)
                .on("show the working directory", directory)?;
        }
        Ok(())
    }
}
