//! What a log holds. These types are a stored format, with `State` and `Stamp`: a change to the
//! order or the type of a field needs a new version.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use firn_grant::internal::enforcer::{lossless, within};
use rustix::fs::Timespec;
use serde::{Deserialize, Serialize};

use crate::contents::Sample;
use crate::state::{Stamp, State};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Time {
    pub(crate) seconds: i64,
    pub(crate) nanoseconds: u32,
}

impl Time {
    pub(crate) fn new(seconds: i64, nanoseconds: u32) -> Self {
        Self {
            seconds,
            nanoseconds,
        }
    }

    pub fn now() -> Self {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self::new(since.as_secs().cast_signed(), since.subsec_nanos())
    }

    /// Since 1970.
    pub fn seconds(self) -> i64 {
        self.seconds
    }

    pub fn elapsed(self) -> Duration {
        let seconds = Self::now().seconds.saturating_sub(self.seconds);
        Duration::from_secs(seconds.try_into().unwrap_or(0))
    }
}

impl From<Time> for Timespec {
    fn from(time: Time) -> Self {
        Self {
            tv_sec: time.seconds,
            tv_nsec: time.nanoseconds.into(),
        }
    }
}

/// A recorded run. Its paths are real.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    #[serde(with = "lossless")]
    pub project: PathBuf,
    /// The directories that are recorded. None lies in another.
    #[serde(with = "lossless")]
    pub trees: Vec<PathBuf>,
    /// The project's, which need not be named `.git`.
    #[serde(with = "lossless")]
    pub git_directories: Vec<PathBuf>,
    #[serde(with = "lossless")]
    pub cwd: PathBuf,
    pub command: Vec<OsString>,
    pub pid: u32,
}

impl About {
    pub fn covers(&self, path: &std::path::Path) -> bool {
        self.trees.iter().any(|tree| within(tree, path))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) started: Time,
    pub(crate) subject: Subject,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Subject {
    Run(About),
    Undo,
    /// Of the undo that has this number.
    Redo(u32),
}

/// The position of an [`Entry::Name`] among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct NameId(pub(crate) u32);

/// The position of an [`Entry::Object`] among its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ObjectId(pub(crate) u32);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Entry<'a> {
    /// What follows is this program's doing. It is empty if that is not known.
    Program(&'a [u8]),
    /// One that was there before, as it was, or else a new one.
    Object(Option<Box<State>>),
    /// A path, and what it held before its first change.
    Name(&'a [u8], Option<ObjectId>),
    /// The same object again, with the attributes that its mode kept from being read.
    Reread(ObjectId, Box<State>),
    /// An object's old contents.
    Contents(ObjectId, #[serde(with = "serde_bytes")] &'a [u8]),
    /// They are in a file of their own, which has this size and sample.
    Copied(ObjectId, u64, Sample),
    /// A name is about to get another object, or none.
    Moving(NameId),
    Holds(NameId, Option<ObjectId>),
    /// An object is about to change, in its contents too if that is said.
    Altering(ObjectId, bool),
    /// How it looks, now that it has stopped changing.
    Stamped(ObjectId, Stamp),
    /// Something else may have changed it before that stamp.
    Doubted(ObjectId),
    /// Something else has changed it.
    ForeignObject(ObjectId),
    ForeignName(NameId),
    /// An undo or a redo has finished with this path.
    Settled(&'a [u8]),
    End,
    /// It is older than the run, and has no name left outside the recorded directories.
    Brought(ObjectId),
}
