//! `firn man-pages`: a manual page for firn and for each subcommand.

use std::fs;
use std::path::PathBuf;

use clap::ValueHint;
use firn_grant::internal::messages::escaped;

use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The directory for the pages, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    directory: PathBuf,
}

pub(crate) fn main(Args { directory }: &Args, cli: clap::Command) -> Outcome {
    fs::create_dir_all(directory)
        .and_then(|()| clap_mangen::generate_to(cli, directory))
        .map_err(|error| format!("cannot write in {}: {error}", escaped(directory)))?;
    Ok(status::SUCCESS)
}
