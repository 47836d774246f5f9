//! `firn FILE`, `firn -c CODE`, and a script on standard input.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use firn_engine::Work;
use firn_grant::internal::messages::{escaped, nearest};
use firn_host::{PolicyRequest, builtin};
use firn_lang::{Builtin, Diagnostic};
use firn_shell::{Config, PackedScript, Script, Session};

use super::run::offer_explanation;
use crate::engine_args::{self, EngineArgs};
use crate::launch_args::LaunchArgs;
use crate::output::{self, DIM};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Run the first argument as code, not as the name of a file
    #[arg(short = 'c', requires = "words")]
    code: bool,
    /// Print each command on standard error before it runs
    #[arg(long, conflicts_with = "engine")]
    trace: bool,
    /// A script and its arguments; without one, the shell reads standard input
    #[arg(trailing_var_arg = true, value_name = "FILE")]
    words: Vec<OsString>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    launch: LaunchArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Args {
    fn as_command(&self) -> Vec<OsString> {
        let firn = ["firn"].into_iter().chain(self.code.then_some("-c"));
        firn.map(Into::into).chain(self.words.clone()).collect()
    }

    fn traced(&self, mut config: Config) -> Config {
        if self.trace {
            config.trace = Some(Arc::new(|line| {
                output::tell(format_args!("{DIM}{line}{DIM:#}"))
            }));
        }
        config
    }
}

/// `cli` describes the subcommands, in case the script's name was meant as one.
pub(crate) fn main(args: &Args, cli: fn() -> clap::Command) -> Outcome {
    let script = match args.words.first() {
        Some(code) if args.code => Ok(Script::text("-c", &text(code)?)),
        Some(file) if file != "-" => Script::file(script_path(file, cli)?),
        None if io::stdin().is_terminal() && args.engine.is_given() => {
            let advice = "give a script, or run firn there: ssh -t box firn";
            return Err(format!("the prompt cannot cross to an engine; {advice}").into());
        }
        None if io::stdin().is_terminal() => return interactive(args),
        _ => Script::stdin(),
    };
    let script = match script {
        Ok(script) => script,
        Err(error) => return Ok(report(&error)),
    };
    let words = args.words.iter().skip(1).map(|word| text(word));
    let words = words.collect::<Result<_, _>>()?;
    let request = args.policy.request(Fallback::Unrestricted);
    if args.engine.is_given() {
        return run_on_engine(&script, words, &request, args);
    }
    let (launcher, refusals) = args.launch.start(&request, &args.as_command())?;
    let launcher = launcher.offering_pipes(&args.words);

    let result = Session::new(args.traced(launcher.shell(words))).run_main(&script, warn);
    let status = result.as_ref().map_or_else(report, |()| status::SUCCESS);
    crate::interrupt::note(result.as_ref().err().and_then(firn_shell::Error::signal));
    match refusals {
        Some(refusals) => drop(
            args.launch
                .conclude_all(&refusals, &launcher, &args.words, status),
        ),
        None if status != status::ERROR && result.is_err_and(|error| !error.is_quiet()) => {
            offer_explanation(&launcher, status);
        }
        None => {}
    }
    Ok(status)
}

fn run_on_engine(
    script: &Script,
    words: Vec<String>,
    request: &PolicyRequest,
    Args { engine, launch, .. }: &Args,
) -> Outcome {
    let (sources, review) = match PackedScript::pack(script, builtin::source) {
        Ok(packed) => packed,
        Err(error) => return Ok(report(&error)),
    };
    let Some(remote) = engine.attach_knowing(request, Some(launch), review.later_words)? else {
        return Ok(status::ERROR);
    };
    // It would take a new builtin for a program, halfway through the script.
    if let Some(feature) = review
        .later_feature
        .filter(|_| !remote.knows(Builtin::ScriptPath.name()))
    {
        let advice = "upgrade firn on the engine's machine";
        return Err(
            format!("the engine is too old to know `{feature}`, so nothing ran; {advice}").into(),
        );
    }
    let uses_a_base = builtin::is_too_new_for_first_release(&sources.text());
    let sources = match uses_a_base && !remote.knows("tool-places") {
        true => match PackedScript::pack(script, builtin::source_for_first_release) {
            Ok((sources, _)) => sources,
            Err(error) => return Ok(report(&error)),
        },
        false => sources,
    };
    // Part of the script may have run by then, which status 2 would deny.
    let outcome = engine_args::perform(
        remote,
        Work::Script {
            sources,
            args: words,
        },
        launch,
    );
    Ok(outcome.unwrap_or_else(|error| Failure::from(error).report(1)))
}

fn interactive(args: &Args) -> Outcome {
    let request = args.policy.request(Fallback::Unrestricted);
    let (launcher, refusals) = args.launch.start(&request, &args.as_command())?;
    let explain = || {
        if let Some(refusals) = &refusals {
            args.launch.conclude(refusals);
        }
    };
    crate::interactive::run(args.traced(launcher.shell(Vec::new())), &explain)
}

/// A script's standard error may be read by a program that is older than these warnings.
fn warn(warning: &Diagnostic) {
    if io::stderr().is_terminal() {
        output::tell(warning.render(output::messages_are_coloured()));
    }
}

/// Prints a script's error, and gives its exit status.
pub(crate) fn report(error: &firn_shell::Error) -> u8 {
    if !error.is_quiet() {
        output::tell(error.render(output::messages_are_coloured()));
    }
    error.status()
}

fn text(word: &OsStr) -> Result<String, Failure> {
    let text = word.to_str().map(str::to_owned);
    let advice = "a script's strings are UTF-8; `firn run` passes any bytes to a program";
    Ok(text.ok_or_else(|| format!("the argument {} is not UTF-8: {advice}", escaped(word)))?)
}

/// A word that names no file was more likely meant as a subcommand. So was a subcommand's own name,
/// though a confined program may have left a file of that name.
fn script_path(word: &OsStr, cli: fn() -> clap::Command) -> Result<&Path, Failure> {
    let path = Path::new(word);
    let Some(word) = word.to_str().filter(|word| !word.contains(['.', '/'])) else {
        return Ok(path);
    };
    let cli = cli();
    let name = escaped(word);
    let meant = nearest(word, cli.get_subcommands().map(|c| c.get_name()));
    let advice = match meant {
        Some(meant) if meant == word && path.exists() => {
            let advice = format!("its flags go after it, and the script is ./{name}");
            return Err(format!("{name} is a subcommand; {advice}").into());
        }
        _ if path.exists() => return Ok(path),
        Some(meant) if meant == word => format!("flags go after the subcommand: firn {name} FLAGS"),
        Some(meant) => format!("did you mean `firn {meant}`?"),
        None => format!("to confine a program, write `firn run {name}`"),
    };
    Err(format!("there is no script named {name}; {advice}").into())
}
