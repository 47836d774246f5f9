//! Which live run a subcommand is about.

use clap::builder::NonEmptyStringValueParser;
use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::{project_root, repository_root};
use firn_grant::internal::messages::escaped;
use firn_live::Entry;

use super::survey::{LiveRun, Survey};
use super::words;
use crate::records::choice::choose_among;
use crate::status::Failure;

#[derive(clap::Args, Debug)]
pub(crate) struct LiveRunArg {
    /// Choose a run by the id that `firn ps` lists; not needed if this project has only one
    #[arg(long, global = true, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    run: Option<String>,
}

impl LiveRunArg {
    pub(crate) fn chosen(&self, ctx: &FreezeCtx) -> Result<Entry, Failure> {
        let survey = Survey::take(ctx, self.run.as_deref().unwrap_or_default())?;
        survey.ensure_not_shut_out()?;
        let all = Vec::from_iter(&survey.runs);
        let among = |why: &str, runs: &[&LiveRun]| {
            Err(choose_among(why, runs.iter().copied().map(words::run)))
        };
        if let Some(id) = &self.run {
            let none = format!("no live run has the id {}", escaped(id));
            return match all[..] {
                [] => Err(format!("{none}; `firn ps` lists them").into()),
                [only] => Ok(only.entry.clone()),
                _ => among("several ids begin so", &all),
            };
        }
        let project = escaped(project_root(ctx));
        match &of_this_project(ctx, &all)[..] {
            [only] => Ok(only.entry.clone()),
            [] if all.is_empty() => Err("no run is live; `firn run` starts one".to_owned().into()),
            [] => among(&format!("no run in {project} is live"), &all),
            several => among(&format!("several runs in {project} are live"), several),
        }
    }
}

fn of_this_project<'a>(ctx: &FreezeCtx, all: &[&'a LiveRun]) -> Vec<&'a LiveRun> {
    let (cwd, project, repository) = (ctx.cwd(), project_root(ctx), repository_root(ctx));
    let those =
        |fits: &dyn Fn(&LiveRun) -> bool| Vec::from_iter(all.iter().copied().filter(|it| fits(it)));
    let project_of = |run: &LiveRun| match run.status() {
        Some(status) => status.about.project.clone(),
        None => project_root(&FreezeCtx::new(run.cwd(), std::env::vars_os())),
    };
    // The run may have removed or made a `.git`, and so moved the project's root.
    let exact = those(&|it| project_of(it) == project || it.cwd() == cwd);
    if !exact.is_empty() || repository.is_some() {
        return exact;
    }
    // Outside a repository, the project is the nearest one around this directory.
    let around = all.iter().map(|it| it.project());
    let nearest = around.filter(|it| cwd.starts_with(it)).max();
    those(&|it| Some(it.project()) == nearest)
}
