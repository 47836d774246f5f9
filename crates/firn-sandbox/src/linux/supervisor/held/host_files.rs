//! The host's files, as the holder looks at them from inside a sandbox.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use firn_grant::internal::enforcer::triggers::{Files, Found, Sandbox, Surroundings};
use firn_grant::internal::enforcer::{Access, within};
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, openat2, statat};
use rustix::io::{Errno, Result};

use crate::linux::paths::{kind_of, read_link, relative};
use crate::linux::plan::{Plan, Source};

pub(super) struct HostFiles<'a> {
    pub(super) plan: &'a Plan,
    /// What commands see as `/`.
    pub(super) root: BorrowedFd<'a>,
    pub(super) host_root: BorrowedFd<'a>,
}

impl HostFiles<'_> {
    pub(super) fn around(&self) -> Surroundings<'_> {
        Surroundings {
            projects: self.plan.projection().projects(),
            files: self,
            sandbox: self,
        }
    }

    /// The same, with each list of earlier projects.
    pub(super) fn earlier(&self) -> impl Iterator<Item = Surroundings<'_>> {
        let lists = self.plan.projection().earlier_projects();
        lists.map(|projects| Surroundings {
            projects,
            ..self.around()
        })
    }

    /// What an envelope shows keeps its path there, even if the host moves it.
    fn open(&self, real: &Path, flags: OFlags) -> Result<OwnedFd> {
        let root = match self.plan.layout().map(|layout| layout.source_at(real)) {
            Some(Source::Scratch) => self.root,
            Some(Source::Host { .. }) if !self.plan.projection().excludes(Access::Read, real) => {
                self.root
            }
            _ => self.host_root,
        };
        open_under(root, real, flags)
    }
}

fn open_under(root: BorrowedFd<'_>, real: &Path, flags: OFlags) -> Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    openat2(
        root,
        relative(real),
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )
}

fn describe(kind: FileType, directory: impl AsFd, name: &Path) -> Found {
    match kind {
        FileType::Directory => Found::Directory,
        FileType::RegularFile => Found::File,
        FileType::Symlink => read_link(directory, name).map_or(Found::Unknown, Found::Link),
        _ => Found::Special,
    }
}

/// The start of a regular file.
pub(super) fn read_start(file: OwnedFd, limit: usize) -> io::Result<Vec<u8>> {
    let file = File::from(file);
    let found = file.metadata()?;
    found.is_file().then_some(()).ok_or(Errno::INVAL)?;
    let mut bytes = Vec::with_capacity(limit.min(found.len() as usize + 1));
    file.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Files for HostFiles<'_> {
    fn find(&self, real: &Path) -> Found {
        let found = self.open(real, OFlags::PATH);
        match found.and_then(|object| Ok(describe(kind_of(&object)?, &object, "".as_ref()))) {
            Ok(found) => found,
            Err(Errno::LOOP) => Found::Missing,
            Err(errno) => Found::after(&errno.into()),
        }
    }

    fn read(&self, real: &Path, limit: usize) -> io::Result<Vec<u8>> {
        // A pipe may have been planted under the name.
        read_start(self.open(real, OFlags::NONBLOCK | OFlags::NOCTTY)?, limit)
    }

    fn list(&self, real: &Path) -> io::Result<Vec<(OsString, Found)>> {
        let mut directory = Dir::new(self.open(real, OFlags::DIRECTORY)?)?;
        let mut entries = Vec::new();
        while let Some(entry) = directory.read().transpose()? {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let kind = match entry.file_type() {
                _ if name == "." || name == ".." => continue,
                FileType::Unknown => FileType::from_raw_mode(
                    statat(directory.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode,
                ),
                kind => kind,
            };
            entries.push((
                name.to_owned(),
                describe(kind, directory.fd()?, name.as_ref()),
            ));
        }
        Ok(entries)
    }
}

impl Sandbox for HostFiles<'_> {
    fn is_scratch(&self, real: &Path) -> bool {
        let session = self.plan.projection().session_scratch();
        self.plan.is_scratch(real) || session.is_some_and(|it| within(it, real))
    }

    fn shadows(&self, real: &Path) -> bool {
        let is_private = self.plan.has_namespaces() && self.plan.is_scratch(real);
        is_private
            && !matches!(
                open_under(self.host_root, real, OFlags::PATH),
                Err(Errno::NOENT | Errno::NOTDIR)
            )
    }

    fn may_write(&self, real: &Path) -> bool {
        self.plan.projection().permits(Access::Write, real)
    }
}
