//! `firn why`: one verdict, and its reason.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use firn_grant::{Request, Verb};
use firn_host::net::Destination;
use firn_host::{Ceiling, Question};
use strum::VariantArray;

use crate::launch_args::warn_of;
use crate::output::{self, BAD, GOOD};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(
    subcommand_value_name = "REQUEST",
    subcommand_help_heading = "Requests",
    disable_help_subcommand = true
)]
pub(crate) struct Args {
    #[command(subcommand)]
    request: Asked,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
}

#[derive(clap::Subcommand, Clone, Debug)]
enum Asked {
    /// Read a file, or list a directory
    Read { path: PathBuf },
    /// Create, change or remove something
    Write { path: PathBuf },
    /// Run a program, named as a shell would be told
    Run { program: OsString },
    /// Use the network, or reach one destination
    Net {
        #[arg(value_name = "HOST[:PORT]")]
        destination: Option<Destination>,
    },
    /// Use a verb of the shell or its line editor
    Verb {
        #[arg(value_parser = verb())]
        name: Verb,
    },
}

fn verb() -> impl TypedValueParser<Value = Verb> {
    let names = Verb::VARIANTS.iter().map(<&str>::from);
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Verb>())
}

pub(crate) fn main(args: &Args) -> Outcome {
    let ceiling = Ceiling::compose(&args.policy.request(Fallback::Reasonable))?;
    warn_of(&ceiling.remarks);
    let question = match args.request.clone() {
        Asked::Read { path } => Question::Request(Request::Read(path)),
        Asked::Write { path } => Question::Request(Request::Write(path)),
        Asked::Run { program } => Question::Run(program),
        Asked::Net { destination } => {
            destination.map_or(Question::Request(Request::Net), Question::Connect)
        }
        Asked::Verb { name } => Question::Request(Request::Verb(name)),
    };
    let verdict = ceiling.why(question).map_err(|error| error.to_string())?;
    if args.json {
        output::print_json(&verdict.to_json())?;
    } else {
        let style = if verdict.is_permitted() { GOOD } else { BAD };
        let text = verdict.to_string().replacen(':', &format!(":{style:#}"), 1);
        output::print(format_args!("{style}{text}\n"))?;
    }
    Ok(status::answer(verdict.is_permitted()))
}
