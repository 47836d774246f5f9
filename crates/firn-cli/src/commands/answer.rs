//! `firn allow` and `firn refuse`: a user's answer to a live run.

use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_grant::internal::network::Destination;
use firn_live::{Answer, Subject};
use firn_sandbox::internal::Wish;

use crate::live::choice::LiveRunArg;
use crate::live::words;
use crate::output;
use crate::records::choice::users_place;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(
    subcommand_value_name = "REQUEST",
    subcommand_help_heading = "Requests",
    disable_help_subcommand = true
)]
pub(crate) struct Args {
    #[command(subcommand)]
    request: Request,
    #[command(flatten)]
    run: LiveRunArg,
}

#[derive(clap::Subcommand, Debug)]
pub(super) enum Request {
    /// Read a file, or everything in a directory
    Read {
        /// The file or directory
        path: PathBuf,
    },
    /// Create, change or remove a file, or anything in a directory
    Write {
        /// The file or directory
        path: PathBuf,
    },
    /// Connect to a host
    Net {
        /// The host, such as example.org or localhost:5432
        #[arg(value_name = "HOST[:PORT]", value_parser = destination)]
        destination: String,
    },
}

/// It goes on as it was written, since a port that was left out means what it does in a flag.
fn destination(word: &str) -> Result<String, String> {
    let checked = word.parse::<Destination>();
    checked.map(|_| word.into()).map_err(|it| it.to_string())
}

impl Request {
    /// As a user's answer has it.
    fn subject(&self, ctx: &FreezeCtx) -> Subject {
        match self {
            Self::Read { path } => Subject::Read(absolute(path, ctx)),
            Self::Write { path } => Subject::Write(absolute(path, ctx)),
            Self::Net { destination } => Subject::Net(destination.clone()),
        }
    }

    /// As a program's question has it.
    pub(super) fn wish(&self, ctx: &FreezeCtx) -> Wish {
        match self {
            Self::Read { path } => Wish::Read(absolute(path, ctx).into()),
            Self::Write { path } => Wish::Write(absolute(path, ctx).into()),
            Self::Net { destination } => Wish::Net(destination.clone()),
        }
    }
}

/// Links are left for the run to follow.
fn absolute(path: &Path, ctx: &FreezeCtx) -> PathBuf {
    match path.strip_prefix("~").ok().zip(ctx.home()) {
        Some((rest, home)) => home.join(rest).components().collect(),
        None => ctx.cwd().join(path).components().collect(),
    }
}

pub(crate) fn allow(args: &Args) -> Outcome {
    give(Answer::Allow, args)
}

pub(crate) fn refuse(args: &Args) -> Outcome {
    give(Answer::Refuse, args)
}

fn give(answer: Answer, args: &Args) -> Outcome {
    let ctx = users_place()?;
    let (entry, subject) = (args.run.chosen(&ctx)?, args.request.subject(&ctx));
    let reply = entry.connect().and_then(|it| it.answer(answer, subject));
    let reply = reply.map_err(|reason| words::unreachable(&entry.id, &reason))?;
    let reply = words::reply(&entry.id, &reply);
    match &reply {
        Ok(text) if text.is_empty() => {}
        Ok(text) => output::print(format_args!("{text}\n"))?,
        Err(reason) => output::error(reason),
    }
    Ok(status::answer(reply.is_ok()))
}
