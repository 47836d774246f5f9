//! `firn ask`: a program's question to the user of the run that it is inside.

use std::time::Duration;

use firn_host::{USUAL_WAIT, here};
use firn_sandbox::internal::{Petition, ask_outside, is_inside_a_run};

use super::answer::Request;
use crate::output;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(
    subcommand_value_name = "REQUEST",
    subcommand_help_heading = "Requests",
    disable_help_subcommand = true
)]
#[command(after_help = "\
This works inside `firn agent`, and inside a run that was started with --ask. The exit status is 0
if the user allows the request, and 1 if the user refuses it or does not answer.")]
pub(crate) struct Args {
    #[command(subcommand)]
    request: Request,
    /// Tell the user why the access is needed
    #[arg(long, value_name = "TEXT", global = true, allow_hyphen_values = true)]
    reason: Option<String>,
    /// How long to wait for an answer [default: 120]
    #[arg(long, value_name = "SECONDS", global = true, value_parser = seconds)]
    wait: Option<Duration>,
}

fn seconds(word: &str) -> Result<Duration, &'static str> {
    let time = word
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    time.ok_or("give a number of seconds, such as 30, or 0 not to wait")
}

pub(crate) fn main(args: &Args) -> Outcome {
    if !is_inside_a_run() {
        let advice = "from outside, `firn allow` widens a run that was started with --ask";
        return Err(format!("only a program inside a run can ask; {advice}").into());
    }
    let petition = Petition {
        wish: args.request.wish(&here()?),
        reason: args.reason.clone(),
        wait: args.wait.unwrap_or(USUAL_WAIT),
    };
    let answer = ask_outside(petition)?;
    match &answer {
        Ok(()) => output::print("allowed\n")?,
        Err(why) => output::error(why),
    }
    Ok(status::answer(answer.is_ok()))
}
