//! The `firn` binary: arguments and rendering. It holds no rule about authority.

#![allow(dead_code, reason = "the subcommands are not connected yet")]

mod net_args;
mod policy_args;
mod status;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use crate::policy_args::PolicyArgs;

/// A typed capability shell and sandbox
#[derive(Parser)]
#[command(name = "firn", version)]
enum Cli {
    /// Run a program confined
    Run {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
        #[command(flatten)]
        policy: PolicyArgs,
    },
}

fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(_) => {
            eprintln!("firn: this build cannot run programs yet");
            status::NOT_LAUNCHED.into()
        }
        Err(error) => usage(&error).into(),
    }
}

/// Prints help or a usage error. Where the exit status is a program's, firn's own must differ.
fn usage(error: &clap::Error) -> u8 {
    error.print().ok();
    let wraps_a_program = std::env::args_os()
        .nth(1)
        .is_some_and(|word| word == "run" || word == "learn");
    match (error.use_stderr(), wraps_a_program) {
        (false, _) => status::SUCCESS,
        (true, true) => status::NOT_LAUNCHED,
        (true, false) => status::ERROR,
    }
}
