//! Doubts about hosts and variables.

use super::effort::SEARCH;
use super::spelling::{is_near_miss, oddity};
use super::{Authorship, Doubter, Record};
use crate::advice::Addition;
use crate::decode::{EVERY_HOST, allows_nothing};
use crate::judge::Clause;
use crate::network::{Destination, Endpoint, LOOPBACK, Network, Unported};
use crate::request::Request;
use crate::secrets::Secret;
use crate::text::word;
use crate::variables::{Wildcard, looks_like_credential};

impl Doubter<'_> {
    pub(super) fn about_hosts(&mut self, record: Record<'_>) -> Vec<String> {
        let Some(table) = &record.part.connect else {
            return Vec::new();
        };
        let opens = !(table.allow.is_empty() && table.publish.is_empty());
        // A layer that goes offline over a base's hosts does so on purpose.
        let is_futile = record.is_fragment || record.layer.policy.is_offline();
        if opens && is_futile && self.stack.network() == Network::Offline {
            return vec!["the policy is offline, so its hosts and ports open nothing".to_owned()];
        }
        let mut tables = record.layer.policy.connects();
        if record.is_fragment && !table.deny.is_empty() && tables.all(|(it, _)| it.allow.is_empty())
        {
            return vec![allows_nothing("connect", EVERY_HOST)];
        }
        let closed = self.stack.destinations().denied_ports(&LOOPBACK[0].into());
        let doubt = |endpoint: &Endpoint| {
            let entry = record.subject(Clause::Allowed(endpoint));
            let denied = || format!("{entry} is denied too, and no allowance lifts that");
            let rule = match endpoint {
                Endpoint::Host(rule) => rule,
                Endpoint::Ports(range) => return closed.covers(range.numbers()).then(denied),
            };
            let host = rule
                .only()
                .filter(|it| record.authorship.wrote(&it.to_string()))?;
            let ports = rule.ports(Unported::WebPorts).into_iter().flatten();
            let mut destinations = ports.map(|port| Destination {
                host: host.clone(),
                port,
            });
            if host.is_localhost() {
                let port = Endpoint::opening(&destinations.next()?);
                let advice = Addition::allowing(&port);
                return Some(format!(
                    "{entry} does not reach this machine's loopback; {advice} does, or {port}"
                ));
            }
            self.denies_all(destinations).then(denied)
        };
        table.allow.iter().filter_map(doubt).collect()
    }

    pub(super) fn denies_all(&self, mut destinations: impl Iterator<Item = Destination>) -> bool {
        let rules = self.stack.destinations();
        destinations.all(|to| rules.denies(&to))
    }

    pub(super) fn about_variables(&mut self, record: Record<'_>) -> Vec<String> {
        let Record {
            part, authorship, ..
        } = record;
        let mut doubts = Vec::new();
        let table = part.env.as_ref();
        let allowed = table.into_iter().flat_map(|table| &table.allow);
        for entry in allowed.filter(|it| authorship.wrote(it.as_str())) {
            let name = entry.as_str();
            let is_credential = !name.contains('*') && looks_like_credential(name);
            let doubt = odd_name(name).or_else(|| {
                let secret = Secret::Plain(name.to_owned());
                let advice = Clause::Secret(&secret);
                (is_credential && !self.passes(name))
                    .then(|| format!("env alone passes no credential; that takes {advice}"))
            });
            doubts.extend(doubt.map(|it| format!("{} does nothing: {it}", Clause::Passed(entry))));
        }
        let denied = table.into_iter().flat_map(|table| &table.deny);
        for entry in denied.filter(|it| authorship.wrote(it.as_str())) {
            let name = entry.as_str();
            let doubt = odd_name(name).or_else(|| self.meant(name, true));
            doubts.extend(doubt.map(|it| {
                format!(
                    "{} drops nothing: {it}",
                    record.subject(Clause::Dropped(entry))
                )
            }));
        }
        let secrets = part.secrets.iter().flatten();
        let named = secrets.filter_map(|secret| Some((secret, secret.variable()?)));
        for (secret, name) in named.filter(|(_, name)| authorship.wrote(name)) {
            let doubt = match (name.contains('*'), authorship) {
                (true, _) => Some("a secret takes no wildcard; name each one".to_owned()),
                (_, Authorship::Flag) if self.is_denied(name) => {
                    Some("it is denied too, and no allowance lifts that".to_owned())
                }
                _ => odd_name(name)
                    .or_else(|| self.meant(name, false))
                    .or_else(|| self.withheld_outside(record, secret)),
            };
            doubts.extend(doubt.map(|it| {
                format!(
                    "{} passes nothing: {it}",
                    record.subject(Clause::Secret(secret))
                )
            }));
        }
        doubts
    }

    fn passes(&mut self, name: &str) -> bool {
        self.judge.judge(&Request::Variable(name.into())).is_ok()
    }

    fn is_denied(&mut self, name: &str) -> bool {
        let verdict = self.judge.judge(&Request::Variable(name.into()));
        verdict.is_err_and(|refusal| refusal.is_exclusion())
    }

    /// For a name that is not set, a near miss that is, and that still `passes` or does not.
    fn meant(&mut self, name: &str, passes: bool) -> Option<String> {
        let ctx = self.ctx;
        let [exact, upper] = [name.to_owned(), name.to_uppercase()].map(Wildcard::try_from);
        let (exact, upper) = (exact.ok()?, upper.ok()?);
        if ctx.names().any(|set| exact.matches(set)) {
            return None;
        }
        self.effort.spend(SEARCH)?;
        let is_near =
            |set: &&str| upper.matches(set) || (!name.contains('*') && is_near_miss(name, set));
        let near = ctx.names().filter(is_near);
        let meant = near.filter(|set| {
            let is_seen = self.author.judge(&Request::Variable((*set).into())).is_ok();
            is_seen && self.passes(set) == passes
        });
        Some(format!("did you mean {}?", word(meant.min()?)))
    }
}

fn odd_name(name: &str) -> Option<String> {
    let reason = || match name {
        _ if name.starts_with('$') => Some("write the name without its $"),
        _ if name.contains([',', ' ']) => Some("it is taken for one name; give each its own entry"),
        _ if name.contains(['?', '[', '|']) || name.contains(".*") => {
            Some("the only wildcard is *")
        }
        _ => None,
    };
    oddity(name).or_else(|| reason().map(str::to_owned))
}
