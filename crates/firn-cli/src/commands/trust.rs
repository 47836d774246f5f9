//! `firn trust`: making a project's own profile its base.

use std::fmt;
use std::path::PathBuf;

use firn_grant::internal::authoring::Difference;
use firn_grant::internal::messages::escaped;
use firn_host::trust::{self, Granted};

use crate::launch_args::warn_of;
use crate::output::{self, BAD};
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
#[command(after_help = "\
firn lists what the profile permits beyond the default. It never uses a project's profile by itself
until you have accepted it.")]
pub(crate) struct Args {
    /// The profile to accept; the default is firn.ral at the project's root
    file: Option<PathBuf>,

    /// Stop using this project's profile, and go back to `reasonable`
    #[arg(long, conflicts_with = "file")]
    remove: bool,
}

pub(crate) fn main(Args { file, remove }: &Args) -> Outcome {
    let ctx = firn_host::here()?;
    if *remove {
        output::print(match trust::forget(&ctx)? {
            Some(root) => format!("No profile is trusted in {} any more.\n", escaped(root)),
            None => "No profile was trusted here.\n".to_owned(),
        })?;
    } else {
        let granted = trust::grant(file.as_deref(), &ctx)?;
        warn_of(&granted.remarks);
        output::print(Report(&granted))?;
    }
    Ok(status::SUCCESS)
}

struct Report<'a>(&'a Granted);

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(granted) = self;
        let mut list = |heading: &str, gains: &[Difference]| {
            writeln!(f, "{heading}")?;
            let mut gains = gains.iter();
            gains.try_for_each(|gain| writeln!(f, "{BAD}+{BAD:#} {gain}"))
        };
        match &granted.over_default[..] {
            [] => list("The profile gains nothing over reasonable.", &[]),
            gains => list("The profile gains this over reasonable:", gains),
        }?;
        if let gains @ [_, ..] = &granted.over_earlier[..] {
            list(
                "It gains this over the profile that you trusted before:",
                gains,
            )?;
        }
        let (file, root) = (escaped(&granted.file), escaped(&granted.root));
        writeln!(
            f,
            "{file} is now the base in {root}. `firn trust --remove` undoes that."
        )
    }
}
