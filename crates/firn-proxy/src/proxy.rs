//! What the sandboxes of one invocation share of the proxy.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use firn_grant::internal::network::Host;

use super::addresses::Addresses;
use super::dial::{RefusalHook, Resolver, system_resolver};
use super::environment::Environment;
use super::own_proxies::OwnProxies;
use super::publish::Publisher;
use super::tls::Trust;
use super::upstream::Upstreams;
use super::{Approver, Limits, NetError, NetRefusal, Pin, Vault};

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
    pub(super) addresses: Addresses,
    pub(super) trust: Trust,
    pub(super) vault: Vault,
    pub(super) approver: Option<Arc<dyn Approver>>,
    home: Option<PathBuf>,
    own_proxies: OnceLock<OwnProxies>,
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
            addresses: Addresses::default(),
            trust: Trust::default(),
            vault: Vault::default(),
            approver: None,
            home: variable("HOME").map(PathBuf::from),
            own_proxies: OnceLock::new(),
        }
    }

    #[must_use]
    pub fn asking(self, approver: Option<Arc<dyn Approver>>) -> Self {
        Self { approver, ..self }
    }

    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    pub(super) fn own_proxies(&self) -> &OwnProxies {
        let chained = self.upstreams.iter().flat_map(Upstreams::addresses);
        let find = || OwnProxies::find(self.home.as_deref(), chained);
        self.own_proxies.get_or_init(find)
    }

    pub(super) fn pinned_hosts(&self) -> impl Iterator<Item = &Host> {
        self.pins.iter().map(|pin| &pin.host)
    }

    pub(super) fn pinned(&self, host: &Host) -> Vec<IpAddr> {
        let pins = self.pins.iter().filter(|pin| pin.host == *host);
        pins.map(|pin| pin.address).collect()
    }
}
