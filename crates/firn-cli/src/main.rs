//! The `firn` binary: arguments and rendering. It holds no rule about authority.

mod ceiling_in_force;
mod commands;
mod description;
mod engine_args;
mod help;
mod interactive;
mod interrupt;
mod launch_args;
mod live;
mod output;
mod policy_args;
mod record_args;
#[cfg(target_os = "linux")]
mod records;
mod setting_args;
mod settings;
mod status;
mod steering;
mod summary;
mod wording;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    agent, answer, ask, changes, check, completions, diff, doctor, engine, forget, init, learn,
    log, lsp, man_pages, mcp, ps, run, script, show, stop, trust, undo, watch, why,
};

/// A sandbox for any command, and a typed shell whose scripts say what they may touch
#[derive(Parser)]
#[command(name = "firn", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    script: script::Args,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a program in a sandbox
    Run(run::Args),
    /// Start a coding agent in a sandbox, and record its changes so that you can undo them
    Agent(agent::Args),
    /// List the files that a recorded run changed
    Changes(changes::Args),
    /// Restore the files that a recorded run changed
    Undo(undo::Args),
    /// Bring back the changes that the last undo removed
    Redo(undo::Args),
    /// List the runs in progress
    Ps(ps::Args),
    /// Delete the record of a run, and leave your files as they are
    Forget(forget::Args),
    /// List what a run has been refused so far
    Log(log::Args),
    /// End a run
    Stop(stop::Args),
    /// Follow all runs on one screen, and answer their requests for more access
    Watch(watch::Args),
    /// Give more access to an agent, or to a run that was started with --ask
    Allow(answer::Args),
    /// Turn down a run's request for more access
    Refuse(answer::Args),
    /// From inside a sandbox, ask the user for more access
    Ask(ask::Args),
    /// Print what a sandbox would permit and forbid
    Show(show::Args),
    /// Say whether one action would be permitted, and which rule decides that
    Why(why::Args),
    /// Find the mistakes in scripts or profiles without running them
    Check(check::Args),
    /// Compare what two profiles permit
    Diff(diff::Args),
    /// Write a starter profile for this project
    Init(init::Args),
    /// Accept this project's profile, so that firn uses it here by default
    Trust(trust::Args),
    /// Run a program, and write a profile that permits only what it used
    Learn(learn::Args),
    /// Start an MCP server that gives an agent a sandboxed shell
    Mcp(mcp::Args),
    /// Start a language server that checks scripts and profiles in your editor
    Lsp(lsp::Args),
    /// Run the commands that another firn sends here with --engine
    Engine(engine::Args),
    /// Test what firn can enforce on this machine
    Doctor(doctor::Args),
    /// Print a script that lets bash, zsh or another shell complete firn's flags
    Completions(completions::Args),
    /// Write firn's manual pages into a directory
    ManPages(man_pages::Args),
}

fn main() -> ExitCode {
    wording::choose();
    if let Some(code) = firn_shell::run_bundled_tool() {
        return code;
    }
    let outcome = match Cli::try_parse() {
        Ok(cli) => dispatch(&cli),
        Err(usage) => {
            let usage = with_first_page(usage);
            let _ = usage.print();
            Ok(if usage.use_stderr() {
                own_failure()
            } else {
                status::SUCCESS
            })
        }
    };
    let approvals = steering::end();
    #[cfg(target_os = "linux")]
    {
        firn_sandbox::internal::await_keepers();
        live::own_run::finish();
        records::recording::finish();
    }
    steering::tell_of_approvals(&approvals);
    interrupt::pass_on();
    outcome
        .unwrap_or_else(|failure| failure.report(own_failure()))
        .into()
}

/// Parses again if help was asked for, now with the page that is too slow to make for every start.
fn with_first_page(usage: clap::Error) -> clap::Error {
    let again = || help::by_job(Cli::command()).try_get_matches().err();
    let is_help = usage.kind() == ErrorKind::DisplayHelp;
    is_help.then(again).flatten().unwrap_or(usage)
}

fn dispatch(cli: &Cli) -> status::Outcome {
    match &cli.command {
        None => script::main(&cli.script, Cli::command),
        Some(Command::Run(args)) => run::main(args),
        Some(Command::Changes(args)) => changes::main(args),
        Some(Command::Undo(args)) => undo::undo(args),
        Some(Command::Redo(args)) => undo::redo(args),
        Some(Command::Ps(args)) => ps::main(args),
        Some(Command::Forget(args)) => forget::main(args),
        Some(Command::Log(args)) => log::main(args),
        Some(Command::Stop(args)) => stop::main(args),
        Some(Command::Watch(args)) => watch::main(args),
        Some(Command::Allow(args)) => answer::allow(args),
        Some(Command::Refuse(args)) => answer::refuse(args),
        Some(Command::Ask(args)) => ask::main(args),
        Some(Command::Agent(args)) => agent::main(args),
        Some(Command::Show(args)) => show::main(args),
        Some(Command::Why(args)) => why::main(args),
        Some(Command::Check(args)) => check::main(args),
        Some(Command::Diff(args)) => diff::main(args),
        Some(Command::Init(args)) => init::main(args),
        Some(Command::Trust(args)) => trust::main(args),
        Some(Command::Learn(args)) => learn::main(args),
        Some(Command::Mcp(args)) => mcp::main(args),
        Some(Command::Lsp(args)) => lsp::main(args),
        Some(Command::Engine(args)) => engine::main(args),
        Some(Command::Doctor(args)) => doctor::main(args),
        Some(Command::Completions(args)) => completions::main(args, Cli::command()),
        Some(Command::ManPages(args)) => man_pages::main(args, Cli::command()),
    }
}

/// Where the exit status is normally a program's, firn's own must stand out from the usual ones.
fn own_failure() -> u8 {
    match std::env::args_os().nth(1) {
        Some(word) if word == "run" || word == "agent" || word == "learn" => status::NOT_LAUNCHED,
        _ => status::ERROR,
    }
}
