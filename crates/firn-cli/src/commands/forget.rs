//! `firn forget`: removing records.

use crate::output;
use crate::records::choice::{Records, RunArg, ambiguous, failure};
use crate::records::words;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Delete the records of all of this project's runs
    #[arg(long, conflicts_with = "run")]
    all: bool,
    #[command(flatten)]
    run: RunArg,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let records = Records::here()?;
    let candidates = records.chosen(&args.run)?;
    if candidates.len() > 1 && !args.all {
        let why = "this project has several records, which --all would remove";
        return Err(ambiguous(why, &candidates));
    }
    let mut status = status::SUCCESS;
    for candidate in &candidates {
        let id = &candidate.listed.id;
        // One that cannot be read may be another project's, so it must be named.
        let name = match candidate.record() {
            Err(_) if args.run.run.is_some() => Ok(format!("run {id}")),
            record => record.map(words::run),
        };
        let forget = |name| match records.store.forget(&candidate.listed.id) {
            Ok(()) => Ok(name),
            Err(error) => Err(failure(id, &error)),
        };
        match name.and_then(forget) {
            Ok(name) => output::print(format_args!("Forgot {name}.\n"))?,
            Err(failure) => status = failure.report(status::ERROR),
        }
    }
    Ok(status)
}
