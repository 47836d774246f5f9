//! `firn engine`: the engine protocol on standard input and output.

use firn_engine::OwnerPolicy;

use crate::launch_args::{LaunchArgs, warn_of};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
Another firn starts this, as in `firn run --engine 'ssh box firn engine' -- make`. The flags given
here limit what that firn's commands may do.")]
pub(crate) struct Args {
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    launch: LaunchArgs,
}

pub(crate) fn main(Args { policy, launch }: &Args) -> Outcome {
    launch.refuse_for_engine()?;
    let mut owner = OwnerPolicy::compose(
        &policy.request(Fallback::Unrestricted),
        launch.protected_audit()?,
    )?;
    warn_of(&owner.ceiling().remarks);
    crate::steering::begin(owner.ceiling(), &["firn".into(), "engine".into()])?;
    firn_engine::serve(owner, launch.options()?).map_err(|error| format!("engine: {error}"))?;
    Ok(status::SUCCESS)
}
