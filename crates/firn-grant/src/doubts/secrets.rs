//! Doubts about secrets that programs use without holding them.

use super::{Doubter, Record};
use crate::advice::Addition;
use crate::judge::Clause;
use crate::network::Network;
use crate::secrets::{HTTPS_PORT, Secret};
use crate::variables::Variables;

impl Doubter<'_> {
    pub(super) fn about_lent_secrets(&mut self, record: Record<'_>) -> Vec<String> {
        let secrets = record.part.secrets.iter().flatten();
        let doubts = secrets.filter(|it| it.is_lent()).filter_map(|secret| {
            let subject = record.subject(Clause::Secret(secret));
            let is_exposed = secret.login().is_some() && !self.stack.restricts_fs();
            match self.why_idle(record, secret) {
                Some(why) => Some(format!("{subject} does nothing: {why}")),
                None => is_exposed.then(|| format!("{subject} hides nothing, as programs may read your keys and reach your agent; restrict fs too")),
            }
        });
        doubts.collect()
    }

    pub(super) fn withheld_outside(&self, record: Record<'_>, secret: &Secret) -> Option<String> {
        let layers = self.stack.layers().iter();
        let outer = layers.take_while(|it| !std::ptr::eq(it.as_ref(), record.layer));
        let mut outer = outer.map(|layer| &layer.policy);
        let is_withheld = match (secret.variable(), secret.login()) {
            (Some(name), _) => !Variables::of(outer).reaches(name),
            (None, login) => outer.any(|policy| {
                policy.lists_secrets() && !policy.secrets().any(|(it, _)| it.login() == login)
            }),
        };
        let advice = Addition::of_secret(secret);
        is_withheld.then(|| format!("a layer around it withholds it; launch with {advice}"))
    }

    fn why_idle(&mut self, record: Record<'_>, secret: &Secret) -> Option<String> {
        let login = secret.login();
        let mut destinations =
            Vec::from_iter(login.as_ref().and_then(|it| it.destination().cloned()));
        if let Secret::Sealed { name, hosts } = secret {
            let plain = Secret::Plain(name.clone());
            if record.layer.policy.secrets().any(|(it, _)| *it == plain) {
                let entry = Addition::of_secret(&plain);
                return Some(format!(
                    "{entry} gives programs the value itself; drop that"
                ));
            }
            if hosts.is_empty() {
                return Some("it names no host".to_owned());
            }
            let named: Option<Vec<_>> = hosts.iter().map(|it| it.at(HTTPS_PORT)).collect();
            destinations.extend(named.into_iter().flatten());
        }
        if let Some(why) = login.and_then(|_| self.withheld_outside(record, secret)) {
            return Some(why);
        }
        // A layer that goes offline over a base's secrets does so on purpose.
        let is_futile = record.is_fragment || record.layer.policy.is_offline();
        if *secret != Secret::GitSigning && is_futile && self.stack.network() == Network::Offline {
            return Some("the policy is offline".to_owned());
        }
        (!destinations.is_empty() && self.denies_all(destinations.into_iter()))
            .then(|| "its host is denied, and no allowance lifts that".to_owned())
    }
}
