//! `firn lsp`: a language server on standard input and output.

use std::io;

use firn_lsp::Ending;

use crate::status::{self, Outcome};

/// What the protocol prescribes when a client leaves without a `shutdown`.
const ABANDONED: u8 = 1;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Use standard input and output, which is the default; some editors pass this
    #[arg(long)]
    stdio: bool,
}

pub(crate) fn main(_: &Args) -> Outcome {
    let (here, library) = (firn_host::here()?, firn_host::builtin::source);
    let ending = firn_lsp::serve(io::stdin(), io::stdout(), here, library)?;
    Ok(match ending {
        Ending::ShutDown => status::SUCCESS,
        Ending::Abandoned => ABANDONED,
    })
}
