//! Why the proxy cannot be set up.

use firn_grant::internal::messages::{Addition, Slot};
use firn_grant::internal::network::HostError;

/// It never repeats unchecked text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NetError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("write HOST=ADDRESS with a name and no port, such as registry.example.org=192.0.2.1")]
    Pin,
    #[error(
        "port {0} cannot lead both out of the sandbox and into it; drop {rule}, or the entry that allows it",
        rule = Addition::new(Slot::PublishedPort, .0.to_string())
    )]
    BothWays(u16),
    #[error(
        "{0} does not name a proxy that firn can chain to; write it as http://HOST:PORT or socks5://HOST:PORT, or unset it"
    )]
    Upstream(&'static str),
}
