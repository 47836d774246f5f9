//! Where trust is kept: a file for each project, in firn's configuration directory.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use firn_grant::{FreezeCtx, Policy};
use firn_shell::PackedScript;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::TrustError;
use crate::configuration_directory;

/// Of the files' format, which `docs/trust.md` describes.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    version: u32,
    /// Real.
    pub(super) root: PathBuf,
    pub(super) file: PathBuf,
    /// The profile and its modules, without the built-in ones.
    pub(super) sources: PackedScript,
    /// The root is first.
    pub(super) shown: Vec<Shown>,
}

/// The two policies whose difference the user saw, as they froze in one directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Shown {
    pub(super) directory: PathBuf,
    pub(super) profile: Policy,
    pub(super) default: Policy,
}

impl Entry {
    pub(super) fn new(root: PathBuf, file: PathBuf, sources: PackedScript) -> Self {
        Self {
            version: VERSION,
            root,
            file,
            sources,
            shown: Vec::new(),
        }
    }
}

pub(crate) struct Store(PathBuf);

impl Store {
    pub(crate) fn of(ctx: &FreezeCtx) -> Option<Self> {
        Some(Self(configuration_directory(ctx)?.join("trusted")))
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.0
    }

    fn file_for(&self, root: &Path) -> PathBuf {
        let digest = Sha256::digest(root.as_os_str().as_encoded_bytes());
        let name: String = digest[..16].iter().map(|it| format!("{it:02x}")).collect();
        self.0.join(name + ".json")
    }

    /// The nearest trusted root at or above the real `directory`. Going by repositories instead
    /// would let a command shed the profile by making one.
    pub(super) fn root_around<'a>(
        &self,
        directory: &'a Path,
    ) -> Result<Option<&'a Path>, TrustError> {
        if self.has(&self.0)? {
            for root in directory.ancestors() {
                if self.has(&self.file_for(root))? {
                    return Ok(Some(root));
                }
            }
        }
        Ok(None)
    }

    /// A command may have taken the permissions off a directory on the way, to shed the profile. If
    /// that directory is another user's, `HOME` is not this user's at all.
    fn has(&self, path: &Path) -> Result<bool, TrustError> {
        let is_own = || {
            let nearest = path.ancestors().find_map(|it| it.metadata().ok());
            nearest.is_some_and(|it| it.uid() == rustix::process::geteuid().as_raw())
        };
        match path.try_exists() {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && is_own() => {
                Err(TrustError::OutOfReach(self.0.clone()))
            }
            found => Ok(found.unwrap_or(false)),
        }
    }

    pub(super) fn read(&self, root: &Path) -> Result<Entry, TrustError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let file = self.file_for(root);
        let read = || {
            let text = fs::read_to_string(&file)?;
            let text = text.trim_start_matches('\u{feff}');
            match serde_json::from_str(text)? {
                Versioned { version: VERSION } => Ok(serde_json::from_str(text)?),
                _ => Err(io::Error::other("a later firn wrote it")),
            }
        };
        read().map_err(|error| TrustError::Unreadable { file, error })
    }

    /// Whole or not at all.
    pub(super) fn write(&self, entry: &Entry) -> Result<(), TrustError> {
        let file = self.file_for(&entry.root);
        let write = || {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.0)?;
            let mut temporary = NamedTempFile::new_in(&self.0)?;
            temporary.write_all(&serde_json::to_vec(entry)?)?;
            temporary.as_file().sync_all()?;
            Ok(temporary.persist(&file).map(drop)?)
        };
        write().map_err(|error| TrustError::Unwritable { file, error })
    }

    pub(super) fn remove(&self, root: &Path) -> Result<(), TrustError> {
        let file = self.file_for(root);
        fs::remove_file(&file).map_err(|error| TrustError::Unwritable { file, error })
    }
}
