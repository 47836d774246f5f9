//! The guard: the one way in which firn itself touches a path on a script's behalf.
//!
//! Each operation walks with descriptors, judges the real path that it reached, and then acts on
//! the directory that it holds, following no link. A refusal comes before any other error, and
//! reads the same whatever is or is not there.

mod browse;
mod held;
mod info;
mod recording;
mod replace;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::Errno;

pub use browse::{Browser, Listed, Listing};
pub use info::{Info, Kind};
pub use replace::Replacement;

use self::held::HeldName;
use self::recording::Recording;
use crate::floor;
use crate::judge::{Judge, Refusal};
use crate::request::Access;
use crate::stack::GrantStack;
use crate::text::escaped;

/// Why an operation did not happen.
#[derive(Debug, thiserror::Error)]
pub enum GuardError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{}: {error}", escaped(path))]
    Io { path: PathBuf, error: io::Error },
}

impl GuardError {
    /// Whether the path may be asked about, and nothing is there.
    pub fn is_absent(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Io { error, .. } if matches!(error.kind(), NotFound | NotADirectory))
    }
}

/// A stack, and the absolute directory that relative paths start from.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    stack: &'a GrantStack,
    cwd: &'a Path,
}

impl<'a> Guard<'a> {
    pub fn new(stack: &'a GrantStack, cwd: &'a Path) -> Self {
        Self { stack, cwd }
    }

    /// Opens a file for reading.
    pub fn open(&self, path: &Path) -> Result<File, GuardError> {
        self.act(Access::Read, path, |held| match held.info()?.kind {
            Kind::Directory => Err(Errno::ISDIR.into()),
            _ => held.open(OFlags::RDONLY),
        })
    }

    /// All of a regular file that may be read, if it is shorter than `limit`.
    pub fn small_file(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        // Opening a named pipe would wait for ever.
        let found = self.cwd.join(path).metadata().ok();
        let found = found.filter(|it| it.is_file() && it.len() < limit)?;
        let mut bytes = Vec::with_capacity(found.len() as usize + 1);
        let mut start = self.open(path).ok()?.take(limit);
        start.read_to_end(&mut bytes).ok()?;
        // One that has grown, and was cut short, could end in half a name, or before a secret.
        (start.limit() > 0).then_some(bytes)
    }

    /// Opens a file for writing from its start, creating or emptying it.
    pub fn create(&self, path: &Path) -> Result<File, GuardError> {
        self.write(path, |held, recording| {
            recording.open(&held, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)
        })
    }

    /// Opens a file for writing at its end, creating it if need be.
    pub fn append(&self, path: &Path) -> Result<File, GuardError> {
        self.write(path, |held, recording| {
            recording.open(&held, OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND)
        })
    }

    /// Starts a write that a regular file shows whole or not at all. Anything else is written to
    /// directly.
    pub fn replace(&self, path: &Path) -> Result<Replacement, GuardError> {
        self.write(path, Replacement::begin)
    }

    /// A directory's names, sorted, less those that the stack does not let be read.
    pub fn list(&self, path: &Path) -> Result<Vec<OsString>, GuardError> {
        let listing = self.browser().list(path)?;
        let mut names = Vec::from_iter(listing.entries().iter().map(|it| it.name.clone()));
        names.sort();
        Ok(names)
    }

    /// For one walk through many directories.
    pub fn browser(&self) -> Browser<'a> {
        Browser::new(*self)
    }

    /// Describes what `path` leads to.
    pub fn info(&self, path: &Path) -> Result<Info, GuardError> {
        self.act(Access::Read, path, |held| held.info())
    }

    /// Describes what is at `path`, even if that is a link.
    pub fn link_info(&self, path: &Path) -> Result<Info, GuardError> {
        self.browser().info(path, false)
    }

    /// The real path of something that exists.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, GuardError> {
        self.act(Access::Read, path, |held| {
            held.info().map(|_| held.real().to_owned())
        })
    }

    /// The real path of a directory that may become the working directory.
    pub fn enter(&self, path: &Path) -> Result<PathBuf, GuardError> {
        self.act(Access::Read, path, |held| {
            held.check_searchable().map(|()| held.real().to_owned())
        })
    }

    fn act<T>(
        &self,
        access: Access,
        path: &Path,
        action: impl FnOnce(HeldName) -> io::Result<T>,
    ) -> Result<T, GuardError> {
        let held = self.reach(&mut Judge::new(self.stack.content()), access, path, true)?;
        action(held).map_err(failed(path))
    }

    /// Whoever holds a `write` place may create it, with its missing parents.
    fn write<T>(
        &self,
        path: &Path,
        action: impl FnOnce(HeldName, Recording) -> io::Result<T>,
    ) -> Result<T, GuardError> {
        let recording = Recording::of(self.stack);
        self.act(Access::Write, path, |mut held| {
            let layers = self.stack.content();
            for project in layers.projects() {
                if !layers.holder.admits_write(project, held.real()) {
                    let why = "only a program may write it, as firn must judge its contents";
                    return Err(io::Error::new(io::ErrorKind::PermissionDenied, why));
                }
            }
            if held.lacks_parent() {
                let projection = self.stack.projection();
                let mut places = projection.allowances(Access::Write).iter();
                if places.any(|place| place.path() == held.real()) {
                    held.make_parents(&recording)?;
                }
            }
            action(held, recording)
        })
    }

    fn reach(
        &self,
        judge: &mut Judge<'_>,
        access: Access,
        path: &Path,
        follow: bool,
    ) -> Result<HeldName, GuardError> {
        if path.as_os_str().is_empty() {
            return Err(failed(path)(Errno::NOENT.into()));
        }
        let spelled = self.cwd.join(path);
        let guarded = self.stack.restricts_fs();
        let held = HeldName::walk_to(&spelled, follow, guarded).map_err(failed(path))?;
        if guarded {
            judge.judge_hiding_links(access, &spelled, held.walk())?;
        }
        // Whoever has firn's memory has its authority, whatever else the stack restricts.
        let is_withheld = || match held.real().ends_with("mem") {
            true => self.stack.is_restrictive(),
            false => self.stack.content().hides_variables(),
        };
        if floor::is_process_secret(held.real()) && is_withheld() {
            return Err(failed(path)(Errno::ACCESS.into()));
        }
        // The kernel fails on `missing/..`, but that would tell on a name that may not be read.
        let mut left = held.walk().left.iter();
        if left.any(|(name, is_directory)| !is_directory && judge.can_read(name)) {
            return Err(failed(path)(Errno::NOENT.into()));
        }
        Ok(held)
    }
}

fn failed(path: &Path) -> impl Fn(io::Error) -> GuardError {
    |error| GuardError::Io {
        path: path.to_owned(),
        error,
    }
}
