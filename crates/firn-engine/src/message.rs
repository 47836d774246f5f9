//! The messages of the protocol. `docs/engine.md` describes them; changing one changes
//! [`VERSION`](crate::VERSION).

use firn_host::UnfrozenPolicy;
use serde::{Deserialize, Serialize};

use super::probe::{Fact, Probe};
use super::{Description, Job, Judgment, Outcome, Stop, Stream};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum ClientMessage {
    /// Only before `Attach`.
    Probe(Probe),
    Attach(Box<UnfrozenPolicy>),
    Show,
    Why(String),
    Run(Job),
    Stop(Stop),
    /// Nobody reads this stream any more.
    Close(Stream),
    Ping,
    /// The end, for a line that has no end of file.
    Detach,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum EngineMessage {
    Fact(Fact),
    Attached {
        warnings: Vec<String>,
    },
    Description(Description),
    Judgment(Judgment),
    /// One chunk of standard input has been taken.
    Credit,
    Done(Outcome),
    Pong,
    Failed(String),
}
