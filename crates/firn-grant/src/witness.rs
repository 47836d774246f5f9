//! What both enforcers tell a recorded run's journal about each change that they have permitted.

use std::fmt::Debug;
use std::fs::File;
use std::io;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::path::lossless;

/// What makes two names one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub device: u64,
    pub inode: u64,
}

#[cfg(unix)]
impl Identity {
    #[allow(
        clippy::unnecessary_cast,
        reason = "the field's type differs between systems"
    )]
    pub fn of(stat: &rustix::fs::Stat) -> Self {
        Self {
            device: stat.st_dev as u64,
            inode: stat.st_ino,
        }
    }

    pub fn of_fd(fd: impl std::os::fd::AsFd) -> rustix::io::Result<Self> {
        rustix::fs::fstat(fd).map(|stat| Self::of(&stat))
    }
}

/// What a change acts on. Its path is real, and the identities say what the enforcer found there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Target {
    /// A name in a directory that is held open.
    Entry {
        #[serde(with = "lossless")]
        path: PathBuf,
        directory: Identity,
        object: Option<Identity>,
    },
    /// An object that is held open.
    Object(#[serde(with = "lossless")] PathBuf, Identity),
    /// A path that is walked only when the change is made.
    Path(#[serde(with = "lossless")] PathBuf),
    /// An object whose name has gone, or means nothing on the host.
    Unnamed(Identity),
}

impl Target {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Entry { path, .. } | Self::Object(path, _) | Self::Path(path) => Some(path),
            Self::Unnamed(_) => None,
        }
    }

    pub fn object(&self) -> Option<Identity> {
        match *self {
            Self::Entry { object, .. } => object,
            Self::Object(_, object) | Self::Unnamed(object) => Some(object),
            Self::Path(_) => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change {
    /// Opens a file for writing, and may make it. It can change until that descriptor is closed.
    Open(Target),
    /// Changes a file's contents at once, and may make it.
    Rewrite(Target),
    /// Changes an object's mode, owner, times or attributes.
    Describe(Target),
    Make(Target),
    Remove(Target),
    /// Puts a new file in the place of whatever has the name.
    Replace(Target),
    Link(Move),
    Rename(Move),
    Exchange(Move),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub from: Target,
    pub to: Target,
    /// Whether it brings in a file that was opened for writing elsewhere, and is still open.
    pub brings_open_file: bool,
}

impl Move {
    pub fn new(from: Target, to: Target) -> Self {
        Self {
            from,
            to,
            brings_open_file: false,
        }
    }
}

impl Change {
    /// The name that it gives, where it has two.
    pub fn target(&self) -> &Target {
        match self {
            Self::Open(target)
            | Self::Rewrite(target)
            | Self::Describe(target)
            | Self::Make(target)
            | Self::Remove(target)
            | Self::Replace(target) => target,
            Self::Link(it) | Self::Rename(it) | Self::Exchange(it) => &it.to,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Made,
    Failed,
    /// Whoever was to make it has gone.
    Unknown,
}

impl Outcome {
    pub fn of<T, E>(result: &Result<T, E>) -> Self {
        match result {
            Ok(_) => Self::Made,
            Err(_) => Self::Failed,
        }
    }
}

/// Saves what each change would lose, before it is made.
pub trait Witness: Debug + Send + Sync + RefUnwindSafe {
    /// The real directories that it records. None lies in another.
    fn trees(&self) -> &[PathBuf];

    /// A locked file. The run counts as live for as long as any process has it open.
    fn presence(&self) -> &File;

    /// Calls `make` unless it fails, and lets no other change pass meanwhile. The error is
    /// [`io::ErrorKind::StaleNetworkFileHandle`] if a path no longer leads to what was found there.
    fn around(
        &self,
        change: &Change,
        program: Option<&Path>,
        make: &mut dyn FnMut() -> Outcome,
    ) -> io::Result<()>;
}

impl dyn Witness + '_ {
    /// [`Self::around`], for a change that this process makes.
    pub fn record<T>(
        &self,
        change: &Change,
        make: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let (mut make, mut result) = (Some(make), None);
        self.around(change, Some(OWN_PROGRAM.as_ref()), &mut || {
            result = make.take().map(|make| make());
            result.as_ref().map_or(Outcome::Failed, Outcome::of)
        })?;
        result.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
    }
}

const OWN_PROGRAM: &str = "firn";
