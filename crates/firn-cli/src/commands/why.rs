//! `firn why`: one verdict, and its reason.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use firn_engine::{Executor, Judgment};
use firn_grant::internal::enforcer::Limit;
use firn_grant::internal::network::{Destination, Port};
use firn_grant::internal::secrets::SecretUse;
use firn_grant::{Request, Verb};
use firn_host::Question;
use strum::VariantArray;

use crate::engine_args::EngineArgs;
use crate::launch_args::{LaunchArgs, warn_of};
use crate::output::{self, BAD, GOOD};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};
use crate::{ceiling_in_force, setting_args};

#[derive(clap::Args, Debug)]
#[command(
    subcommand_value_name = "REQUEST",
    subcommand_help_heading = "Requests",
    disable_help_subcommand = true
)]
#[command(after_help = "\
This takes the flags of `firn run`, as in `firn why --offline net example.org`. The exit status is 0
if the action would be permitted, and 1 if it would be refused.")]
pub(crate) struct Args {
    #[command(subcommand)]
    request: Asked,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    engine: EngineArgs,
    // Accepted, so that a run's flags can be asked about as they stand.
    #[command(flatten)]
    _launch: LaunchArgs,
}

#[derive(clap::Subcommand, Clone, Debug)]
enum Asked {
    /// Read a file, or list a directory
    Read { path: PathBuf },
    /// Create, change or remove a file or directory
    Write { path: PathBuf },
    /// Run a program, given by its name or its path
    Run { program: OsString },
    /// Use the network, or connect to one host
    Net {
        #[arg(value_name = "HOST[:PORT]")]
        destination: Option<Destination>,
    },
    /// Let your machine reach a port in the sandbox
    Publish { port: Port },
    /// Receive an environment variable
    Env {
        #[arg(value_parser = setting_args::variable_name)]
        name: String,
    },
    /// Have firn send the real value of a --seal variable to a host
    Seal {
        #[arg(value_name = "NAME=HOST[:PORT]", value_parser = usage("seal"))]
        usage: SecretUse,
    },
    /// Use git's login for a host
    GitLogin {
        #[arg(value_name = "HOST[:PORT]", value_parser = usage("git-login"))]
        usage: SecretUse,
    },
    /// Log in to a host through the ssh agent
    Ssh {
        #[arg(value_name = "HOST[:PORT]", value_parser = usage("ssh"))]
        usage: SecretUse,
    },
    /// Sign a commit through the ssh agent
    GitSigning,
    /// Run for this long
    Seconds {
        #[arg(value_parser = setting_args::time)]
        time: Limit,
    },
    /// Use this much memory
    Memory {
        #[arg(value_parser = setting_args::memory)]
        size: Limit,
    },
    /// Have this many processes at once
    Processes {
        #[arg(value_parser = setting_args::processes)]
        count: Limit,
    },
    /// Use a feature of firn's shell or its line editor, such as chdir
    Verb {
        #[arg(value_parser = verb())]
        name: Verb,
    },
}

fn verb() -> impl TypedValueParser<Value = Verb> {
    let names = Verb::VARIANTS.iter().map(<&str>::from);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Verb>())
}

fn usage(kind: &'static str) -> impl TypedValueParser<Value = SecretUse> {
    move |word: &str| SecretUse::read(kind, word).map_err(|complaint| complaint.to_string())
}

impl Asked {
    fn question(self) -> Question {
        match self {
            Self::Read { path } => Question::Request(Request::Read(path)),
            Self::Write { path } => Question::Request(Request::Write(path)),
            Self::Run { program } => Question::Run(program),
            Self::Net { destination } => {
                destination.map_or(Question::Request(Request::Net), Question::Connect)
            }
            Self::Publish { port } => Question::Request(Request::Publish(port)),
            Self::Env { name } => Question::Request(Request::Variable(name)),
            Self::Seal { usage } | Self::GitLogin { usage } | Self::Ssh { usage } => {
                Question::Request(Request::Secret(usage))
            }
            Self::GitSigning => Question::Request(Request::Secret(SecretUse::GitSigning)),
            Self::Seconds { time: amount }
            | Self::Memory { size: amount }
            | Self::Processes { count: amount } => Question::Request(Request::Use(amount)),
            Self::Verb { name } => Question::Request(Request::Verb(name)),
        }
    }

    /// As an engine takes it.
    fn text(&self) -> Result<String, String> {
        let (kind, object) = match self {
            Self::Read { path } => ("read", path.as_os_str()),
            Self::Write { path } => ("write", path.as_os_str()),
            Self::Run { program } => ("run", &**program),
            Self::Net { destination: None } => return Ok("net".into()),
            Self::Net {
                destination: Some(to),
            } => return Ok(format!("net {to}")),
            Self::Publish { port } => return Ok(format!("publish {port}")),
            Self::Env { name } => ("env", name.as_ref()),
            Self::Seal { usage } | Self::GitLogin { usage } | Self::Ssh { usage } => {
                return Ok(usage.to_string());
            }
            Self::GitSigning => return Ok(SecretUse::GitSigning.to_string()),
            Self::Seconds { time: amount }
            | Self::Memory { size: amount }
            | Self::Processes { count: amount } => return Ok(Request::Use(*amount).to_string()),
            Self::Verb { name } => return Ok(format!("verb {name}")),
        };
        let object = object
            .to_str()
            .ok_or("an engine can be asked only about a path that is UTF-8")?;
        Ok(format!("{kind} {object}"))
    }
}

pub(crate) fn main(args: &Args) -> Outcome {
    let request = args.policy.request(Fallback::Reasonable);
    let Judgment {
        permitted,
        text,
        json,
    } = match args.engine.attach(&request, None)? {
        Some(remote) => remote.why(&args.request.text()?)?,
        None => {
            let ceiling = ceiling_in_force::under(&args.policy)?;
            warn_of(&ceiling.remarks);
            warn_of(&ceiling.idle_pins());
            let verdict = ceiling.why(args.request.clone().question());
            verdict.map_err(|error| error.to_string())?.into()
        }
    };
    if args.json {
        output::print_json(&json)?;
    } else {
        let style = if permitted { GOOD } else { BAD };
        let text = text.replacen(':', &format!(":{style:#}"), 1);
        output::print(format_args!("{style}{text}\n"))?;
    }
    Ok(status::answer(permitted))
}
