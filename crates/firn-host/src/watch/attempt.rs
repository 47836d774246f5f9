//! What an observed call on a path means for the host's disk.

use std::path::{Path, PathBuf};

use firn_grant::internal::{Access, Projection};
use firn_sandbox::internal::Attempt;

/// An attempt that would have reached an object, had there been no sandbox.
pub(crate) struct Touch<'a> {
    pub(crate) access: Access,
    pub(crate) spelled: &'a Path,
    pub(crate) real: PathBuf,
}

impl<'a> Touch<'a> {
    /// `None` for a probe of something that the host lacks, and for an attempt with no path.
    pub(crate) fn of(attempt: &'a Attempt) -> Option<Self> {
        let (access, spelled, real) = match attempt {
            Attempt::Read(path) | Attempt::List(path) | Attempt::Stat(path) => {
                (Access::Read, path, object(path))
            }
            Attempt::Run(path) => (Access::Run, path, object(path)),
            Attempt::Socket(path) => (Access::Write, path, object(path)),
            Attempt::Write(path) => (Access::Write, path, object(path).or_else(|| name(path))),
            Attempt::Make(path) | Attempt::Remove(path) => (Access::Write, path, name(path)),
            Attempt::RunInScratch | Attempt::Connect(_) => return None,
        };
        Some(Self {
            access,
            spelled,
            real: real?,
        })
    }

    pub(crate) fn is_permitted(&self, projection: &Projection) -> bool {
        projection.permits(self.access, &self.real)
    }
}

fn object(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// The directory entry itself, which need not exist and may be a link.
fn name(path: &Path) -> Option<PathBuf> {
    Some(object(path.parent()?)?.join(path.file_name()?))
}
