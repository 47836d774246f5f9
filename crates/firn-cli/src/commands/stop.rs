//! `firn stop`: ends a live run, as SIGTERM to firn would.

use firn_live::Unreachable;

use crate::live::choice::LiveRunArg;
use crate::live::words;
use crate::output;
use crate::records::choice::users_place;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    run: LiveRunArg,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let entry = args.run.chosen(&users_place()?)?;
    let id = &entry.id;
    match entry.stop() {
        Ok(true) | Err(Unreachable::Ended) => {
            output::print(format_args!("Run {id} has ended.\n"))?;
            Ok(status::SUCCESS)
        }
        Ok(false) => {
            output::error(format_args!(
                "run {id} was sent SIGTERM, and has not ended yet; wait for it, or send SIGKILL to the pid that `firn ps --json` gives"
            ));
            Ok(status::NO)
        }
        Err(reason) => Err(words::unreachable(id, &reason).into()),
    }
}
