//! The directory that holds a session's temporary files. Every grant and child can use it.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::{fs, io};

use firn_grant::internal::messages::escaped;
use firn_sandbox::internal::remove_scratch;
use tempfile::Builder;

use crate::error::{Error, Result};
use crate::locked;

pub(crate) struct Scratch {
    parent: PathBuf,
    path: OnceLock<PathBuf>,
    making: Mutex<()>,
    kept: AtomicBool,
}

impl Scratch {
    /// It is made in `parent` when it is first needed.
    pub(crate) fn new(parent: PathBuf) -> Self {
        Self {
            parent,
            path: OnceLock::new(),
            making: Mutex::new(()),
            kept: AtomicBool::new(false),
        }
    }

    /// A directory that outlasts the session.
    pub(crate) fn borrowed(path: PathBuf) -> Self {
        Self {
            path: path.clone().into(),
            kept: AtomicBool::new(true),
            ..Self::new(path)
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.get().map(PathBuf::as_path)
    }

    /// Makes it ahead of need: a sandbox that was built without it would have to be replaced, and
    /// its commands would lose their `/tmp` and loopback. A failure is reported at the first use.
    pub(crate) fn prepare(&self) {
        let _ = self.make(|scratch| Ok(scratch.into()));
    }

    pub(crate) fn new_file(&self) -> Result<PathBuf> {
        self.make(|scratch| {
            Ok(Builder::new()
                .prefix("file-")
                .tempfile_in(scratch)?
                .keep()?
                .1)
        })
    }

    pub(crate) fn new_directory(&self) -> Result<PathBuf> {
        self.make(|scratch| private_directory("dir-", scratch))
    }

    fn make(&self, entry: impl FnOnce(&Path) -> io::Result<PathBuf>) -> Result<PathBuf> {
        let _making = locked(&self.making);
        let scratch = self
            .path
            .get()
            .cloned()
            .map_or_else(|| private_directory("firn-", &self.parent), Ok);
        scratch
            .and_then(|scratch| entry(self.path.get_or_init(|| scratch)))
            .map_err(|error| {
                Error::new(format!(
                    "cannot make a temporary name in {}: {error}",
                    escaped(&self.parent)
                ))
                .with_help("set TMPDIR to a directory that you may write")
            })
    }

    /// A detached program may go on using what has been made so far.
    pub(crate) fn keep(&self) {
        self.kept.fetch_or(self.path().is_some(), Ordering::Relaxed);
    }

    pub(crate) fn remove(&self) {
        if let Some(path) = self.path().filter(|_| !self.kept.load(Ordering::Relaxed)) {
            remove_scratch(path);
        }
    }
}

fn private_directory(prefix: &str, parent: &Path) -> io::Result<PathBuf> {
    let private = fs::Permissions::from_mode(0o700);
    Ok(Builder::new()
        .prefix(prefix)
        .permissions(private)
        .tempdir_in(parent)?
        .keep())
}
