//! `firn stop`.

use crate::status::Outcome;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {}

pub(crate) fn main(_: &Args) -> Outcome {
    Err("this is not built yet".to_owned().into())
}
