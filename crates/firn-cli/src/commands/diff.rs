//! `firn diff`: what one profile permits and another does not.

use std::fmt;

use firn_grant::internal::authoring::{Comparison, Difference};
use firn_grant::internal::messages::escaped;
use firn_host::ProfileRef;
use serde_json::{Value, json};

use crate::launch_args::warn_of;
use crate::output::{self, BAD, GOOD};
use crate::policy_args::profile_ref;
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
The exit status is 1 if NEW permits something that OLD does not, and 0 otherwise.")]
pub(crate) struct Args {
    /// The old profile: a name such as reasonable, or a file
    #[arg(value_parser = profile_ref())]
    old: ProfileRef,
    /// The new profile
    #[arg(value_parser = profile_ref())]
    new: ProfileRef,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let (comparison, remarks) = firn_host::compare_profiles(&args.old, &args.new)?;
    warn_of(&remarks);
    let Comparison { gained, lost } = &comparison;
    if args.json {
        output::print_json(&json!({"gained": to_json(gained), "lost": to_json(lost)}))?;
    } else {
        output::print(Listing(&comparison))?;
    }
    Ok(status::answer(gained.is_empty()))
}

fn to_json(differences: &[Difference]) -> Value {
    let object = |difference: &Difference| {
        let under = match difference {
            Difference::Tree { root, .. } => Some(escaped(root)),
            _ => None,
        };
        json!({"request": difference.example(), "under": under, "extent": difference.extent()})
    };
    differences.iter().map(object).collect()
}

struct Listing<'a>(&'a Comparison);

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Comparison { gained, lost } = self.0;
        // A gain is what a reviewer must not miss, so it gets the alarming colour.
        for (sign, style, differences) in [('+', BAD, gained), ('-', GOOD, lost)] {
            for difference in differences {
                writeln!(f, "{style}{sign}{style:#} {difference}")?;
            }
        }
        match (gained.len(), lost.len()) {
            (0, 0) => Ok(()),
            (gained, lost) => writeln!(f, "{gained} gained, {lost} lost"),
        }
    }
}
