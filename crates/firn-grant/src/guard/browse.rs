//! Looking through many directories as one operation, so that each is judged once.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, statat};

use super::{Guard, GuardError, Info, failed};
use crate::judge::Judge;
use crate::request::Access;

const LISTING: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);

/// It resolves the stack's exclusions once, so it serves one walk and is dropped.
pub struct Browser<'a> {
    guard: Guard<'a>,
    judge: Judge<'a>,
}

/// An open directory that may be read.
pub struct Listing {
    directory: Dir,
    real: PathBuf,
    /// Whether all that lies beneath it may be read too.
    is_whole: bool,
    entries: Vec<Listed>,
}

/// A name that may be read.
pub struct Listed {
    pub name: OsString,
    /// A link to one is not.
    pub is_directory: bool,
}

impl Listing {
    /// In no order.
    pub fn entries(&self) -> &[Listed] {
        &self.entries
    }
}

impl<'a> Browser<'a> {
    pub(super) fn new(guard: Guard<'a>) -> Self {
        let judge = Judge::new(guard.stack.content());
        Self { guard, judge }
    }

    pub fn list(&mut self, path: &Path) -> Result<Listing, GuardError> {
        let held = (self.guard).reach(&mut self.judge, Access::Read, path, true)?;
        let directory = held.open(LISTING).and_then(|it| Ok(Dir::new(it)?));
        let listing = directory.and_then(|it| self.read(it, held.real().into(), false));
        listing.map_err(failed(path))
    }

    /// Lists the directory at `index` among the entries of `above`, without another walk.
    pub fn descend(&mut self, above: &Listing, index: usize) -> io::Result<Listing> {
        let name = &above.entries[index].name;
        let flags = LISTING | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let directory = openat(above.directory.fd()?, name, flags, Mode::empty())?;
        self.read(Dir::new(directory)?, above.real.join(name), above.is_whole)
    }

    /// Describes what is at `path`, or with `follow` what it leads to.
    pub fn info(&mut self, path: &Path, follow: bool) -> Result<Info, GuardError> {
        let held = (self.guard).reach(&mut self.judge, Access::Read, path, follow)?;
        held.info().map_err(failed(path))
    }

    fn read(&mut self, mut directory: Dir, real: PathBuf, is_whole: bool) -> io::Result<Listing> {
        let is_whole =
            is_whole || !self.guard.stack.restricts_fs() || self.judge.can_read_all_in(&real);
        let mut entries = Vec::new();
        while let Some(entry) = directory.read().transpose()? {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." || !(is_whole || self.judge.can_read(&real.join(name))) {
                continue;
            }
            let kind = match entry.file_type() {
                FileType::Unknown => statat(directory.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)
                    .map_or(FileType::Unknown, |it| FileType::from_raw_mode(it.st_mode)),
                kind => kind,
            };
            entries.push(Listed {
                name: name.to_owned(),
                is_directory: kind == FileType::Directory,
            });
        }
        Ok(Listing {
            directory,
            real,
            is_whole,
            entries,
        })
    }
}
