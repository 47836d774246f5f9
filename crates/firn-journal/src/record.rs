//! One run's record, as the commands that read and revert it see it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::changes::Changes;
use crate::error::{Context, Error};
use crate::history::{History, steps_in};
use crate::log::{About, Header, Reader, Subject, Time};
use crate::revert::{self, Report, Request};
use crate::survey::Survey;
use crate::vault::{DISPLACED, OVERWRITTEN, PRESENCE, RUN_LOG, Vault};

/// How long the processes of a run whose firn was killed may take to end.
const LAST_WAIT: Duration = Duration::from_secs(10);

pub struct Record {
    pub id: String,
    pub about: About,
    pub started: Time,
    pub(crate) vault: Vault,
}

fn is_locked(file: &Path) -> bool {
    let is_taken = |it: File| matches!(it.try_lock_shared(), Err(TryLockError::WouldBlock));
    File::open(file).is_ok_and(is_taken)
}

impl Record {
    pub(crate) fn open(id: &str, directory: &Path) -> Result<Self, Error> {
        let log = directory.join(RUN_LOG);
        let Some(Header {
            started,
            subject: Subject::Run(about),
        }) = Reader::open(&log)?.1
        else {
            return Err(Error::damaged(&log, "it does not say which run it is of"));
        };
        let vault = directory.canonicalize().and_then(Vault::open);
        Ok(Self {
            id: id.into(),
            about,
            started,
            vault: vault.to("open", directory)?,
        })
    }

    /// Whether its firn is still running.
    pub fn is_live(&self) -> bool {
        is_locked(&self.vault.log(0))
    }

    pub fn size(&self) -> u64 {
        self.vault.size()
    }

    /// Where `--force` has put what it displaced.
    pub fn displaced(&self) -> PathBuf {
        self.vault.path().join(DISPLACED)
    }

    /// Where the work of other programs is that the run overwrote, if there was any.
    pub fn overwritten(&self) -> Option<PathBuf> {
        Some(self.vault.path().join(OVERWRITTEN)).filter(|it| it.exists())
    }

    pub fn holds_displaced_work(&self) -> bool {
        self.displaced().exists()
    }

    /// How long ago it last got a file, as from an undo.
    pub(crate) fn idle_time(&self) -> Duration {
        let modified = fs::metadata(self.vault.path()).and_then(|it| it.modified());
        modified.map_or(Duration::ZERO, |it| it.elapsed().unwrap_or_default())
    }

    /// The number of each undo, and when it began.
    pub fn undos(&self) -> Result<Vec<(u32, Time)>, Error> {
        let mut undos = Vec::new();
        for number in steps_in(&self.vault)? {
            let header = Reader::open(&self.vault.log(number))?.1;
            let undo = header.filter(|it| matches!(it.subject, Subject::Undo));
            undos.extend(undo.map(|it| (number, it.started)));
        }
        Ok(undos)
    }

    /// What is still in effect of the run. Nothing is changed, and the run may be live.
    pub fn changes(&self) -> Result<Changes<'_>, Error> {
        Ok(Changes::of(self, History::of(self, 0)?))
    }

    /// Takes back the run. `None` if nothing of it is left under the request's paths.
    pub fn undo(&self, request: &Request) -> Result<Option<Report>, Error> {
        let _claim = self.claim()?;
        revert::revert(self, 0, request)
    }

    /// Takes back one of [`Self::undos`], in the same way.
    pub fn redo(&self, undo: u32, request: &Request) -> Result<Option<Report>, Error> {
        let _claim = self.claim()?;
        revert::redo(self, undo, request)
    }

    /// Whether nothing of one of [`Self::undos`] is left to take back.
    pub fn is_redone(&self, undo: u32) -> Result<bool, Error> {
        let history = History::of(self, undo)?;
        let (ledger, vault) = (&history.log.ledger, &self.vault);
        let survey = Survey {
            history: &history,
            vault,
        };
        Ok(ledger
            .names()
            .all(|it| history.is_reverted(it) || !survey.had_effect(it)))
    }

    /// Until it is dropped, no other process writes to the record.
    pub(crate) fn claim(&self) -> Result<Claim, Error> {
        let (start, presence) = (Instant::now(), self.vault.path().join(PRESENCE));
        while is_locked(&presence) {
            if self.is_live() || start.elapsed() > LAST_WAIT {
                return Err(Error::Live(self.id.clone()));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let directory = File::open(self.vault.path()).to("open", self.vault.path())?;
        match directory.try_lock() {
            Err(TryLockError::WouldBlock) => Err(Error::Busy(self.id.clone())),
            locked => (locked.map(|()| Claim(directory))).to("lock", self.vault.path()),
        }
    }
}

pub(crate) struct Claim(File);

impl Drop for Claim {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child has a copy, before its `exec`.
        let _ = self.0.unlock();
    }
}
