//! Saying why a request is permitted.

use std::fmt;

use super::evidence::{Citation, Ground};
use crate::entry::List;
use crate::layers::Layers;
use crate::network::Network;
use crate::request::Request;
use crate::verb::VerbAxis;

/// A request that stood, and why.
pub(crate) struct Permitted<'a> {
    pub(super) request: Request,
    pub(super) grounds: Vec<Ground<'a>>,
}

/// A permitted request, with a reason from each layer that had a say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit {
    /// With its path resolved.
    pub request: Request,
    /// Never empty.
    pub reasons: Vec<String>,
}

impl Permit {
    pub(super) fn new(Permitted { request, grounds }: Permitted<'_>, stack: &Layers) -> Self {
        // A layer that is there only to exclude something is no reason, where another gives one.
        let is_telling = |ground: &&Ground<'_>| match ground {
            Ground::Entry(cited) => !cited.entry.is_everything(),
            other => !matches!(other, Ground::Open),
        };
        let any_tells = grounds.iter().any(|ground| is_telling(&ground));
        let mut reasons: Vec<_> = grounds
            .iter()
            .filter(|ground| is_telling(ground) || !any_tells)
            .filter_map(|ground| reason(ground, &request))
            .collect();
        reasons.dedup();
        if request == Request::Net && stack.network() == Network::Managed {
            reasons.push(
                "the network is managed: only the hosts and ports that `connect` allows are reachable"
                    .to_owned(),
            );
        }
        if let Request::Variable(name) = &request
            && stack.variables().seals_inside(0, name)
        {
            reasons.push("it is sealed: programs get a stand-in, and never its value".to_owned());
        }
        if reasons.is_empty() {
            reasons.push("no layer restricts it".to_owned());
        }
        Self { request, reasons }
    }
}

fn reason(ground: &Ground<'_>, request: &Request) -> Option<String> {
    Some(match *ground {
        Ground::Open => return None,
        Ground::Floor => {
            "it is part of the floor, which every layer leaves usable unless it is denied"
                .to_owned()
        }
        Ground::Scratch => "it is in the session's scratch directory".to_owned(),
        Ground::Clause(clause, origin) => format!("{origin} has {clause}"),
        Ground::Verb(verb, origin) => format!("{origin} has {}: [`{verb}]", VerbAxis::of(verb)),
        Ground::Entry(Citation {
            list,
            entry,
            origin,
        }) => {
            let implied = match (request, list) {
                (Request::Read(_), List::Write) => ", and what may be written may be read",
                (Request::Read(_), List::AllowExec) => ", and what may run may be read",
                _ => "",
            };
            format!("{origin} has {}{implied}", list.holding(entry.target()))
        }
    })
}

impl fmt::Display for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "permitted: {}", self.request)?;
        self.reasons
            .iter()
            .try_for_each(|reason| write!(f, "\n  {reason}"))
    }
}
