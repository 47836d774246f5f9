//! `firn learn`: the least profile that a command needed.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use firn_grant::internal::messages::{escaped, shell_word};
use firn_host::as_file_argument;
use firn_host::learn::{Learner, Lesson};
use tempfile::NamedTempFile;

use super::run;
use crate::launch_args::{begin_run, is_stream, open_stream};
use crate::output;
use crate::policy_args::Fallback;
use crate::status::Outcome;

#[derive(clap::Args, Debug)]
#[group(skip)]
#[command(mut_arg("engine", |flag| flag.hide(true)))]
#[command(after_help = "\
The program runs in the same sandbox as under `firn run`. Use the new profile with
`firn run --base FILE`.")]
pub(crate) struct Args {
    /// The file to write the profile to, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    run: run::Args,
}

pub(crate) fn main(Args { output, run }: &Args) -> Outcome {
    if run.engine.is_given() {
        let advice = "run `firn learn` on that machine";
        return Err(format!("learning cannot cross to an engine; {advice}").into());
    }
    let file = match is_stream(output) {
        true => output.clone(),
        false => path::absolute(output)?,
    };
    let unwritable = |error| format!("cannot write {}: {error}", escaped(output));
    check_writable(&file).map_err(unwritable)?;
    let request = run.policy.request(Fallback::Reasonable);
    let protected = (!is_stream(&file)).then(|| file.clone());
    let policy = run.launch.policy(&request, protected)?;
    let ceiling = begin_run(&policy, &run.command)?;
    let refusals = run.launch.refusals()?;
    let learner = Arc::new(Learner::new(refusals.clone()));
    let mut launcher = run.launch.launcher(ceiling, Some(learner.clone()))?;
    let _proxy = learner.watch_hosts(&mut launcher);

    let status = run::launch(&policy, &launcher, &run.command)?;
    let refused = run
        .launch
        .conclude_all(&refusals, &launcher, &run.command, status);
    let learned = learner.profile(&Lesson {
        ceiling: launcher.ceiling(),
        program: run.command.first().map_or("".as_ref(), AsRef::as_ref),
        status,
        refused: &refused,
    });
    save(&file, &learned).map_err(unwritable)?;
    if status != 0 || !refused.is_empty() {
        let base = match is_stream(output) {
            true => "the profile".into(),
            false => shell_word(as_file_argument(output)),
        };
        let why = match status {
            0 => "the policy refused some of what the command tried",
            _ => "the command failed",
        };
        output::warn(format_args!(
            "{why}, so {base} may be incomplete; see its comments"
        ));
    }
    Ok(status)
}

/// Before the run, so that a long one is not wasted.
fn check_writable(file: &Path) -> io::Result<()> {
    match file {
        _ if is_stream(file) => Ok(()),
        _ if file.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ if file.parent().is_some_and(|directory| !directory.is_dir()) => Err(io::Error::other(
            "its directory does not exist; make that first",
        )),
        // The full error would name a temporary file.
        _ => beside(file).map(drop).map_err(|error| error.kind().into()),
    }
}

/// Whole or not at all, and never through a link.
fn save(file: &Path, text: &str) -> io::Result<()> {
    if is_stream(file) {
        return open_stream(file)?.write_all(text.as_bytes());
    }
    let mut temporary = beside(file)?;
    temporary.write_all(text.as_bytes())?;
    temporary.persist(file)?;
    Ok(())
}

fn beside(file: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o666));
    builder.tempfile_in(file.parent().unwrap_or(file))
}
