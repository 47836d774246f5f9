//! Putting judged bytes in a file's place, in a new file that no command has ever had open.

use std::fs::File;
use std::io::Write;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::triggers::{Closing, Notice, Rewrite};
use firn_grant::internal::recording::{Change, Move, Target};
use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, Stat, Timespec, Timestamps, chmod, fchmod, fstat, futimens,
    openat, renameat, statat, unlinkat,
};
use rustix::io::{Errno, Result};

use crate::linux::paths::{Identity, name_for, pin_under, unguessable};
use crate::linux::plan::Plan;
use crate::linux::recorder::Recorder;
use crate::linux::supervisor::caller::Caller;

/// What the new file is to look like, as far as that is safe.
#[derive(Clone, Copy)]
pub(super) enum Model {
    /// The file that is there keeps its mode, and a new one gets this.
    Written(Mode),
    /// It keeps this file's mode and time. git trusts an index only for files that are older.
    Renamed(Stat),
}

#[derive(Clone, Copy)]
pub(super) struct Publisher<'a> {
    pub(super) plan: &'a Plan,
    /// What commands see as `/`.
    pub(super) root: BorrowedFd<'a>,
    pub(super) recorder: &'a Recorder,
    /// Whose call it acts on.
    pub(super) caller: Option<&'a Caller<'a>>,
    /// Whether a change is made even if it cannot be recorded.
    pub(super) insists: bool,
}

impl Publisher<'_> {
    pub(super) fn publish(self, path: &Path, bytes: &[u8], model: Model) -> Result<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let directory = pin_under(self.root, parent)?;
        let safe = |mode| (mode & (Mode::RWXU | Mode::RWXG | Mode::ROTH | Mode::XOTH)) | Mode::RUSR;
        let mode = match model {
            Model::Renamed(source) => safe(Mode::from_raw_mode(source.st_mode)),
            Model::Written(mode) => match statat(&directory, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(old) if FileType::from_raw_mode(old.st_mode) == FileType::RegularFile => {
                    Mode::from_raw_mode(old.st_mode)
                }
                _ => safe(mode),
            },
        };
        let temporary = unguessable(".firn-")?;
        let passing = parent.join(&temporary);
        let write = || {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let mut file = File::from(openat(&directory, &temporary, flags, Mode::RUSR)?);
            let written = file
                .write_all(bytes)
                .map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO));
            let described = written
                .and_then(|()| fchmod(&file, mode))
                .and_then(|()| match model {
                    Model::Renamed(source) => futimens(&file, &times_of(&source)),
                    Model::Written(_) => Ok(()),
                });
            described.inspect_err(|_| _ = unlinkat(&directory, &temporary, AtFlags::empty()))
        };
        self.record(
            path,
            || Ok(Change::Make(entry(&directory, &passing)?)),
            write,
        )?;
        let rename = || {
            let (from, to) = (entry(&directory, &passing)?, entry(&directory, path)?);
            Ok(Change::Rename(Move::new(from, to)))
        };
        let placed = self.record(path, rename, || {
            renameat(&directory, &temporary, &directory, name)
        });
        placed.inspect_err(|_| _ = self.insisting().remove(&passing))
    }

    pub(super) fn rewrite(self, files: &[Rewrite]) -> Result<()> {
        let model = Model::Written(Mode::RUSR | Mode::WUSR);
        (files.iter()).try_for_each(|it| self.publish(&it.path, &it.bytes, model))
    }

    pub(super) fn remove(self, path: &Path) -> Result<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
        let directory = pin_under(self.root, parent)?;
        let change = || Ok(Change::Remove(entry(&directory, path)?));
        self.record(path, change, || {
            unlinkat(&directory, name, AtFlags::empty())
        })
    }

    /// Gives a notice for each step that failed. What a command has left must not stay because its
    /// record is full, and what was there before the command has been saved already.
    pub(super) fn clear_up(self, closing: &Closing) -> Vec<Notice> {
        let this = self.insisting();
        // A command may have made a directory read-only, to keep what it has left there.
        let paths = closing.rewrites.iter().map(|it| &it.path);
        for parent in paths.chain(&closing.removals).filter_map(|it| it.parent()) {
            let _ = this.make_writable(parent);
        }
        let rewrites = closing.rewrites.iter();
        let rewritten = rewrites.map(|it| (&it.path, this.rewrite(std::slice::from_ref(it))));
        let removed = closing.removals.iter().map(|it| (it, this.remove(it)));
        let steps = rewritten.chain(removed);
        let failures = steps
            .filter_map(|(path, outcome)| Some(Notice::uncleared(path, outcome.err()?.into())));
        failures.collect()
    }

    fn make_writable(self, path: &Path) -> Result<()> {
        let directory = pin_under(self.root, path)?;
        let found = fstat(&directory)?;
        let mode = Mode::from_raw_mode(found.st_mode);
        let change = || {
            Ok(Change::Describe(Target::Object(
                path.into(),
                Identity::of(&found),
            )))
        };
        match mode.contains(Mode::RWXU) {
            true => Ok(()),
            false => self.record(path, change, || {
                chmod(name_for(&directory), mode | Mode::RWXU)
            }),
        }
    }

    fn insisting(self) -> Self {
        let insists = true;
        Self { insists, ..self }
    }

    fn record(
        self,
        path: &Path,
        change: impl FnOnce() -> Result<Change>,
        make: impl Fn() -> Result<()>,
    ) -> Result<()> {
        if !self.plan.records(path) {
            return make();
        }
        let program = self.caller.and_then(|caller| caller.program().ok());
        let recorded = change().and_then(|it| self.recorder.around(it, program.as_deref(), &make));
        recorded.or_else(|errno| if self.insists { make() } else { Err(errno) })
    }
}

fn entry(directory: &OwnedFd, path: &Path) -> Result<Target> {
    let name = path.file_name().ok_or(Errno::INVAL)?;
    let object = statat(directory, name, AtFlags::SYMLINK_NOFOLLOW).ok();
    Ok(Target::Entry {
        path: path.into(),
        directory: Identity::of_fd(directory)?,
        object: object.map(|it| Identity::of(&it)),
    })
}

fn times_of(file: &Stat) -> Timestamps {
    let time = Timespec {
        tv_sec: file.st_mtime,
        tv_nsec: file.st_mtime_nsec as _,
    };
    Timestamps {
        last_access: time,
        last_modification: time,
    }
}
