//! Landlock rulesets: a command's, and the wider one of the supervisor that it nests under.

mod abi;
mod command;
mod programs;
mod ruleset;
mod supervisor;

pub(super) use command::for_command;
pub(super) use ruleset::Ruleset;
pub(super) use supervisor::for_supervisor;
