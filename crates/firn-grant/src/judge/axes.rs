//! What each layer has to say about hosts, variables and limits.

use std::fmt;

use super::Judge;
use super::evidence::{Evidence, Ground, Lack, Objection};
use crate::capabilities::{Connect, Env};
use crate::layers::Layer;
use crate::limits::Limit;
use crate::network::{Destination, Endpoint, Port};
use crate::origin::Origin;
use crate::secrets::{Secret, SecretUse};
use crate::variables::{Passage, Wildcard};

/// An entry of one of those axes. It displays as a profile would hold it.
#[derive(Clone, Copy)]
pub(crate) enum Clause<'a> {
    Allowed(&'a Endpoint),
    Denied(&'a Endpoint),
    Published(Port),
    Passed(&'a Wildcard),
    Dropped(&'a Wildcard),
    Secret(&'a Secret),
    Limit(Limit),
}

impl fmt::Display for Clause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed(endpoint) => write!(f, "connect: [allow: [{endpoint}]]"),
            Self::Denied(endpoint) => write!(f, "connect: [deny: [{endpoint}]]"),
            Self::Published(port) => write!(f, "connect: [publish: [{port}]]"),
            Self::Passed(names) => write!(f, "env: [allow: [{names}]]"),
            Self::Dropped(names) => write!(f, "env: [deny: [{names}]]"),
            Self::Secret(secret) => write!(f, "secrets: [{secret}]"),
            Self::Limit(limit) => write!(f, "limits: [{}: {}]", limit.key(), limit.value()),
        }
    }
}

/// Each item of each of a layer's tables, with where it was written.
fn cited<'a, Table: 'a, Item: 'a>(
    layer: &'a Layer,
    tables: impl Iterator<Item = (&'a Table, Option<&'a Origin>)>,
    list: fn(&Table) -> &[Item],
) -> impl Iterator<Item = (&'a Item, &'a Origin)> {
    tables.flat_map(move |(table, added)| {
        let origin = added.unwrap_or(&layer.origin);
        list(table).iter().map(move |item| (item, origin))
    })
}

fn secret_of(layer: &Layer, is_wanted: impl Fn(&Secret) -> bool) -> Option<Ground<'_>> {
    let (secret, added) = layer.policy.secrets().find(|(it, _)| is_wanted(it))?;
    let origin = added.unwrap_or(&layer.origin);
    Some(Ground::Clause(Clause::Secret(secret), origin))
}

impl<'a> Judge<'a> {
    fn layers(&self) -> impl Iterator<Item = (usize, &'a Layer)> + use<'a> {
        self.stack.layers.iter().map(AsRef::as_ref).enumerate()
    }

    pub(super) fn on_destination(&self, destination: &Destination) -> Evidence<'a> {
        let managed = self.layers().filter(|(_, it)| it.policy.writes_connect());
        let evidence = managed.map(|(layer, content)| {
            let entries =
                |list: fn(&Connect) -> &[Endpoint]| cited(content, content.policy.connects(), list);
            let ground = entries(|table| &table.allow)
                .find(|(endpoint, _)| endpoint.allows(destination))
                .map(|(endpoint, origin)| Ground::Clause(Clause::Allowed(endpoint), origin));
            let opens = |it: &Secret| it.endpoints().iter().any(|it| it.allows(destination));
            let ground = ground.or_else(|| secret_of(content, opens));
            let against = entries(|table| &table.deny)
                .filter(|(endpoint, _)| endpoint.denies(destination))
                .map(|(endpoint, origin)| Objection::Clause(Clause::Denied(endpoint), origin));
            Evidence::of(ground, Lack::Connect { layer })
                .meet(Evidence::objecting(against.collect()))
        });
        evidence.fold(self.on_network(), Evidence::meet)
    }

    pub(super) fn on_publishing(&self, port: Port) -> Evidence<'a> {
        let managed = self.layers().filter(|(_, it)| it.policy.writes_connect());
        let evidence = managed.map(|(layer, content)| {
            let ground = cited(content, content.policy.connects(), |table| &table.publish)
                .find(|(published, _)| **published == port)
                .map(|(_, origin)| Ground::Clause(Clause::Published(port), origin));
            Evidence::of(ground, Lack::Connect { layer })
        });
        evidence.fold(self.on_network(), Evidence::meet)
    }

    pub(super) fn on_variable(&self, name: &str) -> Evidence<'a> {
        let variables = self.stack.variables();
        let passages = self.layers().zip(variables.passages(name));
        let evidence = passages.map(|((layer, content), passage)| {
            let policy = &content.policy;
            let matching = |list: fn(&Env) -> &[Wildcard]| {
                cited(content, policy.environments(), list).filter(|(it, _)| it.matches(name))
            };
            let ground = match passage {
                Passage::Open => Some(Ground::Open),
                Passage::Floor => Some(Ground::Floor),
                Passage::Allowed => (matching(|table| &table.allow).next())
                    .map(|(names, origin)| Ground::Clause(Clause::Passed(names), origin)),
                Passage::Secret | Passage::Sealed => secret_of(content, |it| {
                    it.variable() == Some(name) && it.is_lent() == (passage == Passage::Sealed)
                }),
                Passage::Unlisted => None,
                Passage::Withheld => return Evidence::of(None, Lack::Secret { layer }),
                Passage::Denied => {
                    let against = matching(|table| &table.deny)
                        .map(|(names, origin)| Objection::Clause(Clause::Dropped(names), origin));
                    return Evidence::objecting(against.collect());
                }
            };
            Evidence::of(ground, Lack::Variable { layer })
        });
        evidence.fold(Evidence::unopposed(), Evidence::meet)
    }

    pub(super) fn on_secret(&self, usage: &SecretUse) -> Evidence<'a> {
        let says = |(layer, content)| {
            let ground = secret_of(content, |secret| secret.permits(usage));
            Evidence::of(ground, Lack::Secret { layer })
        };
        let SecretUse::Sealed(name, _) = usage else {
            let is_listed = |it: &Layer| secret_of(it, |secret| secret.permits(usage)).is_some();
            let lists = |(_, it): &(usize, &Layer)| it.policy.lists_secrets() || is_listed(it);
            let evidence = self.layers().filter(lists).map(says);
            return evidence
                .reduce(Evidence::meet)
                .unwrap_or(Evidence::of(None, Lack::Login));
        };
        let variables = self.stack.variables();
        let passages = self.layers().zip(variables.passages(name));
        let sealing = passages.filter(|(_, passage)| *passage == Passage::Sealed);
        let evidence = sealing.map(|(layer, _)| says(layer));
        evidence.fold(self.on_variable(name), Evidence::meet)
    }

    pub(super) fn on_use(&self, amount: Limit) -> Evidence<'a> {
        let limits = self.stack.limits_with_origins();
        let alike = limits.filter(|(limit, _)| limit.key() == amount.key());
        let evidence = alike.map(|(limit, origin)| match amount <= limit {
            true => Evidence::supporting(Ground::Clause(Clause::Limit(limit), origin)),
            false => Evidence::objecting(vec![Objection::Clause(Clause::Limit(limit), origin)]),
        });
        evidence.fold(Evidence::unopposed(), Evidence::meet)
    }
}
