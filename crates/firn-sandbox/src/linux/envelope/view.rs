//! Building an envelope's file tree, and keeping it true to the host.
//!
//! One tmpfs, the stage, is mounted over the keeper's `/`. It holds the skeleton, the scratch and
//! the blank objects that masks show. Commands are rooted in a read-only view of the skeleton, while
//! the keeper goes on seeing the host, so that it can bind and mask again later.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::Projection;
use rustix::fs::{FileType, Mode, mkdirat, mknodat, symlinkat};
use rustix::io::{Errno, Result as SysResult};
use rustix::mount::{MountAttrFlags, MountPropagationFlags, mount_change};

use super::layout::{CONSOLE, Layout, Mount, Source};
use super::masks::Masks;
use super::mounts::{self, AS_IS, READ_ONLY};
use super::{ssh, system};
use crate::linux::blueprint::Blueprint;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{
    Identity, is_mount_root, kind_of, pin, pin_allowance, pin_at, pin_nearest, pin_under,
};

pub(in crate::linux) struct View {
    tree: Tree,
    masks: Masks,
    pub(in crate::linux) layout: Arc<Layout>,
}

struct Tree {
    host: OwnedFd,
    stage: OwnedFd,
    /// The writable original of the skeleton.
    skeleton: OwnedFd,
    /// What commands see as `/`.
    root: OwnedFd,
}

impl View {
    /// The exclusions are still bare: [`Self::mask`] must come before the first command.
    pub(in crate::linux) fn build(
        blueprint: &Blueprint,
        projection: &Projection,
    ) -> Result<Self, Failure> {
        let mut layout = Layout::plan(projection, blueprint.console.is_some());
        let tree = Tree::new(layout.source_at("/"))
            .to("mount the envelope's root")
            .map_err(Failure::rules_out_envelope)?;
        for (path, mount) in layout.mounts().skip(1) {
            tree.mount(&layout, path, mount, blueprint.console.as_deref())?;
        }
        layout.assign_supervisor(blueprint, projection);
        let links = projection
            .links()
            .iter()
            .map(|link| (link.path.as_path(), link.target.as_path()));
        for (path, target) in links.chain(system::device_links()) {
            if layout.source_at(path).is_staged() {
                tree.stage_link(path, target).on("show the link", path)?;
            }
        }
        let masks = Masks::new(&tree.stage).to("make the objects that hide denied ones")?;
        ssh::adopt_configuration(tree.root.as_fd(), tree.stage.as_fd());
        Ok(Self {
            tree,
            masks,
            layout: Arc::new(layout),
        })
    }

