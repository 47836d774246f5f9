//! `firn show`: the frozen authority.

use firn_engine::Executor;

use crate::description::to_json;
use crate::engine_args::EngineArgs;
use crate::launch_args::LaunchArgs;
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};
use crate::summary::Summary;
use crate::{ceiling_in_force, output};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
This takes the flags of `firn run`, and shows the sandbox that they would make.")]
pub(crate) struct Args {
    /// Print every rule, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    engine: EngineArgs,
    // Accepted, so that a run's flags can be asked about as they stand.
    #[command(flatten)]
    _launch: LaunchArgs,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let request = args.policy.request(Fallback::Reasonable);
    match (args.engine.attach(&request, None)?, args.json) {
        (Some(remote), true) => output::print_json(&remote.show()?.json),
        (Some(remote), false) => output::print(remote.show()?.text),
        (None, true) => output::print_json(&to_json(&ceiling_in_force::under(&args.policy)?)),
        (None, false) => output::print(Summary(&ceiling_in_force::under(&args.policy)?)),
    }?;
    Ok(status::SUCCESS)
}
