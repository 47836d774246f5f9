//! Files in memory that stand in for held ones while a command writes them.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use firn_grant::internal::enforcer::triggers::{Arrival, Author, LONGEST};
use rustix::fs::{
    FlockOperation, MemfdFlags, Mode, OFlags, SealFlags, fchmod, fcntl_add_seals, flock,
    memfd_create,
};
use rustix::io::{Errno, Result, fcntl_dupfd_cloexec, retry_on_intr};

use crate::linux::paths::Identity;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::handle::reopen;
use crate::linux::syscalls::DRAFT_NUMBERS;

const NAME: &str = "firn-draft";
const MOST_DRAFTS: usize = 256;
const EXECUTABLE: Mode = Mode::XUSR.union(Mode::XGRP).union(Mode::XOTH);

pub(super) struct Draft {
    pub(super) path: PathBuf,
    pub(super) arrival: Arrival,
    pub(super) author: Author,
    /// Its writer's standard error, where that writer will never see a `close` fail.
    pub(super) errors: Option<OwnedFd>,
    file: File,
    identity: Identity,
    /// What it held when the command got it.
    first: Vec<u8>,
    /// The part of its mode that the file itself may not have.
    unshown: Mode,
}

/// What a new draft holds.
pub(super) enum Start {
    Bytes(Vec<u8>),
    /// Only these bytes can pass, so a write past their end may as well fail at once.
    RoomFor(Vec<u8>),
}

impl Draft {
    /// Also gives the descriptor for the command.
    pub(super) fn open(
        subject: (PathBuf, Arrival, Author),
        start: Start,
        flags: OFlags,
        mode: Mode,
    ) -> Result<(Self, OwnedFd)> {
        let file = memfd_create(NAME, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        Self::open_in(file.into(), subject, start, flags, mode)
    }

    fn open_in(
        file: File,
        (path, arrival, author): (PathBuf, Arrival, Author),
        start: Start,
        flags: OFlags,
        mode: Mode,
    ) -> Result<(Self, OwnedFd)> {
        let (first, seals) = match start {
            Start::Bytes(bytes) => (bytes, SealFlags::SEAL),
            // Each byte is wrong until it has been written.
            Start::RoomFor(bytes) => (
                bytes.iter().map(|it| !it).collect(),
                SealFlags::SEAL | SealFlags::GROW,
            ),
        };
        file.write_all_at(&first, 0).map_err(|_| Errno::NOMEM)?;
        fcntl_add_seals(&file, seals)?;
        let given = reopen(
            &file,
            flags & (OFlags::ACCMODE | OFlags::APPEND),
            Mode::empty(),
        )?;
        // The lock goes with the last copy of that descriptor, and with the last mapping of it.
        flock(&given, FlockOperation::NonBlockingLockExclusive)?;
        let unshown = match fchmod(&file, mode) {
            // With `vm.memfd_noexec`, no file in memory can be made executable.
            Err(Errno::PERM) => fchmod(&file, mode - EXECUTABLE).map(|()| mode & EXECUTABLE),
            changed => changed.map(|()| Mode::empty()),
        }?;
        let draft = Self {
            identity: Identity::of_fd(&file)?,
            path,
            arrival,
            author,
            errors: None,
            file,
            first,
            unshown,
        };
        Ok((draft, given))
    }

    /// Its bytes as they stand, and its mode.
    pub(super) fn contents(&self) -> Result<(Vec<u8>, Mode)> {
        let found = self.file.metadata().map_err(|_| Errno::IO)?;
        let mut bytes = vec![0; LONGEST.min(found.len() as usize)];
        self.file
            .read_exact_at(&mut bytes, 0)
            .map_err(|_| Errno::IO)?;
        Ok((bytes, Mode::from_raw_mode(found.mode()) | self.unshown))
    }

    /// A shell closes the descriptor that it was given, and writes through a copy.
    pub(super) fn is_untouched(&self) -> bool {
        self.contents().is_ok_and(|(bytes, _)| bytes == self.first)
    }

    /// What returns once nobody can write it any more.
    pub(super) fn waiter(&self) -> Result<impl FnOnce() + use<>> {
        let own = fcntl_dupfd_cloexec(&self.file, 0)?;
        Ok(move || _ = retry_on_intr(|| flock(&own, FlockOperation::LockExclusive)))
    }

    fn is_finished(&self) -> bool {
        flock(&self.file, FlockOperation::NonBlockingLockExclusive).is_ok()
    }
}

#[derive(Default)]
pub(super) struct Drafts(Vec<Draft>);

impl Drafts {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn add(&mut self, draft: Draft) -> Result<()> {
        (self.0.len() < MOST_DRAFTS)
            .then_some(())
            .ok_or(Errno::NFILE)?;
        self.0.push(draft);
        Ok(())
    }

    /// Those that nobody can write any more, oldest first.
    pub(super) fn take_finished(&mut self) -> Vec<Draft> {
        self.0.extract_if(.., |draft| draft.is_finished()).collect()
    }

    pub(super) fn take_all(&mut self) -> Vec<Draft> {
        std::mem::take(&mut self.0)
    }

    pub(super) fn take_behind(&mut self, caller: &Caller<'_>, number: i32) -> Option<Draft> {
        let at = self.position_behind(caller, number)?;
        Some(self.0.remove(at))
    }

    fn position_behind(&self, caller: &Caller<'_>, number: i32) -> Option<usize> {
        let identity = caller.object(number).and_then(Identity::of_fd).ok()?;
        self.0.iter().position(|draft| draft.identity == identity)
    }

    /// One that the caller does not use. A draft whose `close` was refused is still open, and spent.
    pub(super) fn free_number(&self, caller: &Caller<'_>) -> Option<i32> {
        DRAFT_NUMBERS
            .rev()
            .find(|&number| match caller.path_of(number) {
                Ok(path) => {
                    let is_draft = path.as_os_str() == format!("/memfd:{NAME} (deleted)").as_str();
                    is_draft && self.position_behind(caller, number).is_none()
                }
                Err(errno) => errno == Errno::NOENT,
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_keeps_its_mode_where_memory_may_not_be_executable() {
        // `vm.memfd_noexec` adds this flag to each such call. Before Linux 6.3 there is neither.
        let file = memfd_create(NAME, MemfdFlags::NOEXEC_SEAL)
            .or_else(|_| memfd_create(NAME, MemfdFlags::ALLOW_SEALING))
            .unwrap();
        let subject = ("/hook".into(), Arrival::Overwriting, Author::Git);
        let (start, mode) = (Start::Bytes("a".into()), Mode::from_raw_mode(0o755));
        let (draft, _) = Draft::open_in(file.into(), subject, start, OFlags::WRONLY, mode).unwrap();
        assert_eq!(draft.contents(), Ok(("a".into(), mode)));
    }
}
