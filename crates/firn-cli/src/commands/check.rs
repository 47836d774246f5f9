//! `firn check`: finding mistakes without running anything.

use std::path::{Path, PathBuf};

use firn_shell::Script;

use super::script;
use crate::launch_args::warn_of;
use crate::status::{self, Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Also evaluate, decode and freeze each file as a profile
    #[arg(long)]
    profile: bool,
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
    let checked = Script::file(file)
        .and_then(|script| firn_shell::check(&script, firn_host::builtin::source));
    checked.map_err(|error| script::report(&error)).is_ok()
}

fn is_profile(file: &Path) -> bool {
    let checked = firn_host::check_profile(file).map(|remarks| warn_of(&remarks));
    checked
        .map_err(|error| Failure::from(error).report(status::ERROR))
        .is_ok()
}
