//! What the sandboxes of one invocation share of the proxy.

use std::net::IpAddr;

use firn_grant::internal::network::Host;

use super::dial::{RefusalHook, Resolver, system_resolver};
use super::environment::Environment;
use super::publish::Publisher;
use super::upstream::Upstreams;
use super::{Limits, NetError, NetRefusal, Pin};

/// Nothing starts until a sandbox needs it. Each gets an [`Egress`](super::Egress) of its own.
pub struct Proxy {
    pins: Vec<Pin>,
    /// A bad variable matters only once some grant manages the network.
    pub(super) upstreams: Result<Upstreams, NetError>,
    pub(super) environment: Environment,
    pub(super) resolver: Resolver,
    pub(super) on_refusal: RefusalHook,
    pub(super) limits: Limits,
    pub(super) publisher: Publisher,
}

impl Proxy {
    /// Chains to the proxies in this process's environment, and tells `on_refusal` of each refusal
    /// before the client hears of it.
    pub fn new(pins: Vec<Pin>, on_refusal: impl Fn(&NetRefusal) + Send + Sync + 'static) -> Self {
        let variable = |name: &str| std::env::var(name).ok();
        let (hook, resolver) = (Box::new(on_refusal), Box::new(system_resolver));
        Self::with(pins, hook, &variable, resolver, Limits::default())
    }

    pub(super) fn with(
        pins: Vec<Pin>,
        on_refusal: RefusalHook,
        variable: &dyn Fn(&str) -> Option<String>,
        resolver: Resolver,
        limits: Limits,
    ) -> Self {
        Self {
            pins,
            upstreams: Upstreams::new(variable),
            environment: Environment::new(variable),
            resolver,
            on_refusal,
            limits,
            publisher: Publisher::default(),
        }
    }

    pub(super) fn pinned(&self, host: &Host) -> Vec<IpAddr> {
        let pins = self.pins.iter().filter(|pin| pin.host == *host);
        pins.map(|pin| pin.address).collect()
    }
}
