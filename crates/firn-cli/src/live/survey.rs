//! The user's live runs, as each describes itself.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{io, thread};

use firn_grant::FreezeCtx;
use firn_grant::internal::messages::escaped;
use firn_host::live_directory;
use firn_live::{Entry, Process, Registry, Status, Unreachable};

use super::words;
use crate::output;
use crate::status::Failure;

/// How many runs are asked at a time, so that those which are silent are waited for together.
const AT_ONCE: usize = 64;

pub(crate) struct LiveRun {
    pub(crate) entry: Entry,
    pub(crate) process: Process,
    pub(crate) standing: Standing,
}

pub(crate) enum Standing {
    Answering(Status),
    Silent { cwd: PathBuf },
    OtherVersion { cwd: PathBuf },
}

impl LiveRun {
    pub(crate) fn at(entry: &Entry) -> Result<Self, Unreachable> {
        let described = entry.connect().and_then(|connection| {
            let process = connection.process();
            Ok((process, Standing::Answering(connection.status()?)))
        });
        let (process, standing) = described.or_else(|reason| match reason {
            Unreachable::Silent { process, cwd } => Ok((process, Standing::Silent { cwd })),
            Unreachable::OtherVersion { process, cwd } => {
                Ok((process, Standing::OtherVersion { cwd }))
            }
            other => Err(other),
        })?;
        Ok(Self {
            entry: entry.clone(),
            process,
            standing,
        })
    }

    pub(crate) fn status(&self) -> Option<&Status> {
        match &self.standing {
            Standing::Answering(status) => Some(status),
            _ => None,
        }
    }

    pub(crate) fn cwd(&self) -> &Path {
        match &self.standing {
            Standing::Answering(status) => &status.about.cwd,
            Standing::Silent { cwd } | Standing::OtherVersion { cwd } => cwd,
        }
    }

    /// The working directory has to do for a run that does not say.
    pub(crate) fn project(&self) -> &Path {
        self.status().map_or(self.cwd(), |it| &it.about.project)
    }
}

pub(crate) struct Survey {
    /// The latest first.
    pub(crate) runs: Vec<LiveRun>,
    /// Whether the user's runs seem to be hidden from this process.
    is_shut_out: bool,
}

impl Survey {
    /// Of the runs whose ids begin with `prefix`.
    pub(crate) fn take(ctx: &FreezeCtx, prefix: &str) -> Result<Self, Failure> {
        let mut entries = entries(&registry_of(ctx)?)?;
        entries.retain(|it| it.id.starts_with(prefix));
        let (mut runs, mut is_shut_out) = (Vec::new(), words::seems_confined());
        for some in entries.chunks(AT_ONCE) {
            for (entry, found) in some.iter().zip(ask_together(some)?) {
                match found {
                    Ok(run) => runs.push(run),
                    Err(Unreachable::Ended) => {}
                    Err(Unreachable::LockedOut) => is_shut_out = true,
                    Err(reason) => output::warn(words::unreachable(&entry.id, &reason)),
                }
            }
        }
        runs.sort_by_key(|it| Reverse(it.status().map(|it| it.started)));
        Ok(Self { runs, is_shut_out })
    }

    /// For when nothing was found, which in a sandbox does not mean that there is nothing.
    pub(crate) fn ensure_not_shut_out(&self) -> Result<(), Failure> {
        match self.is_shut_out && self.runs.is_empty() {
            true => Err(words::locked_out().into()),
            false => Ok(()),
        }
    }
}

fn ask_together(entries: &[Entry]) -> io::Result<Vec<Result<LiveRun, Unreachable>>> {
    thread::scope(|scope| {
        let ask = |entry| thread::Builder::new().spawn_scoped(scope, move || LiveRun::at(entry));
        let asking = entries.iter().map(ask).collect::<io::Result<Vec<_>>>()?;
        let answers = asking.into_iter().map(|it| it.join());
        Ok(answers
            .map(|it| it.unwrap_or(Err(Unreachable::Ended)))
            .collect())
    })
}

pub(crate) fn registry_of(ctx: &FreezeCtx) -> Result<Registry, Failure> {
    let unset = || match words::seems_confined() {
        true => words::locked_out(),
        false => "there is nowhere to look for live runs; set HOME or XDG_STATE_HOME".into(),
    };
    Ok(Registry::new(live_directory(ctx).ok_or_else(unset)?))
}

pub(crate) fn entries(registry: &Registry) -> Result<Vec<Entry>, Failure> {
    let failure = |error| match words::seems_confined() {
        true => words::locked_out(),
        false => format!(
            "cannot list the live runs in {}: {error}; make it yours, or set XDG_STATE_HOME",
            escaped(registry.directory())
        ),
    };
    Ok(registry.entries().map_err(failure)?)
}
