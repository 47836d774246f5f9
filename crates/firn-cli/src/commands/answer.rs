//! `firn answer`.

use crate::status::Outcome;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {}

pub(crate) fn allow(args: &Args) -> Outcome {
    refuse(args)
}

pub(crate) fn refuse(_: &Args) -> Outcome {
    Err("this is not built yet".to_owned().into())
}
