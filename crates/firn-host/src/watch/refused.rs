//! One refusal, as it is reported.

use std::net::SocketAddr;
use std::path::PathBuf;

use firn_grant::GrantStack;
use firn_grant::internal::messages::escaped;
use firn_sandbox::internal::decisions::Blocked;
use serde_json::Value;

use crate::Denial;

/// One thing that was refused.
#[derive(Clone, Debug)]
pub struct Refused {
    /// `None` when firn refused itself, or the proxy cannot tell who asked.
    pub program: Option<PathBuf>,
    pub denial: Denial,
    /// Where a refused connection was going.
    pub address: Option<SocketAddr>,
    /// What judged it, for asking whether one allowance would serve its neighbours too.
    pub(super) stack: Option<GrantStack>,
}

impl Refused {
    /// `None` if no rule of `stack` is in the way.
    pub(crate) fn of_program(
        program: Option<PathBuf>,
        blocked: Blocked<'_>,
        stack: &GrantStack,
    ) -> Option<Self> {
        let cited = blocked.cite(stack).map(Denial::Grant);
        let (denial, address) = match blocked {
            Blocked::File { .. } => (cited?, None),
            Blocked::Network(to) => (cited.unwrap_or(Denial::Unproxied(to)), Some(to)),
        };
        let stack = Some(stack.clone());
        Some(Self {
            program,
            denial,
            address,
            stack,
        })
    }

    pub(crate) fn new(denial: Denial) -> Self {
        Self {
            program: None,
            denial,
            address: None,
            stack: None,
        }
    }

    /// As `firn why` takes it.
    pub fn request(&self) -> String {
        match self.address {
            Some(address) if address.port() != 0 => format!("net {address}"),
            _ => self.denial.request(),
        }
    }

    pub fn to_json(&self) -> Value {
        let mut object = self.denial.to_json();
        object["request"] = self.request().into();
        object["program"] = self.program.as_ref().map(escaped).into();
        object
    }
}
