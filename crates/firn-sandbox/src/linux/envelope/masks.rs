//! Exclusions as mounts.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::{Excluded, Projection, within};
use rustix::fs::{FileType, Mode, StatVfsMountFlags, fstat, fstatvfs, mkdirat, mknodat};
use rustix::io::{Errno, Result as SysResult};

use super::mounts::{self, NO_EXEC, READ_ONLY};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{Identity, is_mount_root, is_out_of_reach, pin_at, pin_under};
use crate::linux::plan::{Layout, Source};

/// The empty, unreadable objects that stand in for denied ones.
pub(super) struct Masks {
    file: Blank,
    directory: Blank,
    /// Every mask that has been made. The host may have removed some since, with their objects.
    made: RefCell<BTreeSet<(PathBuf, Excluded)>>,
}

struct Blank {
    object: OwnedFd,
    identity: Identity,
}

impl Blank {
    fn at(stage: &OwnedFd, name: &str) -> SysResult<Self> {
        let object = pin_at(stage, name.as_ref())?;
        Ok(Self {
            identity: Identity::of_fd(&object)?,
            object,
        })
    }
}

impl Masks {
    pub(super) fn new(stage: &OwnedFd) -> SysResult<Self> {
        mknodat(
            stage,
            "denied-file",
            FileType::RegularFile,
            Mode::empty(),
            0,
        )?;
        mkdirat(stage, "denied-directory", Mode::empty())?;
        Ok(Self {
            file: Blank::at(stage, "denied-file")?,
            directory: Blank::at(stage, "denied-directory")?,
            made: RefCell::default(),
        })
    }

    /// Masks every exclusion that the view shows bare. Those already masked are left alone.
    pub(super) fn apply(
        &self,
        root: BorrowedFd<'_>,
        layout: &Layout,
        projection: &Projection,
    ) -> Result<(), Failure> {
        self.apply_beneath("/".as_ref(), root, layout, projection)
    }

    pub(super) fn apply_beneath(
        &self,
        top: &Path,
        root: BorrowedFd<'_>,
        layout: &Layout,
        projection: &Projection,
    ) -> Result<(), Failure> {
        for exclusion in projection
            .exclusions()
            .iter()
            .filter(|it| within(top, it.real()))
        {
            let path = exclusion.real();
            let is_shown = match layout.source_at(path) {
                // The private scratch is not the host's directory of the same name. An inner firn
                // means the one that it sees.
                Source::Scratch => path
                    .parent()
                    .is_some_and(|it| layout.is_inherited(layout.enclosing(it).0)),
                Source::Skeleton => layout.beneath(path).next().is_some(),
                _ => true,
            };
            if is_shown && path.parent().is_some() {
                match self.mask(root, path, exclusion.kind()) {
                    // The name has just gone or become a link, which the watcher will report.
                    Err(errno) if is_out_of_reach(errno) || errno == Errno::LOOP => {}
                    masked => masked.on("hold the exclusion", path)?,
                }
            }
        }
        Ok(())
    }

    /// Whether a mask lies where an exclusion once led, through a link that has gone.
    pub(super) fn has_leftover(&self, root: BorrowedFd<'_>, projection: &Projection) -> bool {
        let is_leftover = |(path, kind): &(PathBuf, Excluded)| {
            let mut exclusions = projection.exclusions().iter();
            !exclusions.any(|exclusion| exclusion.kind() == *kind && exclusion.real() == path)
                && pin_under(root, path).is_ok_and(is_mount_root)
        };
        self.made.borrow().iter().any(is_leftover)
    }

    fn mask(&self, root: BorrowedFd<'_>, path: &Path, kind: Excluded) -> SysResult<()> {
        let object = pin_under(root, path)?;
        let cover = |shown, attributes| {
            self.made.borrow_mut().insert((path.into(), kind));
            mounts::bind(shown, &object, attributes)
        };
        let restrict = |flag, attributes| match fstatvfs(&object)?.f_flag.contains(flag) {
            true => Ok(()),
            false => cover(&object, attributes),
        };
        match kind {
            Excluded::Readonly => restrict(StatVfsMountFlags::RDONLY, READ_ONLY),
            Excluded::Run => restrict(StatVfsMountFlags::NOEXEC, NO_EXEC),
            Excluded::Deny => {
                let stat = fstat(&object)?;
                let blank = match FileType::from_raw_mode(stat.st_mode) {
                    FileType::Directory => &self.directory,
                    _ => &self.file,
                };
                if blank.identity == Identity::of(&stat) {
                    return Ok(());
                }
                cover(&blank.object, READ_ONLY | NO_EXEC)
            }
        }
    }
}
