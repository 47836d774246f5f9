//! Which record a subcommand is about, and which paths in it.

use std::cmp::Reverse;
use std::path::{Component, Path, PathBuf};

use firn::internal::store_of;
use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::{project_root, repository_root};
use firn_grant::internal::messages::escaped;
use firn_host::here;
use firn_journal::{About, Error, Listed, Record, Store};
use firn_sandbox::internal::is_inside_a_run;

use super::words;
use crate::status::Failure;

#[derive(clap::Args, Debug)]
pub(crate) struct RunArg {
    /// Choose a run by the id that `firn ps --all` lists
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) run: Option<String>,
}

/// The user's directory and environment.
pub(crate) fn users_place() -> Result<FreezeCtx, Failure> {
    // The run may have removed the directory that its user is in.
    let former = || Some(PathBuf::from(std::env::var_os("PWD")?)).filter(|it| it.is_absolute());
    let former = |error| {
        former()
            .map(|it| FreezeCtx::new(&it, std::env::vars_os()))
            .ok_or(error)
    };
    Ok(here().or_else(former)?)
}

/// A directory of the store, and what could be read of it.
pub(crate) struct Candidate {
    pub(crate) listed: Listed,
    pub(crate) record: Result<Record, Error>,
}

impl Candidate {
    pub(crate) fn record(&self) -> Result<&Record, Failure> {
        self.record
            .as_ref()
            .map_err(|it| failure(&self.listed.id, it))
    }
}

pub(crate) fn failure(id: &str, error: &Error) -> Failure {
    let advice = match error {
        Error::Io { .. } | Error::Damaged { .. } => format!(
            "the record was left as it is; choose another with --run, or remove it with `firn forget --run {}`",
            escaped(id)
        ),
        Error::Newer { .. } => {
            "it was left as it is; upgrade firn, or choose another with --run".into()
        }
        Error::Live(_) => "end it first".into(),
        Error::Busy(_) => "try again when that has finished".into(),
    };
    format!("{error}; {advice}").into()
}

pub(crate) struct Records {
    pub(crate) store: Store,
    pub(crate) ctx: FreezeCtx,
}

impl Records {
    pub(crate) fn here() -> Result<Self, Failure> {
        let ctx = users_place()?;
        let store = store_of(&ctx)?;
        Ok(Self { store, ctx })
    }

    /// The latest first.
    pub(crate) fn all(&self) -> Result<Vec<Candidate>, Failure> {
        let listed = self.store.list().map_err(|error| error.to_string())?;
        let open = |listed: Listed| Candidate {
            record: self.store.open(&listed.id),
            listed,
        };
        let mut all: Vec<_> = listed.into_iter().map(open).collect();
        all.sort_by_key(|it| {
            Reverse(
                it.record
                    .as_ref()
                    .map_or(it.listed.written, |it| it.started),
            )
        });
        Ok(all)
    }

    /// The one that is named, or else this project's, with any that cannot be read and so may be.
    /// There is at least one.
    pub(crate) fn chosen(&self, RunArg { run }: &RunArg) -> Result<Vec<Candidate>, Failure> {
        if is_inside_a_run() && self.all().map_or(true, |it| it.is_empty()) {
            let why = "the records of runs are hidden inside a sandbox; use a terminal outside it";
            return Err(why.to_owned().into());
        }
        let (mut all, project) = (self.all()?, project_root(&self.ctx));
        let Some(id) = run else {
            // The run may have removed or made a `.git`, and so moved the project's root.
            let cwd = self.ctx.cwd();
            let is_exact = |it: &About| it.project == project || it.cwd == cwd;
            // Outside a repository, the project is the nearest recorded directory around this one.
            let abouts = || {
                all.iter()
                    .filter_map(|it| Some(&it.record.as_ref().ok()?.about))
            };
            let is_lost = !abouts().any(is_exact) && repository_root(&self.ctx).is_none();
            let around = abouts()
                .map(|it| &it.project)
                .filter(|it| is_lost && cwd.starts_with(it));
            let around = around.max().cloned();
            let is_here = |it: &About| is_exact(it) || around.as_ref() == Some(&it.project);
            all.retain(|it| it.record.as_ref().map_or(true, |it| is_here(&it.about)));
            let advice = "start one with --record, or see `firn ps --all` for other projects'";
            let none = || format!("no run in {} has a record; {advice}", escaped(&project));
            return Ok(Some(all).filter(|it| !it.is_empty()).ok_or_else(none)?);
        };
        all.retain(|it| it.listed.id.starts_with(id));
        match all.len() {
            0 => Err(format!(
                "no record has the id {}; `firn ps --all` lists them",
                escaped(id)
            )
            .into()),
            1 => Ok(all),
            _ => Err(ambiguous("several ids begin so", &all)),
        }
    }

    /// Links are followed only on the way to a recorded directory, as the run may have made the rest.
    pub(crate) fn real_paths(&self, about: &About, named: &[PathBuf]) -> Vec<PathBuf> {
        let step = |mut real: PathBuf, part: Component<'_>| {
            match part {
                Component::ParentDir => drop(real.pop()),
                part => real.push(part),
            }
            let followed = (!about.covers(&real)).then(|| real.canonicalize().ok());
            followed.flatten().unwrap_or(real)
        };
        let real = |path: &Path| {
            self.ctx
                .cwd()
                .join(path)
                .components()
                .fold(PathBuf::new(), step)
        };
        named.iter().map(|path| real(path)).collect()
    }
}

pub(crate) fn ambiguous<'a>(why: &str, all: impl IntoIterator<Item = &'a Candidate>) -> Failure {
    let line = |it: &Candidate| match &it.record {
        Ok(record) => words::run(record),
        Err(error) => format!("run {} ({error})", escaped(&it.listed.id)),
    };
    choose_among(why, all.into_iter().map(line))
}

pub(crate) fn choose_among(why: &str, runs: impl Iterator<Item = String>) -> Failure {
    let lines: String = runs.map(|run| format!("\n  {run}")).collect();
    format!("{why}; choose one with --run ID:{lines}").into()
}