    pub(in crate::linux) fn root(&self) -> BorrowedFd<'_> {
        self.tree.root.as_fd()
    }

    pub(in crate::linux) fn mask(&self, projection: &Projection) -> Result<(), Failure> {
        self.masks.apply(self.root(), &self.layout, projection)
    }

    /// Shows the allowances that have come to exist, and masks the exclusions that are bare.
    pub(in crate::linux) fn reconcile(&self, projection: &Projection) -> Result<(), Failure> {
        for (path, mount) in self.layout.mounts().filter(|(_, mount)| mount.is_absent()) {
            // It stays absent if a link has appeared there, or if it has gone again.
            let _ = self.tree.mount(&self.layout, path, mount, None);
        }
        let mut holding = self.layout.holding_exclusions(projection);
        if let Some(place) = holding.find(|place| !self.layout.supervises(place)) {
            return Err(Failure::Escaped(place.into()));
        }
        self.mask(projection)
    }

    /// Whether a new envelope would show the same objects.
    pub(in crate::linux) fn is_current(&self) -> bool {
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
        self.layout.mounts().all(unchanged)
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

impl Tree {
    fn new(root: Source) -> SysResult<Self> {
        // A mount that the host made later would arrive without the view's restrictions.
        mount_change(
            c"/",
            MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
        )?;
        let host = pin(Path::new("/"))?;
        // Copied before the stage is there to be copied with it.
        let whole_host = match root {
            Source::Host { writable } => Some(mounts::copy(&host, protection(writable))?),
            _ => None,
        };
        let stage = mounts::fresh(
            "tmpfs",
            &[("mode", "700")],
            MountAttrFlags::MOUNT_ATTR_NODEV,
        )?;
        mounts::attach(&stage, &host)?;
        let skeleton = new_directory(&stage, "skeleton".as_ref())?;
        let root = whole_host.map_or_else(|| mounts::copy(&skeleton, READ_ONLY), Ok)?;
        mounts::attach(&root, new_directory(&stage, "root".as_ref())?)?;
        Ok(Self {
            host,
            stage,
            skeleton,
            root,
        })
    }

    fn mount(
        &self,
        layout: &Layout,
        path: &Path,
        mount: &Mount,
        console: Option<&Path>,
    ) -> Result<(), Failure> {
        let attach = |tree: SysResult<OwnedFd>| {
            tree.and_then(|tree| self.attach(layout, tree, path))
                .on("mount", path)
        };
        let staged = |attributes| {
            self.stage_directory(path)
                .and_then(|directory| mounts::copy(directory, attributes))
        };
        match mount.source {
            Source::Host { writable } => {
                let object = pin_allowance(&self.host, path)?;
                let absent = object.is_none();
                match object {
                    Some(object) => attach(mounts::copy(object, protection(writable)))?,
                    None if writable => self
                        .stage_existing_parents(layout, path)
                        .on("show the parents of", path)?,
                    None => {}
                }
                mount.set_absent(absent);
                Ok(())
            }
            Source::Device => match pin(console
                .filter(|_| path == Path::new(CONSOLE))
                .unwrap_or(path))
            {
                Ok(device) => attach(mounts::copy(device, READ_ONLY)),
                Err(_) => Ok(()),
            },
            Source::Skeleton => attach(staged(READ_ONLY)),
            Source::Scratch => {
                attach(staged(AS_IS))?;
                let sticky = Mode::from_raw_mode(0o1777);
                rustix::fs::chmodat(
                    &self.skeleton,
                    crate::linux::paths::relative(path),
                    sticky,
                    rustix::fs::AtFlags::empty(),
                )
                .on("mount", path)
            }
            Source::Terminals => attach(system::terminals()).map_err(Failure::rules_out_envelope),
            Source::Processes => attach(system::processes())
                .and_then(|()| {
                    system::shield_kernel_settings(&self.root, &self.host).on("protect", path)
                })
                .map_err(Failure::rules_out_envelope),
        }
    }

    fn attach(&self, layout: &Layout, tree: OwnedFd, path: &Path) -> SysResult<()> {
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name())
            && layout.source_at(parent).is_staged()
        {
            let parent = self.stage_directory(parent)?;
            unless_present(match kind_of(&tree)? {
                FileType::Directory => mkdirat(parent, name, DIRECTORY_MODE),
                _ => mknodat(parent, name, FileType::RegularFile, Mode::empty(), 0),
            })?;
        }
        mounts::attach(tree, pin_under(&self.root, path)?)
    }

    /// So that an absent place to write can be made with one `mkdir`, as on the host.
    fn stage_existing_parents(&self, layout: &Layout, path: &Path) -> SysResult<()> {
        match pin_nearest(&self.host, path) {
            Some((parent, object))
                if layout.source_at(parent).is_staged()
                    && kind_of(&object)? == FileType::Directory =>
            {
                self.stage_directory(parent).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn stage_directory(&self, path: &Path) -> SysResult<OwnedFd> {
        match (
            pin_under(&self.skeleton, path),
            path.parent(),
            path.file_name(),
        ) {
            (Err(Errno::NOENT), Some(parent), Some(name)) => {
                new_directory(self.stage_directory(parent)?, name.as_ref())
            }
            (found, ..) => found,
        }
    }

    fn stage_link(&self, path: &Path, target: &Path) -> SysResult<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        unless_present(symlinkat(target, self.stage_directory(parent)?, name))
    }
}

const DIRECTORY_MODE: Mode = Mode::from_raw_mode(0o755);

fn new_directory(parent: impl AsFd, name: &Path) -> SysResult<OwnedFd> {
    unless_present(mkdirat(&parent, name, DIRECTORY_MODE))?;
    pin_at(parent, name)
}

fn unless_present(made: SysResult<()>) -> SysResult<()> {
    made.or_else(|errno| {
        if errno == Errno::EXIST {
            Ok(())
        } else {
            Err(errno)
        }
    })
}

fn protection(writable: bool) -> MountAttrFlags {
    if writable { AS_IS } else { READ_ONLY }
}
