//! The `firn` binary: arguments and rendering. It holds no rule about authority.

mod ceiling_in_force;
mod commands;
mod description;
mod engine_args;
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

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    check, completions, diff, doctor, engine, init, learn, lsp, man_pages, mcp, run, script, show,
    trust, why,
};

/// A typed capability shell and sandbox
#[derive(Parser)]
#[command(
    name = "firn",
    version,
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  firn run -- cargo test              write only this project, and see no credentials
  firn run --offline --explain make   list what the command was refused
  firn run --record npm install       then review it with `firn changes`, or `firn undo` it
  firn why write ~/.bashrc            give the verdict and its reason"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    script: script::Args,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run any program confined
    Run(run::Args),
    /// Start a coding agent confined, with a record and approvals
    #[cfg(target_os = "linux")]
    Agent(commands::agent::Args),
    /// List what a recorded run changed
    #[cfg(target_os = "linux")]
    Changes(commands::changes::Args),
    /// Put back what a recorded run changed
    #[cfg(target_os = "linux")]
    Undo(commands::undo::Args),
    /// Take back the last undo
    #[cfg(target_os = "linux")]
    Redo(commands::undo::Args),
    /// List live runs, or recorded ones too
    #[cfg(target_os = "linux")]
    Ps(commands::ps::Args),
    /// Remove the record of a run
    #[cfg(target_os = "linux")]
    Forget(commands::forget::Args),
    /// List what a live run was refused
    #[cfg(target_os = "linux")]
    Log(commands::log::Args),
    /// End a live run
    #[cfg(target_os = "linux")]
    Stop(commands::stop::Args),
    /// Follow all live runs, and answer their questions
    #[cfg(target_os = "linux")]
    Watch(commands::watch::Args),
    /// Widen a live run that was started with --ask
    #[cfg(target_os = "linux")]
    Allow(commands::answer::Args),
    /// Say no to what a live run has asked for
    #[cfg(target_os = "linux")]
    Refuse(commands::answer::Args),
    /// From inside a run, ask its user for more
    #[cfg(target_os = "linux")]
    Ask(commands::ask::Args),
    /// Print the frozen authority, layer by layer
    Show(show::Args),
    /// Say whether a request is permitted, and why
    Why(why::Args),
    /// Parse and type-check scripts or profiles, running nothing
    Check(check::Args),
    /// List what one profile permits and another does not
    Diff(diff::Args),
    /// Write a starter profile for this project
    Init(init::Args),
    /// Make this project's own profile its base, and show what that permits
    Trust(trust::Args),
    /// Run a program confined, and write the least profile that it needed
    Learn(learn::Args),
    /// Give an agent a confined shell, as an MCP server
    Mcp(mcp::Args),
    /// Check and complete scripts and profiles in an editor, as a language server
    Lsp(lsp::Args),
    /// Run what another firn sends with --engine
    Engine(engine::Args),
    /// Find out what this host can enforce
    Doctor(doctor::Args),
    /// Print a completion script for another shell
    Completions(completions::Args),
    /// Write the manual pages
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

fn dispatch(cli: &Cli) -> status::Outcome {
    match &cli.command {
        None => script::main(&cli.script, Cli::command),
        Some(Command::Run(args)) => run::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Changes(args)) => commands::changes::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Undo(args)) => commands::undo::undo(args),
        #[cfg(target_os = "linux")]
        Some(Command::Redo(args)) => commands::undo::redo(args),
        #[cfg(target_os = "linux")]
        Some(Command::Ps(args)) => commands::ps::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Forget(args)) => commands::forget::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Log(args)) => commands::log::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Stop(args)) => commands::stop::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Watch(args)) => commands::watch::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Allow(args)) => commands::answer::allow(args),
        #[cfg(target_os = "linux")]
        Some(Command::Refuse(args)) => commands::answer::refuse(args),
        #[cfg(target_os = "linux")]
        Some(Command::Ask(args)) => commands::ask::main(args),
        #[cfg(target_os = "linux")]
        Some(Command::Agent(args)) => commands::agent::main(args),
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
