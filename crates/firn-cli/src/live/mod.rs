//! What the subcommands on live runs share.

pub(crate) mod own_run;
