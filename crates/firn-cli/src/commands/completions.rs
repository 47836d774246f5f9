//! `firn completions`: a script that teaches another shell firn's flags.

use clap_complete::Shell;

use crate::output;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The shell that will load the script
    shell: Shell,
}

pub(crate) fn main(args: &Args, mut cli: clap::Command) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "firn", &mut script);
    output::print(String::from_utf8_lossy(&script))?;
    Ok(status::SUCCESS)
}
