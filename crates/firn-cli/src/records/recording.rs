//! The record of this process's own run.

mod summary;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use firn_grant::internal::authoring::{git_directories, project_root};
use firn_grant::internal::enforcer::{tree_order, within};
use firn_grant::internal::messages::escaped;
use firn_host::{Ceiling, run_id};
use firn_journal::{About, Journal, Store, Unrecorded};

use super::choice::store_of;
use super::words;
use crate::output::{self, DIM};
use crate::status::Failure;

/// A program may go on to meet the same refusal at thousands of paths.
const MOST_COMPLAINTS: usize = 10;

static RECORDING: OnceLock<(Store, Arc<Journal>)> = OnceLock::new();
static AGENT: OnceLock<String> = OnceLock::new();

/// Has the run end with a line that sums up what this agent changed, wherever standard error leads.
pub(crate) fn sum_up_for(agent: &str) {
    let _ = AGENT.set(agent.into());
}

/// `more` are the directories to record besides the project.
pub(crate) fn begin(
    ceiling: &mut Ceiling,
    more: &[PathBuf],
    limit: u64,
    command: &[OsString],
) -> Result<(), Failure> {
    let (ctx, store) = (&ceiling.ctx, store_of(&ceiling.ctx)?);
    let project = project_root(ctx);
    let git_directories = git_directories(&project);
    let mut trees = (more.iter().map(|it| directory(it))).collect::<Result<Vec<_>, _>>()?;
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
    let journal = store.begin(run_id(), &about, limit, complainer(about.clone()));
    let advice = "set XDG_STATE_HOME to a directory that you may write, or leave out --record";
    let journal = Arc::new(journal.map_err(|error| format!("{error}; {advice}"))?);
    ceiling.stack = ceiling.stack.with_witness(journal.clone());
    let _ = RECORDING.set((store, journal));
    Ok(())
}

/// It may be a build's output, which is not there yet.
fn directory(named: &Path) -> Result<PathBuf, Failure> {
    let real = || match named.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(io::ErrorKind::NotADirectory.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound && !named.is_symlink() => {
            let absolute = std::path::absolute(named)?;
            let (parent, name) = absolute.parent().zip(absolute.file_name()).ok_or(error)?;
            Ok(parent.canonicalize()?.join(name))
        }
        Err(error) => Err(error),
    };
    let advice = match named.starts_with("~") {
        true => "a shell does not expand ~ there, so write $HOME",
        false => "name a directory, or a new name in one",
    };
    Ok(real()
        .map_err(|error: io::Error| format!("--record={}: {error}; {advice}", escaped(named)))?)
}

fn complainer(about: About) -> impl Fn(&Path, &Unrecorded) + Send + Sync + RefUnwindSafe {
    let told = Mutex::new(HashSet::new());
    move |path, why| {
        let mut told = told.lock().unwrap_or_else(PoisonError::into_inner);
        if told.len() == MOST_COMPLAINTS || !told.insert(path.to_owned()) {
            return;
        }
        let why = match why {
            Unrecorded::PastLimit(limit) => format!(
                "the record would pass its limit of {}; raise that with --record-limit",
                words::size(*limit)
            ),
            Unrecorded::HoldsTree => {
                "undo could not put back a directory above a recorded one".into()
            }
            Unrecorded::Failed(error) if error.kind() == io::ErrorKind::StorageFull => format!(
                "its old state could not be saved: {error}; make room on the disk that holds the records, as with `firn forget`"
            ),
            Unrecorded::Failed(error) => format!("its old state could not be saved: {error}"),
        };
        let path = words::path(&about, path);
        output::error(format_args!("refused a change to {path}, as {why}"));
        if told.len() == MOST_COMPLAINTS {
            output::error("more changes may be refused, and they will not be named");
        }
    }
}

/// Call it once every sandbox has ended.
pub(crate) fn finish() {
    let Some((store, journal)) = RECORDING.get() else {
        return;
    };
    match (journal.finish(), AGENT.get()) {
        (Ok(_), Some(agent)) => output::tell(summary::line(agent, store)),
        (Ok(true), None) if io::stderr().is_terminal() => output::tell(format_args!(
            "{DIM}firn: recorded as run {}; see `firn changes`, or `firn undo`{DIM:#}",
            run_id()
        )),
        (Ok(_), None) => {}
        (Err(error), _) => output::warn(format_args!(
            "the record of run {} lacks its end: {error}; it can be undone as a killed run can",
            run_id()
        )),
    }
    store.expire();
}
