//! What stands in for the subcommands that only Linux has. They keep their names elsewhere, so that
//! each one says why it is missing and is not taken for a script.

use std::ffi::OsString;

use crate::status::Outcome;

#[derive(clap::Args, Debug)]
#[command(hide = true, after_help = "This command needs Linux.")]
pub(crate) struct Args {
    #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
    _ignored: Vec<OsString>,
}

fn refusal(why: &str) -> Outcome {
    Err(format!("this command needs Linux: {why}").into())
}

pub(crate) mod agent {
    pub(crate) use super::Args;

    pub(crate) fn main(_: &Args) -> super::Outcome {
        super::refusal(
            "it seals the agent's key, records its changes and takes approvals, none of which macOS can do; confine the agent with `firn run`, or give it a confined shell with `firn mcp`",
        )
    }
}

pub(crate) mod records {
    pub(crate) use super::Args;
    pub(crate) use {main as redo, main as undo};

    pub(crate) fn main(_: &Args) -> super::Outcome {
        super::refusal(
            "macOS does not show firn a change before it is made, so no run has a record here",
        )
    }
}

pub(crate) mod live {
    pub(crate) use super::Args;
    pub(crate) use {main as allow, main as refuse};

    pub(crate) fn main(_: &Args) -> super::Outcome {
        super::refusal(
            "macOS neither shows firn what a run is refused nor lets it widen a sandbox, so firn keeps no list of live runs here",
        )
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    enum Cli {
        Undo(Args),
    }

    #[test]
    fn each_says_that_it_needs_linux_whatever_its_arguments() {
        let Cli::Undo(args) = Cli::try_parse_from(["firn", "undo", "--run", "1", "-x"]).unwrap();
        let commands: [fn(&Args) -> Outcome; 5] = [
            agent::main,
            records::undo,
            records::redo,
            live::allow,
            live::refuse,
        ];
        for command in commands {
            let message = command(&args).err().unwrap().into_message();
            assert!(message.starts_with("this command needs Linux: "));
        }
    }
}
