//! Telling a recorded run's witness of the guard's own changes.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;

use rustix::fs::{AtFlags, FileType, OFlags, Stat, fstat, statat};

use super::held::HeldName;
use crate::stack::GrantStack;
use crate::witness::{Change, Identity, Target, Witness};

/// How often other commands may change a name between the guard's look at it and its turn.
const ATTEMPTS: usize = 64;

/// Gives the target for a name in one directory.
type EntryOf<'a> = &'a dyn Fn(&OsStr) -> io::Result<Target>;

#[derive(Clone, Debug)]
pub(super) struct Recording(Option<Arc<dyn Witness>>);

impl Recording {
    pub(super) fn of(stack: &GrantStack) -> Self {
        Self(stack.witness().cloned())
    }

    /// Makes a change in `directory`, which may have moved since it was opened.
    pub(super) fn around<T>(
        &self,
        directory: BorrowedFd<'_>,
        change: impl Fn(EntryOf<'_>) -> io::Result<Change>,
        make: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(witness) = &self.0 else {
            return make();
        };
        let entry = |name: &OsStr| {
            let path = fs::read_link(format!("/proc/self/fd/{}", directory.as_raw_fd()))?;
            let object = statat(directory, name, AtFlags::SYMLINK_NOFOLLOW);
            Ok(Target::Entry {
                path: path.join(name),
                directory: Identity::of_fd(directory)?,
                object: object.ok().as_ref().map(Identity::of),
            })
        };
        let stale = io::ErrorKind::StaleNetworkFileHandle;
        let mut make = Some(make);
        let attempt = |_| witness.record(&change(&entry)?, || make.take().ok_or(stale)?());
        let mut attempts = (0..ATTEMPTS).map(attempt);
        attempts
            .find(|it| !it.as_ref().is_err_and(|error| error.kind() == stale))
            .unwrap_or(Err(stale.into()))
    }

    /// A pipe keeps its opener waiting, so it is opened outside the witness's turn.
    pub(super) fn open(&self, held: &HeldName, flags: OFlags) -> io::Result<File> {
        let is_file = |it: Stat| FileType::from_raw_mode(it.st_mode) == FileType::RegularFile;
        if self.0.is_none() || held.is_descriptor() {
            return held.open(flags);
        }
        let (directory, name) = held.place()?;
        if held.stat().map_or(true, is_file) {
            let change = |entry: EntryOf<'_>| Ok(Change::Open(entry(name)?));
            return self.around(directory, change, || held.open(flags));
        }
        let opened = held.open(flags - OFlags::CREATE - OFlags::TRUNC)?;
        match is_file(fstat(&opened)?) {
            true => self.open(held, flags),
            false => Ok(opened),
        }
    }
}
