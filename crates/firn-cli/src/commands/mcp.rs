//! `firn mcp`: an MCP server on standard input and output.

use std::sync::Arc;

use firn_engine::mcp::Extras;
use firn_engine::{Executor, Local};

use crate::engine_args::EngineArgs;
use crate::launch_args::{LaunchArgs, begin_run};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
An agent starts this itself, and talks to it on standard input and output.")]
pub(crate) struct Args {
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    launch: LaunchArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

pub(crate) fn main(
    Args {
        policy,
        launch,
        engine,
    }: &Args,
) -> Outcome {
    let request = policy.request(Fallback::Reasonable);
    let mut extras = Extras::default();
    let executor: Arc<dyn Executor> = match engine.attach(&request, Some(launch))? {
        Some(remote) => Arc::new(remote),
        None => {
            firn_process::terminal::leave();
            let policy = launch.policy(&request, None)?;
            let ceiling = begin_run(&policy, &["firn".into(), "mcp".into()])?;
            extras.asking = launch.ask.then(|| Arc::clone(&ceiling));
            #[cfg(target_os = "linux")]
            if launch.recording.is_given() {
                extras.changes = Some(super::changes::of_own_run);
            }
            Arc::new(Local::new(
                Arc::unwrap_or_clone(ceiling),
                launch.options()?,
            )?)
        }
    };
    firn_engine::mcp::serve(executor, extras)?;
    Ok(status::SUCCESS)
}
