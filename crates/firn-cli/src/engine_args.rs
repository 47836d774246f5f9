//! `--engine`, and what the subcommands that take it share.

use std::collections::BTreeSet;

use clap::builder::NonEmptyStringValueParser;
use firn_engine::{EngineError, Job, Remote, Work};
use firn_host::PolicyRequest;

use crate::help::heading;
use crate::launch_args::LaunchArgs;
use crate::output;
use crate::status::Failure;

#[derive(clap::Args, Debug)]
#[command(next_help_heading = heading::ENGINE)]
pub(crate) struct EngineArgs {
    /// Do the work in the firn that COMMAND starts, such as 'ssh box firn engine'
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    engine: Option<String>,
}

impl EngineArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.engine.is_some()
    }

    /// The request, bound on the engine, if the flag names one.
    pub(crate) fn attach(
        &self,
        request: &PolicyRequest,
        launch: Option<&LaunchArgs>,
    ) -> Result<Option<Remote>, Failure> {
        self.attach_knowing(request, launch, BTreeSet::new())
    }

    /// The same, for work whose grants use these words.
    pub(crate) fn attach_knowing(
        &self,
        request: &PolicyRequest,
        launch: Option<&LaunchArgs>,
        words: BTreeSet<&'static str>,
    ) -> Result<Option<Remote>, Failure> {
        let Some(command) = &self.engine else {
            return Ok(None);
        };
        launch.map_or(Ok(()), LaunchArgs::refuse_for_engine)?;
        let pins = (!request.pins.is_empty()).then_some("--resolve");
        let local = pins.or(launch.and_then(LaunchArgs::local_flag));
        if let Some(flag) = local {
            let advice = format!("give it to the engine: --engine '… firn engine {flag} …'");
            return Err(format!("{flag} is about the machine that runs the program, so it cannot cross to an engine; {advice}").into());
        }
        let (remote, warnings) = Remote::attach(command, request, words)?;
        warnings.iter().for_each(output::warn);
        Ok(Some(remote))
    }
}

/// Does the work with this process's streams and signals, and gives its status.
pub(crate) fn perform(remote: Remote, work: Work, launch: &LaunchArgs) -> Result<u8, EngineError> {
    let job = Job {
        work,
        grant: None,
        explain: launch.explain,
    };
    let outcome = firn_engine::run_in_foreground(remote, &job)?;
    if !outcome.refusals.is_empty() {
        output::error(format_args!("the policy refused:\n{}", outcome.refusals));
    }
    Ok(outcome.status)
}
