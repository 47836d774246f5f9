//! `firn run`: any program, confined.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;

use firn::Policy;
use firn::internal::run_in_foreground;
use firn_engine::{Word, Work};
use firn_host::Launcher;
use firn_sandbox::internal::{Ending, Overrun};

use crate::engine_args::{self, EngineArgs};
use crate::launch_args::{LaunchArgs, warn_of};
use crate::output::{self, DIM};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};

const NO_PROGRAM: &str = "name a program to run";

const KILLED_BY_FILTER: u8 = 128 + firn_process::Signal::SYS.as_raw() as u8;

const ADVICE: &str = match firn_sandbox::internal::decisions::CAN_OBSERVE {
    true => "--explain lists what it refused",
    false => "`firn why` says what it permits",
};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
The sandbox starts from this project's profile if you have accepted it with `firn trust`, and from
`reasonable` otherwise. Under `reasonable`, a program can use the network and change the working
directory and your toolchains' caches, and it cannot read your credentials.

The exit status is the program's, or 125 if firn could not start the sandbox.")]
pub(crate) struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    pub(crate) command: Vec<OsString>,
    #[command(flatten)]
    pub(crate) policy: PolicyArgs,
    #[command(flatten)]
    pub(crate) launch: LaunchArgs,
    #[command(flatten)]
    pub(crate) engine: EngineArgs,
    /// What its user would call the run, where another subcommand has composed the command.
    #[arg(skip)]
    pub(crate) known_as: Option<Vec<OsString>>,
}

pub(crate) fn main(args: &Args) -> Outcome {
    // First, as the keeper gets a copy of whatever this process has read by now.
    #[cfg(target_os = "linux")]
    if !args.engine.is_given() && args.known_as.is_none() {
        firn_sandbox::internal::fork_keeper_early(args.launch.enforcer);
    }
    let request = args.policy.request(Fallback::Reasonable);
    if let Some(remote) = args.engine.attach(&request, Some(&args.launch))? {
        let mut words = args.command.iter().cloned().map(Word::from);
        let name = words.next().ok_or(NO_PROGRAM.to_owned())?;
        let work = Work::Program {
            name,
            args: words.collect(),
        };
        return Ok(engine_args::perform(remote, work, &args.launch)?);
    }
    let known_as = args.known_as.as_ref().unwrap_or(&args.command);
    let policy = args.launch.policy(&request, None)?;
    let (launcher, refusals) = args.launch.start_under(&policy, known_as)?;
    warn_of(&launcher.ceiling().idle_pins());
    let status = launch(&policy, &launcher, &args.command)?;
    match refusals {
        Some(refusals) => {
            drop(
                args.launch
                    .conclude_all(&refusals, &launcher, &args.command, status),
            )
        }
        None => offer_explanation(&launcher, status),
    }
    // The process is about to end, and should not spend its time freeing the policy.
    std::mem::forget(policy);
    Ok(status)
}

pub(crate) fn launch(policy: &Policy, launcher: &Launcher, command: &[OsString]) -> Outcome {
    let Some((program, args)) = command.split_first() else {
        return Err(NO_PROGRAM.to_owned().into());
    };
    let Ending {
        status,
        passed_limit,
    } = run_in_foreground(policy.command(program).args(args), launcher)?;
    if let Some(limit) = passed_limit {
        output::error(Overrun::under(&launcher.ceiling().stack, limit));
    }
    crate::interrupt::note(status.signal());
    Ok(status::of_program(status))
}

/// A time limit is no refusal, nor is a death by any signal but the filter's. Only a person is helped
/// by the hint.
pub(crate) fn offer_explanation(launcher: &Launcher, status: u8) {
    let failed =
        matches!(status, 1..=128 | KILLED_BY_FILTER | u8::MAX) && status != Overrun::TIMED_OUT;
    if failed && launcher.ceiling().stack.is_restrictive() && io::stderr().is_terminal() {
        output::tell(format_args!(
            "{DIM}firn: status {status}; if the sandbox was the cause, {ADVICE}{DIM:#}"
        ));
    }
}
