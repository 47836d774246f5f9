//! The directory that holds a user's records.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Context, Error};
use crate::journal::{Journal, Scribe, Unrecorded};
use crate::log::{About, Header, Subject, Time};
use crate::record::Record;
use crate::vault::{PRESENCE, RUN_LOG, Vault, create_private, make_private};

const LIFETIME: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// How the name of a record begins while it is being made or removed.
const UNLISTED: &str = ".";

#[derive(Clone)]
pub struct Store(PathBuf);

/// A directory of the store, which may not be readable as a record.
pub struct Listed {
    pub id: String,
    /// When the run last wrote to it.
    pub written: Time,
}

impl Store {
    /// It is made with the first record.
    pub fn new(directory: PathBuf) -> Self {
        Self(directory)
    }

    /// `complain` hears of each change that is refused because it cannot be recorded.
    pub fn begin(
        &self,
        id: &str,
        about: &About,
        limit: u64,
        complain: impl Fn(&Path, &Unrecorded) + Send + Sync + RefUnwindSafe + 'static,
    ) -> Result<Journal, Error> {
        let draft = self.0.join(format!("{UNLISTED}{id}"));
        let begin = || {
            make_private(&draft)?;
            let vault = Vault::open(draft.canonicalize()?)?;
            let presence = create_private(&draft.join(PRESENCE))?;
            presence.lock()?;
            let header = Header {
                started: Time::now(),
                subject: Subject::Run(about.clone()),
            };
            let mut scribe = Scribe::start((about, &vault), 0, &header, limit)?;
            let listed = vault.path().with_file_name(id);
            fs::rename(&draft, &listed)?;
            scribe.vault = Vault::open(listed)?;
            io::Result::Ok(Journal::new(scribe, presence, Box::new(complain)))
        };
        let begun = begin().inspect_err(|_| drop(fs::remove_dir_all(&draft)));
        begun.to("make a record in", &self.0)
    }

    pub fn list(&self) -> Result<Vec<Listed>, Error> {
        let mut all = self.entries()?;
        all.retain(|it| !it.id.starts_with(UNLISTED));
        Ok(all)
    }

    fn entries(&self) -> Result<Vec<Listed>, Error> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.to("list the records in", &self.0)?,
        };
        let listed = entries.flatten().filter_map(|entry| {
            entry.file_type().ok().filter(fs::FileType::is_dir)?;
            let about = entry.path().join(RUN_LOG).metadata();
            let about = about.or_else(|_| entry.metadata()).ok()?;
            Some(Listed {
                id: entry.file_name().into_string().ok()?,
                written: Time::new(about.mtime(), about.mtime_nsec() as u32),
            })
        });
        Ok(listed.collect())
    }

    pub fn open(&self, id: &str) -> Result<Record, Error> {
        Record::open(id, &self.0.join(id))
    }

    /// A damaged record can be removed too, but not one that a later firn may need.
    pub fn forget(&self, id: &str) -> Result<(), Error> {
        let record = match self.open(id) {
            Err(error @ Error::Newer { .. }) => return Err(error),
            record => record.ok(),
        };
        let _claim = record.as_ref().map(Record::claim).transpose()?;
        let [path, doomed] = ["", UNLISTED].map(|mark| self.0.join(format!("{mark}{id}")));
        fs::rename(&path, &doomed).to("remove", &path)?;
        fs::remove_dir_all(&doomed).to("remove", &doomed)
    }

    /// Removes the old records that hold no displaced work, and what killed processes left.
    pub fn expire(&self) {
        let all = self.entries().into_iter().flatten();
        for old in all.filter(|it| it.written.elapsed() > LIFETIME) {
            let has_expired = |it: Record| !it.holds_displaced_work() && it.idle_time() > LIFETIME;
            if old.id.starts_with(UNLISTED) {
                let _ = fs::remove_dir_all(self.0.join(&old.id));
            } else if self.open(&old.id).is_ok_and(has_expired) {
                let _ = self.forget(&old.id);
            }
        }
    }
}
