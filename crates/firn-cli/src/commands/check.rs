//! `firn check`: finding mistakes without running anything.

use std::path::{Path, PathBuf};

use firn_lang::{Diagnostic, Findings, Purpose};
use firn_shell::Script;

use super::script;
use crate::launch_args::warn_of;
use crate::output;
use crate::status::{self, Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Also load each file as a profile, and check its rules and paths
    #[arg(long)]
    profile: bool,
    /// The scripts or profiles to check
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let check = if args.profile { is_profile } else { is_script };
    let faulty = args.files.iter().filter(|file| !check(file)).count();
    Ok(if faulty == 0 {
        status::SUCCESS
    } else {
        status::ERROR
    })
}

fn is_script(file: &Path) -> bool {
    let findings = examine(file, Purpose::Script).map_err(|error| script::report(&error));
    findings.is_ok_and(|findings| {
        tell(findings.warnings.iter().chain(&findings.errors));
        findings.errors.is_empty()
    })
}

fn is_profile(file: &Path) -> bool {
    // A pipe can be read only once, and the loader needs it.
    if let Some(Ok(findings)) = file.is_file().then(|| examine(file, Purpose::Profile)) {
        tell(&findings.warnings);
    }
    let checked = firn_host::check_profile(file).map(|remarks| warn_of(&remarks));
    checked
        .map_err(|error| Failure::from(error).report(status::ERROR))
        .is_ok()
}

fn examine(file: &Path, purpose: Purpose) -> Result<Findings, firn_shell::Error> {
    Script::file(file)?.examine(purpose, firn_host::builtin::source)
}

fn tell<'a>(reports: impl IntoIterator<Item = &'a Diagnostic>) {
    let colour = output::messages_are_coloured();
    let reports: Vec<_> = reports.into_iter().map(|it| it.render(colour)).collect();
    if !reports.is_empty() {
        output::tell(reports.join("\n\n"));
    }
}
