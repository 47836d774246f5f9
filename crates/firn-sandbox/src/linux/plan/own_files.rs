//! The files under `/etc` that a sandbox has its own text for.

use std::sync::Arc;

use firn_grant::internal::enforcer::Access;

use super::Plan;
use crate::leading::RESOLVER;

impl Plan {
    pub(in crate::linux) fn with_settings(mut self, settings: &[(String, Arc<str>)]) -> Self {
        self.settings = settings.into();
        self
    }

    /// Whether the supervisor gives them to programs, as no mount can.
    pub(in crate::linux) fn supplies_own_files(&self) -> bool {
        !self.has_namespaces() && (self.ports.hosts.is_some() || !self.settings.is_empty())
    }

    /// An exclusion hides them as any other.
    pub(in crate::linux) fn own_files(&self) -> Vec<(&str, Arc<str>)> {
        let hosts = self.ports.hosts.clone().map(|text| ("/etc/hosts", text));
        let resolver = self
            .ports
            .resolver
            .map(|_| ("/etc/resolv.conf", self.resolver_settings()));
        let lent = self
            .settings
            .iter()
            .map(|(path, text)| (path.as_str(), Arc::clone(text)));
        let files = hosts.into_iter().chain(resolver).chain(lent);
        files
            .filter(|(path, _)| !self.projection.excludes(Access::Read, path.as_ref()))
            .collect()
    }

    fn resolver_settings(&self) -> Arc<str> {
        // Go writes to a connected socket, which a muted one refuses.
        let over_tcp = if self.mutes_datagrams() {
            " use-vc"
        } else {
            ""
        };
        format!(
            "nameserver {}\nsearch .\noptions ndots:0{over_tcp}\n",
            RESOLVER.ip()
        )
        .into()
    }
}
