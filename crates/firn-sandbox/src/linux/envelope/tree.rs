//! The mounts that a view is made of.
//!
//! The stage is mounted over the keeper's `/`. Commands are rooted in a read-only view of the
//! skeleton, while the keeper goes on seeing the host, so that it can bind and mask again later.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::floor::CONSOLE;
use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, chmodat, fstat, mkdirat, mknodat, openat, symlinkat,
    unlinkat,
};
use rustix::io::{Errno, Result as SysResult, fcntl_dupfd_cloexec};
use rustix::mount::{MountAttrFlags, MountPropagationFlags, mount_change};
use rustix::process::geteuid;

use super::mounts::{self, AS_IS, READ_ONLY};
use super::stage::Stage;
use super::system;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{
    Identity, is_mount_root, kind_of, pin, pin_allowance, pin_at, pin_if_there, pin_nearest,
    pin_under, relative,
};
use crate::linux::plan::{Layout, Mount, Source};

pub(super) struct Tree {
    pub(super) host: OwnedFd,
    pub(super) stage: Stage,
    /// What commands see as `/`.
    pub(super) root: OwnedFd,
    /// The allowances that are not mounted, as the host lacks them.
    missing: RefCell<BTreeSet<OsString>>,
}

/// A directory that the keeper makes mount points in. In path order, most mounts share the last one's.
pub(super) struct Parent {
    path: PathBuf,
    staged: OwnedFd,
    shown: OwnedFd,
}

impl Tree {
    pub(super) fn new(stage: Stage, root: Source) -> SysResult<Self> {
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
        mounts::attach(&stage.memory, &host)?;
        let root = whole_host.map_or_else(|| mounts::copy(&stage.skeleton, READ_ONLY), Ok)?;
        mounts::attach(&root, &stage.root_point)?;
        Ok(Self {
            host,
            stage,
            root,
            missing: RefCell::default(),
        })
    }

    pub(super) fn is_missing(&self, path: &Path) -> bool {
        self.missing.borrow().contains(path.as_os_str())
    }

    /// Makes those of the layout's mounts that are `wanted`, one for each step of the iterator.
    pub(super) fn mount_each(
        &self,
        layout: &Layout,
        console: Option<&Path>,
        wanted: impl Fn(&Path, &Mount) -> bool,
    ) -> impl Iterator<Item = Result<(), Failure>> {
        let mut last_parent = None;
        let mounts = layout.mounts().skip(1);
        mounts
            .filter(move |(path, mount)| wanted(path, mount))
            .map(move |(path, mount)| self.mount(layout, path, mount, console, &mut last_parent))
    }

    fn mount(
        &self,
        layout: &Layout,
        path: &Path,
        mount: &Mount,
        console: Option<&Path>,
        last_parent: &mut Option<Parent>,
    ) -> Result<(), Failure> {
        let mut attach = |tree: SysResult<OwnedFd>| {
            tree.and_then(|tree| self.attach(layout, tree, path, last_parent))
                .on("mount", path)
        };
        match mount.source {
            Source::Host { .. } | Source::Skeleton | Source::Scratch => self
                .copy_for(layout, path, mount)?
                .map_or(Ok(()), |tree| attach(Ok(tree))),
            Source::Device => {
                let device = console.filter(|_| path == Path::new(CONSOLE));
                let device = pin_if_there(&self.host, device.unwrap_or(path))?;
                let Some(device) = device else { return Ok(()) };
                // Only its owner could change more of it than `touch` does.
                let is_others = fstat(&device).is_ok_and(|stat| stat.st_uid != geteuid().as_raw());
                attach(mounts::copy(device, protection(is_others)))
            }
            Source::Terminals => attach(system::terminals()).map_err(Failure::rules_out_envelope),
            Source::Processes => attach(fcntl_dupfd_cloexec(&self.stage.processes, 0))
                .map_err(Failure::rules_out_envelope),
        }
    }

    /// What shows a place of the host's or of the stage, if there is anything to show.
    pub(super) fn copy_for(
        &self,
        layout: &Layout,
        path: &Path,
        mount: &Mount,
    ) -> Result<Option<OwnedFd>, Failure> {
        let object = match mount.source {
            Source::Host { writable } => self.on_host(layout, path, writable)?,
            Source::Skeleton if layout.is_cover(path) => pin_if_there(&self.stage.skeleton, path)?,
            Source::Scratch if !layout.is_beside_files(path) => {
                Some(self.scratch(layout, path).on("mount", path)?)
            }
            _ => Some(self.stage_directory(path).on("mount", path)?),
        };
        let copy = object.map(|it| mounts::copy(it, protection(mount.source.is_writable())));
        copy.transpose().on("mount", path)
    }

    fn on_host(
        &self,
        layout: &Layout,
        path: &Path,
        writable: bool,
    ) -> Result<Option<OwnedFd>, Failure> {
        self.missing.borrow_mut().insert(path.into());
        let object = pin_allowance(&self.host, path)?;
        match object {
            Some(_) => _ = self.missing.borrow_mut().remove(path.as_os_str()),
            None if writable => self.stage_existing_parents(layout, path)?,
            None => {}
        }
        Ok(object)
    }

    /// An outer envelope's goes into the stage, so that mount points in it are made as in any other.
    fn scratch(&self, layout: &Layout, path: &Path) -> SysResult<OwnedFd> {
        let directory = self.stage_directory(path)?;
        let mut inherited = self.stage.inherited.iter();
        match inherited.find(|(place, _)| place == path && layout.is_inherited(path)) {
            Some((_, shared)) => {
                mounts::attach(shared, directory).and_then(|()| self.stage_directory(path))
            }
            None => {
                let sticky = Mode::from_raw_mode(0o1777);
                chmodat(
                    &self.stage.skeleton,
                    relative(path),
                    sticky,
                    AtFlags::empty(),
                )
                .and(Ok(directory))
            }
        }
    }

