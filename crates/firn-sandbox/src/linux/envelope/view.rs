//! Building an envelope's file tree, and keeping it true to the host.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;
use rustix::fs::AtFlags;
use rustix::io::Errno;

use super::stage::Stage;
use super::tree::Tree;
use super::{graft, mounts, own_files, ssh, system};
use crate::linux::accommodations::Accommodation;
use crate::linux::failure::{Context, Failure};
use crate::linux::live_plan::LivePlan;
use crate::linux::paths::{Identity, is_mount_root, pin_under};
use crate::linux::plan::{Layout, Mount, Plan, Source};

/// Each method takes the layout of the current plan.
pub(in crate::linux) struct View {
    tree: Tree,
    /// The terminal that the standard streams are on.
    console: Option<PathBuf>,
}

impl View {
    /// Makes the mounts that Landlock's rules are put on. No command may start before
    /// [`Self::complete`] has made the rest.
    pub(in crate::linux) fn frame(
        stage: Stage,
        layout: &Layout,
        console: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let tree = Tree::new(stage, layout.source_at("/"))
            .to("mount the envelope's root")
            .map_err(Failure::rules_out_envelope)?;
        let urgent = |path: &_, mount: &_| !layout.can_wait(path, mount);
        tree.mount_each(layout, console.as_deref(), urgent)
            .collect::<Result<(), _>>()?;
        Ok(Self { tree, console })
    }

    pub(in crate::linux) fn complete(&self, layout: &Layout, plan: &Plan) -> Result<(), Failure> {
        let (tree, projection) = (&self.tree, plan.projection());
        let left = |path: &_, mount: &_| layout.can_wait(path, mount);
        tree.mount_each(layout, self.console.as_deref(), left)
            .collect::<Result<(), _>>()?;
        system::shield_kernel_settings(&tree.root, &tree.host)
            .to("protect /proc")
            .map_err(Failure::rules_out_envelope)?;
        self.show_links(layout, plan)?;
        self.tree
            .stage
            .masks
            .apply(self.root(), layout, projection)?;
        super::account_files::complete(self.root(), tree.stage.memory.as_fd(), plan);
        if plan.accommodates(Accommodation::SshConfiguration) {
            ssh::adopt_configuration(self.root(), tree.stage.memory.as_fd());
        }
        own_files::show(tree, layout, plan)
    }

    fn show_links(&self, layout: &Layout, plan: &Plan) -> Result<(), Failure> {
        let links = plan.projection().links().iter();
        let links = links.map(|link| (link.path.as_path(), link.target.as_path()));
        let mut staged = links
            .chain(system::device_links())
            .filter(|(path, _)| layout.source_at(path).is_staged());
        staged.try_for_each(|(path, target)| {
            self.tree.stage_link(path, target).on("show the link", path)
        })
    }

    /// Shows what `layout` has and `before` lacked, to commands that are running.
    pub(in crate::linux) fn widen(
        &self,
        before: &Layout,
        layout: &Layout,
        plan: &Plan,
    ) -> Result<(), Failure> {
        let grafted = graft::widen(&self.tree, before, layout, plan.projection());
        grafted.and(self.show_links(layout, plan))
    }

    /// A mount of the scratch at `path` for another envelope, without this one's mounts in it.
    pub(in crate::linux) fn share(&self, path: &Path) -> Result<OwnedFd, Errno> {
        mounts::copy(pin_under(&self.tree.stage.skeleton, path)?, mounts::AS_IS)
    }

