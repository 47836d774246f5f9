//! The record of a run that has not ended yet.

use std::ffi::OsString;
use std::io;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytesize::ByteSize;
use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::{git_directories, project_root};
use firn_grant::internal::enforcer::{tree_order, within};
use firn_host::{Ceiling, records_directory};
use firn_journal::{About, Journal, Store, Unrecorded};

use super::{Record, RecordPlan, Stored};
use crate::ErrorKind;
use crate::advice::Advice;
use crate::error::Cause;

#[doc(hidden)]
pub struct Recording {
    pub store: Store,
    pub about: About,
    id: Arc<str>,
    journal: Arc<Journal>,
}

#[doc(hidden)]
pub fn store_of(ctx: &FreezeCtx) -> Result<Store, Cause> {
    let unset = "there is nowhere to keep records; set HOME or XDG_STATE_HOME";
    let directory = records_directory(ctx).ok_or_else(|| ErrorKind::Record.because(unset));
    directory.map(Store::new)
}

#[doc(hidden)]
pub fn size(bytes: u64) -> String {
    ByteSize::b(bytes).display().iec().to_string()
}

impl RecordPlan {
    /// The same plan, with real paths.
    pub(crate) fn settled(&self, ctx: &FreezeCtx) -> Result<Self, Cause> {
        store_of(ctx)?;
        let directories = self.directories.iter().map(|it| directory(it, ctx));
        Ok(Self {
            directories: directories.collect::<Result<_, _>>()?,
            limit: self.limit,
        })
    }
}

/// It may be a build's output, which is not there yet.
fn directory(named: &Path, ctx: &FreezeCtx) -> Result<PathBuf, Cause> {
    let path = ctx.cwd().join(named);
    let real = || match path.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(io::ErrorKind::NotADirectory.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
            let (parent, name) = path.parent().zip(path.file_name()).ok_or(error)?;
            Ok(parent.canonicalize()?.join(name))
        }
        Err(error) => Err(error),
    };
    real().map_err(|error: io::Error| {
        let advice = match named.starts_with("~") {
            true => Advice::SpellHome.to_string(),
            false => "name a directory, or a new name in one".into(),
        };
        let setting = Advice::RecordDirectory(named.into());
        ErrorKind::Record.because(format_args!("{setting}: {error}; {advice}"))
    })
}

#[doc(hidden)]
impl Recording {
    /// Has every change under `ceiling` recorded from now on.
    pub(crate) fn begin(
        ceiling: &mut Ceiling,
        plan: &RecordPlan,
        command: &[OsString],
        complain: impl Fn(&Path, &str) + Send + Sync + RefUnwindSafe + 'static,
    ) -> Result<Self, Cause> {
        let (ctx, store) = (&ceiling.ctx, store_of(&ceiling.ctx)?);
        let project = project_root(ctx);
        let git_directories = git_directories(&project);
        let mut trees = plan.directories.clone();
        trees.extend(git_directories.iter().chain([&project]).cloned());
        trees.sort_by(|a, b| tree_order(a, b));
        trees.dedup_by(|inner, outer| within(outer, inner));
        let about = About {
            project,
            trees,
            git_directories,
            cwd: ctx.cwd().into(),
            command: command.into(),
            pid: std::process::id(),
        };
        let id = ceiling.run_id.clone();
        let complain = move |path: &Path, why: &Unrecorded| complain(path, &in_words(why));
        let journal = store.begin(&id, &about, plan.limit, complain);
        let journal = Arc::new(journal.map_err(|error| {
            ErrorKind::Record.because(format_args!(
                "{error}; set XDG_STATE_HOME to a directory that you may write, or leave out {}",
                Advice::Record
            ))
        })?);
        ceiling.stack = ceiling.stack.with_witness(journal.clone());
        Ok(Self {
            store,
            about,
            id,
            journal,
        })
    }

    pub(crate) fn record(&self) -> Record {
        Record {
            id: self.id.to_string(),
            stored: Stored(self.store.clone()),
        }
    }

    /// Call it once every sandbox has ended. Says whether any path was touched.
    pub fn finish(&self) -> Result<bool, Cause> {
        let finished = self.journal.finish();
        self.store.expire();
        finished.map_err(|error| {
            ErrorKind::Record.because(format_args!(
                "the record of run {} lacks its end: {error}; it can be undone as a killed run can",
                self.id
            ))
        })
    }
}

fn in_words(why: &Unrecorded) -> String {
    match why {
        Unrecorded::PastLimit(limit) => format!(
            "the record would pass its limit of {}; raise that with {}",
            size(*limit),
            Advice::RecordLimit
        ),
        Unrecorded::HoldsTree => "undo could not put back a directory above a recorded one".into(),
        Unrecorded::Failed(error) if error.kind() == io::ErrorKind::StorageFull => format!(
            "its old state could not be saved: {error}; make room on the disk that holds the records, as with {}",
            Advice::Forget
        ),
        Unrecorded::Failed(error) => format!("its old state could not be saved: {error}"),
    }
}