    pub(super) fn attach(
        &self,
        layout: &Layout,
        tree: OwnedFd,
        path: &Path,
        last_parent: &mut Option<Parent>,
    ) -> SysResult<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let source = layout.source_at(parent);
        if !source.is_staged() {
            return mounts::attach(tree, pin_under(&self.root, path)?);
        }
        let parent = match last_parent.take() {
            Some(last) if last.path.as_os_str() == parent.as_os_str() => last,
            _ => Parent {
                path: parent.into(),
                staged: self.stage_directory(parent)?,
                shown: pin_under(&self.root, parent)?,
            },
        };
        unless_present(match kind_of(&tree)? {
            FileType::Directory => mkdirat(&parent.staged, name, DIRECTORY_MODE),
            _ => mknodat(
                &parent.staged,
                name,
                FileType::RegularFile,
                Mode::empty(),
                0,
            ),
        })?;
        if source == Source::Scratch {
            // A command may have put a link there.
            return mounts::attach(tree, pin_at(&parent.shown, name.as_ref())?);
        }
        mounts::attach_in(tree, &parent.shown, name)?;
        *last_parent = Some(parent);
        Ok(())
    }

    pub(super) fn remove(&self, layout: &Layout, place: &Path, flags: AtFlags) -> SysResult<()> {
        let (parent, name) = place.parent().zip(place.file_name()).ok_or(Errno::BUSY)?;
        let shown = pin_under(&self.root, place)?;
        // The mount goes first, so whatever would keep the object there is found out before that.
        match (kind_of(&shown)?, flags.contains(AtFlags::REMOVEDIR)) {
            (FileType::RegularFile, false) => {}
            (FileType::Directory, false) => return Err(Errno::ISDIR),
            (FileType::Directory, true) if !is_empty(&shown)? => return Err(Errno::NOTEMPTY),
            (FileType::Directory, true) if layout.beneath(place).nth(1).is_none() => {}
            (FileType::Directory, true) | (_, false) => return Err(Errno::BUSY),
            (_, true) => return Err(Errno::NOTDIR),
        }
        self.take_off(layout, place)?;
        unlinkat(pin_under(&self.host, parent)?, name, flags)
    }

    /// Whether the host has deleted or replaced what the view shows at `place`. A directory that it
    /// has only moved stays, since taking it off would take the masks in it off too.
    pub(super) fn has_lost(&self, place: &Path) -> bool {
        match pin_under(&self.root, place) {
            Ok(shown) if is_mount_root(&shown) => fstat(shown).is_ok_and(|shown| {
                let now = pin_under(&self.host, place).and_then(Identity::of_fd);
                shown.st_nlink == 0 && now != Ok(Identity::of(&shown))
            }),
            Ok(_) | Err(Errno::NOENT) => true,
            Err(_) => false,
        }
    }

    /// Leaves the view as if `place` had never existed.
    pub(super) fn take_off(&self, layout: &Layout, place: &Path) -> SysResult<()> {
        while let Some(shown) = pin_under(&self.root, place)
            .ok()
            .filter(|shown| is_mount_root(shown))
        {
            mounts::detach(shown)?;
        }
        self.missing.borrow_mut().insert(place.into());
        match place.parent().zip(place.file_name()) {
            Some((parent, name)) if layout.source_at(parent).is_staged() => {
                let remove =
                    |flags| unlinkat(pin_under(&self.stage.skeleton, parent)?, name, flags);
                match remove(AtFlags::REMOVEDIR) {
                    Err(Errno::NOTDIR) => remove(AtFlags::empty()),
                    removed => removed,
                }
            }
            _ => Ok(()),
        }
    }

    /// So that an absent place to write can be made with one `mkdir`, as on the host.
    fn stage_existing_parents(&self, layout: &Layout, path: &Path) -> Result<(), Failure> {
        match pin_nearest(&self.host, path)? {
            Some((parent, object))
                if layout.source_at(parent).is_staged()
                    && kind_of(&object) == Ok(FileType::Directory) =>
            {
                self.stage_directory(parent)
                    .map(drop)
                    .on("show the parents of", path)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn stage_directory(&self, path: &Path) -> SysResult<OwnedFd> {
        match (
            pin_under(&self.stage.skeleton, path),
            path.parent(),
            path.file_name(),
        ) {
            (Err(Errno::NOENT), Some(parent), Some(name)) => {
                new_directory(self.stage_directory(parent)?, name.as_ref())
            }
            (found, ..) => found,
        }
    }

    pub(super) fn stage_link(&self, path: &Path, target: &Path) -> SysResult<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        unless_present(symlinkat(target, self.stage_directory(parent)?, name))
    }
}

const DIRECTORY_MODE: Mode = Mode::from_raw_mode(0o755);

pub(super) fn new_directory(parent: impl AsFd, name: &Path) -> SysResult<OwnedFd> {
    unless_present(mkdirat(&parent, name, DIRECTORY_MODE))?;
    pin_at(parent, name)
}

fn is_empty(directory: &OwnedFd) -> SysResult<bool> {
    let listed = openat(directory, c".", OFlags::CLOEXEC, Mode::empty())?;
    let mut names = Dir::new(listed)?.flatten();
    Ok(names.all(|entry| [c".", c".."].contains(&entry.file_name())))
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
