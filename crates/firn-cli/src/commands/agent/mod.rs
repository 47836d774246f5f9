//! `firn agent`: the `firn run` that a coding agent needs, spelled out and started.

mod access;
mod address;
mod dry_run;
mod installation;
mod invocation;
mod kit;
mod knowledge;
mod settings;
mod user_flags;

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::find_program;

use self::access::Access;
use self::invocation::Invocation;
use self::knowledge::Agent;
use self::user_flags::UserFlags;
use super::run;
use crate::output;
use crate::status::{Outcome, SUCCESS};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
The agent can change this project, and can reach only its provider and the package registries. When
it asks for more, answer with `firn watch` in another terminal. When it ends, review its work with
`firn changes`, and take the work back with `firn undo`.")]
pub(crate) struct Args {
    /// The agent to start
    #[arg(value_parser = PossibleValuesParser::new(knowledge::names()))]
    name: String,
    /// Arguments for the agent itself
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
    /// Print the equivalent `firn run` command, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Start the agent even if firn finds no API key or login for it
    #[arg(long)]
    keyless: bool,
    #[command(flatten)]
    flags: UserFlags,
}

#[derive(Parser)]
#[command(name = "firn run", no_binary_name = true)]
struct Run {
    #[command(flatten)]
    args: run::Args,
}

pub(crate) fn main(args: &Args) -> Outcome {
    if args.flags.has("capabilities") {
        let why = "it leaves no base for the agent's fragment to join; use --base and --restrict";
        return Err(format!("--capabilities cannot be used here, as {why}").into());
    }
    if !args.dry_run {
        if firn_sandbox::internal::is_inside_a_run() {
            let why = "only the outermost firn keeps a record and takes approvals";
            return Err(format!(
                "an agent cannot be started inside a run, as {why}; start it outside"
            )
            .into());
        }
        // First, as the keeper would get a copy of the logins that are read below.
        firn_sandbox::internal::fork_keeper_early(args.flags.enforcer);
    }
    let ctx = firn_host::here()?;
    if !ctx.home().is_some_and(|home| home.is_absolute()) {
        let advice = "set HOME to the absolute path of your home directory";
        return Err(format!("an agent keeps its state in your home; {advice}").into());
    }
    let agent = Agent::named(&args.name, &ctx)?;
    let is_relative = |name: &&String| {
        ctx.var(name)
            .is_some_and(|it| !it.is_empty() && Path::new(it).is_relative())
    };
    if let Some(name) = agent.moved_by.iter().find(is_relative) {
        let why = format!("firn cannot tell where {} keeps its login", agent.title);
        return Err(
            format!("{name} is a relative path, so {why}; make it absolute, or unset it").into(),
        );
    }
    let access = Access::find(&agent, &args.flags, &ctx)?;
    let program = find_program(&agent.name, ctx.cwd(), ctx.var("PATH")).ok();
    let obstacle = match program {
        None => Some(not_installed(&agent)),
        Some(_) => lacks_access(args, &agent, &access).then(|| not_logged_in(&agent)),
    };
    match obstacle {
        Some(obstacle) if args.dry_run => output::warn(obstacle),
        Some(obstacle) => return Err(obstacle.into()),
        None => {}
    }
    let invocation = Invocation::of(args, &agent, &access, program.as_deref(), &ctx)?;
    (access.warnings.iter().chain(&invocation.warnings)).for_each(output::warn);
    invocation.kit.write()?;
    if args.dry_run {
        let line = dry_run::line(&invocation.words, &secrets(&agent, &args.flags, &ctx));
        output::print(format_args!("{} run {line}\n", own_name(&invocation, &ctx)))?;
        return Ok(SUCCESS);
    }
    sow_state(&agent);
    let mut run = Run::try_parse_from(&invocation.words).map_err(|error| error.to_string())?;
    let name = OsString::from(&agent.name);
    run.args.known_as = Some([&[name], &*args.arguments].concat());
    crate::records::recording::sum_up_for(&agent.title);
    run::main(&run.args)
}

fn not_installed(
    Agent {
        title,
        name,
        install,
        ..
    }: &Agent,
) -> String {
    format!(
        "{title} is not installed, as PATH has no `{name}` that runs; install it outside firn, with `{install}`"
    )
}

/// The user's own flags may pass a key, or open a model's port, that firn knows nothing of.
fn lacks_access(args: &Args, agent: &Agent, access: &Access) -> bool {
    let words = args.arguments.iter().filter_map(|word| word.to_str());
    let mut flags = words.filter_map(|word| word.split('=').next());
    let is_excused = args.keyless
        || flags.any(|flag| agent.keyless.iter().any(|it| it == flag))
        || ["seal", "keep-env", "allow-port"]
            .iter()
            .any(|it| args.flags.has(it));
    access.keys.is_empty() && !access.has_login && !access.has_gateway && !is_excused
}

fn not_logged_in(agent: &Agent) -> String {
    let mut keys: Vec<_> = agent.keys().map(String::as_str).collect();
    let last = keys.pop().unwrap_or_default();
    let keys = match keys.is_empty() {
        true => last.into(),
        false => format!("{} or {last}", keys.join(", ")),
    };
    format!(
        "{} has no key or login; set {keys}, or log in once outside firn, with `{}`\n  help: for another provider, pass --seal NAME=HOST; to start without a key, pass --keyless",
        agent.title, agent.log_in
    )
}

/// The variables whose values a printed line must not hold. A gateway's URL may have a password.
fn secrets(agent: &Agent, flags: &UserFlags, ctx: &FreezeCtx) -> Vec<(String, OsString)> {
    let bases = agent.providers.iter().flat_map(|provider| &provider.bases);
    let names = agent.keys().chain(bases).map(String::as_str);
    let with_value = |name: &str| Some((name.to_owned(), ctx.var(name)?.to_owned()));
    names.chain(flags.passed()).filter_map(with_value).collect()
}

/// Its bare name, if a shell would find this very binary by that.
fn own_name(invocation: &Invocation, ctx: &FreezeCtx) -> String {
    let found = find_program("firn", ctx.cwd(), ctx.var("PATH")).ok();
    match found.and_then(|path| path.canonicalize().ok()) {
        Some(path) if path == invocation.firn => "firn".into(),
        _ => dry_run::quoted(invocation.firn.as_os_str()),
    }
}

/// What is there stays. If one cannot be made, the agent says so in its own words.
fn sow_state(agent: &Agent) {
    for (path, text) in &agent.seeds {
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path);
        let _ = file.and_then(|mut file| file.write_all(text.as_bytes()));
    }
}
