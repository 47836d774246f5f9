//! The network: its three states, and what the `connect` axis opens when it is Managed.

mod address;
mod destinations;
mod host;
mod ports;
mod rule;

use serde::{Deserialize, Serialize};

pub use address::{LOOPBACK, inward_kind};
pub use destinations::Destinations;
pub use host::{Destination, Host, HostError};
pub(crate) use ports::PortSet;
pub use ports::{Port, PortRange};
pub use rule::{Endpoint, HostRule};
pub(crate) use rule::{Hosts, Unported};

/// How much of the network a child may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Network {
    Offline,
    /// Only what the host's proxy and forwarded ports let through.
    Managed,
    Open,
}
