//! `firn log`: what a live run was refused.

use std::io::{self, IsTerminal, Write};

use firn_live::{Logged, News, Reading};
use serde_json::{Value, json};

use crate::live::choice::LiveRunArg;
use crate::live::words;
use crate::output;
use crate::records::choice::users_place;
use crate::records::words::json;
use crate::status::{self, Outcome};

const NOTHING_SEEN: &str = "firn: the log is empty; only a run that was started with --explain or --audit logs every refused file";

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Keep printing new refusals until the run ends
    #[arg(long)]
    follow: bool,
    /// Print each refusal as a line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: LiveRunArg,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let entry = args.run.chosen(&users_place()?)?;
    let failure = |reason| words::unreachable(&entry.id, &reason);
    let reading = match args.follow {
        true => Reading::Following,
        false => Reading::Log,
    };
    let feed = entry.connect().and_then(|it| it.read(reading));
    let mut is_empty = true;
    for news in feed.map_err(failure)? {
        let text = match news.map_err(failure)? {
            News::Logged(logged) if args.json => json(&as_json(&logged)),
            News::Logged(logged) => words::logged(&logged).join("\n"),
            News::Pending(_) => continue,
        };
        is_empty = false;
        match writeln!(io::stdout(), "{text}") {
            Ok(()) => {}
            // The reader has had enough.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            Err(error) => return Err(format!("cannot print the log: {error}").into()),
        }
    }
    if is_empty && !args.json && io::stderr().is_terminal() {
        output::tell(NOTHING_SEEN);
    }
    Ok(status::SUCCESS)
}

fn as_json(logged: &Logged) -> Value {
    match logged {
        Logged::Refusal(refusal) => json!({
            "request": refusal.request,
            "program": refusal.program,
            "reasons": refusal.reasons,
            "flag": refusal.flag,
            "permitted": false,
        }),
        Logged::Notice(text) => json!({ "notice": text }),
        Logged::Omitted(number) => json!({ "omitted": number }),
    }
}