    pub(in crate::linux) fn root(&self) -> BorrowedFd<'_> {
        self.tree.root.as_fd()
    }

    pub(in crate::linux) fn host_root(&self) -> BorrowedFd<'_> {
        self.tree.host.as_fd()
    }

    /// Shows the allowances that have come to exist, and masks the exclusions that are bare. The
    /// plan is revised to match.
    pub(in crate::linux) fn reconcile(
        &self,
        layout: &Layout,
        plan: &Plan,
        live: &LivePlan,
    ) -> Result<(), Failure> {
        let (tree, projection) = (&self.tree, plan.projection());
        for (path, mount) in layout.mounts().skip(1) {
            if self.has_lost(layout, plan, path, mount) {
                if mount.source.is_writable() {
                    live.revise(|plan| plan.with_layout(|layout| layout.note_replaced(path)));
                }
                let _ = tree.take_off(layout, path);
            }
        }
        // One stays missing if a link has appeared there, or if it has gone again.
        tree.mount_each(layout, None, |path, _| tree.is_missing(path))
            .for_each(drop);
        let revised = live.revise(|plan| {
            plan.with_layout(|layout| layout.note_absent(|place| tree.is_missing(place)))
        });
        let layout = revised.layout().unwrap_or(layout);
        let mut holding = layout.holding_exclusions(projection);
        if let Some(place) = holding.find(|place| !layout.supervises(place)) {
            return Err(Failure::Escaped(place.into()));
        }
        tree.stage.masks.apply(self.root(), layout, projection)?;
        own_files::show(tree, layout, plan)
    }

    /// Whether the host has replaced an allowance, and its successor can be shown. That of a place
    /// to write needs a supervisor.
    fn has_lost(&self, layout: &Layout, plan: &Plan, path: &Path, mount: &Mount) -> bool {
        matches!(mount.source, Source::Host { writable } if !writable || layout.supervises_any())
            && !self.tree.is_missing(path)
            && !plan.projection().excludes(Access::Read, path)
            && self.tree.has_lost(path)
    }

    /// Takes a place's mount out of the view, and the place off the host.
    pub(in crate::linux) fn remove(
        &self,
        layout: &Layout,
        place: &Path,
        flags: AtFlags,
    ) -> Result<(), Errno> {
        self.tree.remove(layout, place, flags)
    }

    /// The next [`Self::reconcile`] shows what the host has there then.
    pub(in crate::linux) fn take_off(&self, layout: &Layout, place: &Path) -> Result<(), Errno> {
        self.tree.take_off(layout, place)
    }

    /// Whether a new envelope would show the same objects.
    pub(in crate::linux) fn is_current(&self, layout: &Layout, plan: &Plan) -> bool {
        let identity = |root: &OwnedFd, path| pin_under(root, path).and_then(Identity::of_fd);
        let unchanged =
            |(path, mount): (_, &Mount)| match (mount.source, self.tree.is_missing(path)) {
                (Source::Host { .. }, true) => identity(&self.tree.host, path) != Err(Errno::LOOP),
                (Source::Host { .. }, false) => {
                    // Removing a directory takes the mounts on it off, and bares whatever has its name next.
                    let shown = pin_under(&self.tree.root, path);
                    shown.is_ok_and(|shown| {
                        is_mount_root(&shown)
                            && (Identity::of_fd(&shown) == identity(&self.tree.host, path)
                                || own_files::is_own(&self.tree, plan, &shown))
                    })
                }
                _ => true,
            };
        layout.mounts().all(unchanged)
            && !self
                .tree
                .stage
                .masks
                .has_leftover(self.root(), plan.projection())
    }

    /// Shows the links through which `spelled` leads to the working directory.
    pub(in crate::linux) fn show_way(&self, layout: &Layout, spelled: &Path) {
        for link in spelled.ancestors().filter(|name| name.is_symlink()) {
            if let Some((parent, name)) = link.parent().zip(link.file_name())
                && let (Ok(parent), Ok(target)) = (parent.canonicalize(), link.canonicalize())
                && layout.source_at(&parent).is_staged()
            {
                let _ = self.tree.stage_link(&parent.join(name), &target);
            }
        }
    }

    /// Makes a working directory that the policy does not show appear empty.
    pub(in crate::linux) fn show_directory(
        &self,
        layout: &Layout,
        directory: &Path,
    ) -> Result<(), Failure> {
        if layout.source_at(directory).is_staged() {
            self.tree
                .stage_directory(directory)
                .on("show the working directory", directory)?;
        }
        Ok(())
    }
}
