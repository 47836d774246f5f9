//! `firn init`: a starter profile for this project.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use firn_grant::internal::messages::{escaped, shell_word};
use firn_host::trust::USUAL_NAME;
use firn_host::{StarterProfile, as_file_argument};

use crate::output;
use crate::status::{self, Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The file to write, or - for standard output; an existing file is never replaced
    #[arg(default_value = USUAL_NAME)]
    file: PathBuf,
}

pub(crate) fn main(Args { file }: &Args) -> Outcome {
    let starter = StarterProfile::detect(&firn_host::here()?);
    if file == "-" {
        output::print(profile(&starter, USUAL_NAME.as_ref()))?;
        return Ok(status::SUCCESS);
    }
    let name = escaped(file);
    create(file, &profile(&starter, file)).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => Failure::from(format!(
            "{name} already exists; edit it, or name another file: firn init FILE"
        )),
        _ => Failure::from(format!("cannot write {name}: {error}")),
    })?;
    let found: Vec<_> = starter.toolchains.iter().map(|kind| kind.name).collect();
    let project = match found.as_slice() {
        [] => "this project".to_owned(),
        names => names.join(", "),
    };
    let example = example(&starter, file);
    output::tell(format_args!("Wrote {name} for {project}. Try: {example}"));
    Ok(status::SUCCESS)
}

/// A command that uses the profile once it is saved as `file`.
fn example(starter: &StarterProfile, file: &Path) -> String {
    let base = shell_word(as_file_argument(file));
    format!("firn run --base {base} -- {}", starter.usual_command())
}

fn profile(starter: &StarterProfile, file: &Path) -> String {
    let (example, body) = (example(starter, file), starter.text());
    format!(
        "\
# What commands in this project may do. firn loads it only when asked:
#
#     {example}
#
# After `firn trust`, it is the base anywhere in the project, with no flag.
# `firn show --base FILE` prints the result; `firn run --explain` lists what a command lacked.

{body}"
    )
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    // Half a profile would be in the way of the next attempt.
    file.write_all(text.as_bytes()).inspect_err(|_| {
        let _ = fs::remove_file(path);
    })
}
