//! Writing a file so that it appears whole or not at all.

use std::ffi::OsString;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::held::HeldName;
use super::recording::Recording;
use crate::witness::{Change, Move, Target};

/// New contents for a path. Dropped without [`Self::commit`], it leaves the old file as it was.
#[derive(Debug)]
pub struct Replacement {
    file: File,
    /// `None` when the file is the destination itself, such as a device or a pipe.
    staged: Option<Staged>,
}

#[derive(Debug)]
struct Staged {
    directory: OwnedFd,
    name: OsString,
    /// The new file's name for now, once it has one.
    temporary: Option<String>,
    recording: Recording,
}

impl Replacement {
    pub(super) fn begin(held: HeldName, recording: Recording) -> io::Result<Self> {
        let old = match held.stat() {
            Err(Errno::NOENT) => None,
            found => Some(found?),
        };
        let irregular = |old: &Stat| FileType::from_raw_mode(old.st_mode) != FileType::RegularFile;
        if held.is_descriptor() || old.as_ref().is_some_and(irregular) {
            return Ok(Self {
                file: recording.open(&held, OFlags::WRONLY | OFlags::TRUNC)?,
                staged: None,
            });
        }
        let (directory, name) = held.place()?;
        if old.is_some() {
            // Renaming over a file would ignore its permissions.
            fs::accessat(directory, name, Access::WRITE_OK, AtFlags::empty())?;
        }
        let mode = Mode::from_raw_mode(old.map_or(0o666, |old| old.st_mode & 0o777));
        let mut staged = Staged {
            directory: directory.try_clone_to_owned()?,
            name: name.to_owned(),
            temporary: None,
            recording,
        };
        let file = staged.create(directory, mode)?;
        if let Some(old) = old {
            // Only root may give a file away; anyone else's replacement is their own.
            let _ = std::os::unix::fs::fchown(&file, Some(old.st_uid), Some(old.st_gid));
            fs::fchmod(&file, mode)?;
        }
        Ok(Self {
            file,
            staged: Some(staged),
        })
    }

    /// Where to write. It may be cloned and handed to a child.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Puts what was written in the path's place.
    pub fn commit(self) -> io::Result<()> {
        let Some(mut staged) = self.staged else {
            return Ok(());
        };
        let temporary = match staged.temporary.clone() {
            Some(temporary) => temporary,
            None => staged.link(&self.file)?,
        };
        let (directory, name) = (staged.directory.as_fd(), &staged.name);
        staged.recording.around(
            directory,
            |entry| {
                Ok(Change::Rename(Move::new(
                    entry(temporary.as_ref())?,
                    entry(name)?,
                )))
            },
            || Ok(fs::renameat(directory, &temporary, directory, name)?),
        )?;
        staged.temporary = None;
        Ok(())
    }
}

impl Staged {
    /// A file with no name is not seen by the writer's own `ls`, and is not left by a kill.
    fn create(&mut self, directory: BorrowedFd<'_>, mode: Mode) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CLOEXEC;
        #[cfg(target_os = "linux")]
        if let Ok(unnamed) = fs::openat(directory, ".", flags | OFlags::TMPFILE, mode) {
            return Ok(unnamed.into());
        }
        let temporary = fresh_name();
        let flags = flags | OFlags::CREATE | OFlags::EXCL;
        let file = self.recording.around(
            directory,
            |entry| Ok(Change::Open(entry(temporary.as_ref())?)),
            || Ok(fs::openat(directory, &temporary, flags, mode)?),
        )?;
        self.temporary = Some(temporary);
        Ok(file.into())
    }

    fn link(&mut self, unnamed: &File) -> io::Result<String> {
        let temporary = fresh_name();
        let by_descriptor = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(unnamed));
        let (directory, follow) = (self.directory.as_fd(), AtFlags::SYMLINK_FOLLOW);
        self.recording.around(
            directory,
            |entry| {
                let from = Target::Unnamed(crate::witness::Identity::of_fd(unnamed)?);
                Ok(Change::Link(Move::new(from, entry(temporary.as_ref())?)))
            },
            || {
                Ok(fs::linkat(
                    fs::CWD,
                    by_descriptor,
                    directory,
                    &temporary,
                    follow,
                )?)
            },
        )?;
        Ok(self.temporary.insert(temporary).clone())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = self.recording.around(
                self.directory.as_fd(),
                |entry| Ok(Change::Remove(entry(temporary.as_ref())?)),
                || Ok(fs::unlinkat(&self.directory, temporary, AtFlags::empty())?),
            );
        }
    }
}

fn fresh_name() -> String {
    format!(".firn-{:016x}", RandomState::new().hash_one(()))
}
