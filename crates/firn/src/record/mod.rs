//! What a command changed, and taking that back.

#[cfg(not(target_os = "linux"))]
mod absent;
#[cfg(target_os = "linux")]
mod recording;
#[cfg(target_os = "linux")]
mod stored;

use std::fmt;
use std::path::PathBuf;

#[cfg(not(target_os = "linux"))]
pub use self::absent::Recording;
#[cfg(not(target_os = "linux"))]
use self::absent::Stored;
#[cfg(target_os = "linux")]
pub use self::recording::{Recording, size, store_of};
#[cfg(target_os = "linux")]
use self::stored::Stored;
use crate::Error;

/// What a policy's records cover.
#[derive(Clone)]
pub(crate) struct RecordPlan {
    /// Besides the project.
    pub(crate) directories: Vec<PathBuf>,
    pub(crate) limit: u64,
}

impl Default for RecordPlan {
    fn default() -> Self {
        Self {
            directories: Vec::new(),
            limit: 4 << 30,
        }
    }
}

/// The record of one command's changes to its project.
///
/// It is kept with the user's other records, so firn's command line can show and undo it too. It
/// outlives this value, until it is [forgotten](Self::forget) or is two weeks old.
#[derive(Clone)]
pub struct Record {
    id: String,
    stored: Stored,
}

/// The net effect of a command on one path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Absolute and real.
    pub path: PathBuf,
    /// What became of it.
    pub kind: ChangeKind,
    /// The last program that changed it.
    pub program: Option<PathBuf>,
}

/// What became of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Nothing was there before.
    Created,
    /// Its contents, its mode or its type are different.
    Modified,
    /// Nothing is there now.
    Deleted,
}

/// What an undo did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Undo {
    /// How many paths were put back.
    pub restored: usize,
    /// The paths that were left as they are. The undo is complete if there are none.
    pub conflicts: Vec<Conflict>,
    /// Paths that were put back, although something else may have written to them too.
    pub doubtful: Vec<PathBuf>,
}

/// A path that an undo left as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// Absolute and real. A directory stands for what lies in it.
    pub path: PathBuf,
    /// Why, for a person to read.
    pub reason: String,
}

impl Record {
    /// The id of the command's run, which the command had in `FIRN_RUN`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The changes that have not been taken back, with each directory before what it holds. The
    /// command may still be running.
    pub fn changes(&self) -> Result<Vec<Change>, Error> {
        Ok(self.stored.changes(&self.id)?)
    }

    /// Puts back what the command changed, except where something else has changed it since. It is
    /// an error if the command is still running.
    pub fn undo(&self) -> Result<Undo, Error> {
        Ok(self.stored.undo(&self.id)?)
    }

    /// Removes the record from the disk, and leaves the changes as they are. It is an error if the
    /// command is still running.
    pub fn forget(&self) -> Result<(), Error> {
        Ok(self.stored.forget(&self.id)?)
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Record").field(&self.id).finish()
    }
}
