//! `firn watch`: all live runs on one screen, and their questions to answer with a key.

use std::io::{self, IsTerminal};

use firn_grant::internal::messages::escaped;
use firn_process::signals::die_of;

use crate::live::survey::{Survey, registry_of};
use crate::live::watch;
use crate::records::choice::users_place;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {}

pub(crate) fn main(_: &Args) -> Outcome {
    let ctx = users_place()?;
    Survey::take(&ctx, "")?.ensure_not_shut_out()?;
    let is_dumb = ctx.var("TERM").is_some_and(|it| it == "dumb");
    if is_dumb || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        let advice = "without one, use `firn ps`, `firn log --follow` and `firn allow`";
        return Err(format!("`firn watch` needs a terminal that it can draw on; {advice}").into());
    }
    let registry = registry_of(&ctx)?;
    registry.create().map_err(|error| {
        let directory = escaped(registry.directory());
        format!(
            "cannot make {directory}: {error}; set XDG_STATE_HOME to a directory that you may write"
        )
    })?;
    match watch::until_told_to_end(registry) {
        Ok(None) => Ok(status::SUCCESS),
        Ok(Some(signal)) => die_of(signal),
        Err(error) => Err(format!("cannot go on watching: {error}").into()),
    }
}
