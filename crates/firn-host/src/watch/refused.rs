//! One refusal, as it is reported.

use std::net::SocketAddr;
use std::path::PathBuf;

use firn_grant::GrantStack;
use firn_grant::internal::messages::escaped;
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
    pub(super) fn new(denial: Denial) -> Self {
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
