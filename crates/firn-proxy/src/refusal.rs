//! Why a destination is closed, and the rule that opens it.

use std::fmt;
use std::net::IpAddr;

use super::address::{LOOPBACK, inward_kind};
use super::host::{Destination, Host, WEB_PORTS};
use crate::advice::Advice;

/// A refused connection. A [`Host`] holds no character that a terminal or a header acts on, so
/// its text is safe in both.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NetRefusal {
    destination: Destination,
    /// Set when the name is allowed, and it is this address behind it that is not.
    leads_to: Option<IpAddr>,
}

impl NetRefusal {
    pub(super) fn unlisted(destination: Destination) -> Self {
        Self {
            destination,
            leads_to: None,
        }
    }

    pub(super) fn inward(destination: Destination, address: IpAddr) -> Self {
        Self {
            destination,
            leads_to: Some(address),
        }
    }

    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    pub fn reason(&self) -> String {
        match self.leads_to {
            None => "the network is managed, and no flag opens that destination".to_owned(),
            Some(address) => {
                let kind = inward_kind(address).unwrap_or("private");
                format!("it resolves to the {kind} address {address}, which no flag names")
            }
        }
    }

    /// The rule that would permit it.
    pub fn remedy(&self) -> Advice {
        let Destination { host, port } = &self.destination;
        if host.is_localhost() || LOOPBACK.map(Host::from).contains(host) {
            return Advice::Port(*port);
        }
        let entry = if WEB_PORTS.contains(port) {
            host.to_string()
        } else {
            self.destination.to_string()
        };
        match self.leads_to {
            Some(address) => Advice::Pin(format!("{host}={address}")),
            None => Advice::AddHost(entry),
        }
    }
}

impl fmt::Display for NetRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (reason, remedy) = (self.reason(), self.remedy());
        write!(
            f,
            "refused to connect to {}: {reason}; to permit it, add {remedy}",
            self.destination
        )
    }
}
