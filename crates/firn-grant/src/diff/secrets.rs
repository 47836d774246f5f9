//! Comparing the credentials that programs may use without holding them.

use std::collections::BTreeSet;

use super::network::example_of;
use super::{Difference, Side};
use crate::judge::Judge;
use crate::network::{Destination, HostRule};
use crate::request::Request;
use crate::secrets::{HTTPS_PORT, Secret, SecretUse};

pub(super) fn gained(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    let known = less.stack.logins();
    let logins = more.stack.logins().into_iter();
    let logins = logins.filter(|login| !known.contains(login));
    let logins = logins.map(|login| Difference::Request(Request::Secret(login)));
    logins.chain(sealed(more, less)).collect()
}

/// A value that `more` passes whole is a gain among the variables.
fn sealed(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    let named = rules(more).chain(rules(less));
    let named: BTreeSet<_> = named.map(|(_, rule)| rule.hosts.clone()).collect();
    let mut found = Vec::new();
    for (name, rule) in rules(more).collect::<BTreeSet<_>>() {
        let Some((host, extent)) = example_of(&rule.hosts, &named) else {
            continue;
        };
        let port = rule.port().unwrap_or(HTTPS_PORT);
        let example = Request::Secret(SecretUse::Sealed(name.into(), Destination { host, port }));
        let permits = |side: &Side<'_>| Judge::new(side.stack).judge(&example).is_ok();
        if more.flat.variables().seals_inside(0, name) && permits(more) && !permits(less) {
            found.push(match extent {
                Some(extent) => Difference::Wider { example, extent },
                None => Difference::Request(example),
            });
        }
    }
    found.dedup();
    found
}

fn rules<'a>(side: &Side<'a>) -> impl Iterator<Item = (&'a str, &'a HostRule)> + use<'a> {
    let secrets = side.stack.policies().flat_map(|policy| policy.secrets());
    let sealed = secrets.filter_map(|(secret, _)| match secret {
        Secret::Sealed { name, hosts } => Some(hosts.iter().map(|rule| (name.as_str(), rule))),
        _ => None,
    });
    sealed.flatten()
}
