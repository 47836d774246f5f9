//! The three states of the network.

use serde::{Deserialize, Serialize};

/// How much of the network a child may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Network {
    Offline,
    /// Only what the host's proxy and forwarded ports let through.
    Managed,
    Open,
}
