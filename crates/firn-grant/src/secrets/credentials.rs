//! A stack's secrets, flattened into what firn is to do for its programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{HTTPS_PORT, Seal, Secret, SecretUse};
use crate::layers::Layers;
use crate::network::{Destination, HostRule};
use crate::policy::Policy;
use crate::stack::GrantStack;

/// What programs may use, and never hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    pub seals: Vec<LiveSeal>,
    pub git_logins: Vec<Destination>,
    pub ssh_logins: Vec<Destination>,
    pub signs_commits: bool,
}

/// A sealed variable that reaches programs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveSeal {
    pub seal: Arc<Seal>,
    /// One list for each layer that seals it, and there is at least one.
    hosts: Vec<Vec<HostRule>>,
}

impl LiveSeal {
    pub fn goes_to(&self, destination: &Destination) -> bool {
        let serves = |rule: &HostRule| rule.serves(destination, HTTPS_PORT);
        self.hosts.iter().all(|layer| layer.iter().any(serves))
    }
}

impl Credentials {
    pub fn is_empty(&self) -> bool {
        !self.opens_tls() && !self.needs_agent()
    }

    /// Whether the proxy has a credential to add for some host.
    pub fn opens_tls(&self) -> bool {
        !(self.seals.is_empty() && self.git_logins.is_empty())
    }

    pub fn needs_agent(&self) -> bool {
        self.signs_commits || !self.ssh_logins.is_empty()
    }

    pub fn is_sealed(&self, destination: &Destination) -> bool {
        self.git_logins.contains(destination) || self.seals.iter().any(|it| it.goes_to(destination))
    }

    /// Those that an entry names without a wildcard.
    pub fn sealed_destinations(&self) -> BTreeSet<Destination> {
        let named = self.rules().filter_map(|rule| rule.at(HTTPS_PORT));
        let named = named.filter(|destination| self.is_sealed(destination));
        named.chain(self.git_logins.iter().cloned()).collect()
    }

    /// The ports that an entry with a wildcard names.
    pub fn wildcard_ports(&self) -> BTreeSet<u16> {
        let wild = self.rules().filter(|rule| rule.only().is_none());
        wild.map(|rule| rule.port().unwrap_or(HTTPS_PORT)).collect()
    }

    pub fn sealed_ports(&self) -> BTreeSet<u16> {
        let named = self.sealed_destinations().into_iter().map(|it| it.port);
        named.chain(self.wildcard_ports()).collect()
    }

    fn rules(&self) -> impl Iterator<Item = &HostRule> {
        self.seals.iter().flat_map(|it| it.hosts.iter().flatten())
    }
}

impl Layers {
    /// The uses of the entries that name no variable, if every layer with a list has them.
    pub(crate) fn logins(&self) -> BTreeSet<SecretUse> {
        let secrets = self.policies().flat_map(Policy::secrets);
        let mut logins: BTreeSet<_> = secrets.filter_map(|(secret, _)| secret.login()).collect();
        for policy in self.policies().filter(|policy| policy.lists_secrets()) {
            logins.retain(|login| policy.secrets().any(|(it, _)| it.permits(login)));
        }
        logins.retain(|login| self.most_logins.iter().all(|most| most.contains(login)));
        logins
    }

    /// Once a layer gives a part of the agent, no layer inside it gets the whole. Where files are
    /// open, nothing can be withheld.
    pub(crate) fn withheld_agent(&self) -> Option<&Path> {
        let mut secrets = self.policies().flat_map(Policy::secrets);
        let is_lent = secrets.any(|(it, _)| matches!(it, Secret::Ssh(_) | Secret::GitSigning));
        self.agent_socket
            .as_deref()
            .filter(|_| is_lent && self.restricts_fs())
    }

    /// Whether a launch needs firn to hold something for it.
    pub(crate) fn lends(&self) -> bool {
        let mut secrets = self.policies().flat_map(Policy::secrets);
        let is_sealed = |name| self.variables().seals_inside(0, name);
        secrets.any(|(it, _)| it.is_lent() && it.variable().is_some_and(is_sealed))
            || !self.logins().is_empty()
    }
}

#[doc(hidden)]
impl GrantStack {
    #[must_use]
    pub fn with_agent_socket(&self, socket: PathBuf) -> Self {
        self.derived(|content| content.agent_socket = Some(socket))
    }

    pub fn credentials(&self) -> Credentials {
        let mut credentials = Credentials::default();
        for login in self.content().logins() {
            match login {
                SecretUse::GitLogin(host) => credentials.git_logins.push(host),
                SecretUse::Ssh(host) => credentials.ssh_logins.push(host),
                SecretUse::GitSigning => credentials.signs_commits = true,
                SecretUse::Sealed(..) => {}
            }
        }
        for seal in self.seals() {
            if self.variables().seals_inside(seal.outer, seal.name()) {
                let policies = self.content().policies().skip(seal.outer);
                let hosts = policies.filter_map(|policy| hosts_of(policy, seal.name()));
                let (seal, hosts) = (Arc::clone(seal), hosts.collect());
                credentials.seals.push(LiveSeal { seal, hosts });
            }
        }
        credentials
    }
}

/// `None` unless the layer seals it.
fn hosts_of(policy: &Policy, name: &str) -> Option<Vec<HostRule>> {
    let mut all: Option<Vec<HostRule>> = None;
    for (secret, _) in policy.secrets() {
        match secret {
            _ if secret.variable() != Some(name) => {}
            Secret::Sealed { hosts, .. } => all.get_or_insert_default().extend_from_slice(hosts),
            _ => return None,
        }
    }
    all
}
