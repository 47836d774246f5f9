//! Reading the axes that need no disk, from a record that has passed the schema.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::HashSet;

use super::PolicyError;
use crate::capabilities::{Connect, Env};
use crate::data::Data;
use crate::limits::Limits;
use crate::network::{Endpoint, HostError, Port};
use crate::schema::{Holds, LIMITS};
use crate::secrets::Secret;
use crate::verb::Verb;

pub(super) fn items(list: Option<&Data>) -> &[Data] {
    match list {
        Some(Data::List(items)) => items,
        _ => &[],
    }
}

pub(super) fn text(value: &Data) -> Option<&str> {
    match value {
        Data::String(text) => Some(text),
        _ => None,
    }
}

/// In the order written, each once.
pub(super) fn distinct<T: Clone + Eq + Hash>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::default();
    all.filter(|item| seen.insert(item.clone())).collect()
}

pub(super) fn verbs(list: &Data) -> BTreeSet<Verb> {
    let verb = |item: &Data| match item {
        Data::Tag(tag, _) => tag.parse().ok(),
        _ => None,
    };
    items(Some(list)).iter().filter_map(verb).collect()
}

pub(super) fn connect(table: &Data) -> Result<Connect, PolicyError> {
    let endpoints = |key: &str| {
        let read = |item: &Data| {
            endpoint(item).map_err(|error| {
                PolicyError::in_entry(format!("connect: [{key}: [{item}]]"), error.into())
            })
        };
        let all: Result<Vec<_>, _> = items(table.field(key)).iter().map(read).collect();
        all.map(|all| distinct(all.into_iter()))
    };
    let published = items(table.field("publish")).iter();
    Ok(Connect {
        allow: endpoints("allow")?,
        deny: endpoints("deny")?,
        publish: distinct(published.filter_map(|item| port(Some(item)).ok())),
    })
}

fn endpoint(item: &Data) -> Result<Endpoint, HostError> {
    let Data::Tag(_, Some(payload)) = item else {
        return Err(HostError::Empty);
    };
    Ok(match &**payload {
        Data::String(host) => Endpoint::Host(host.parse()?),
        Data::Record(ends) => {
            Endpoint::Ports((port(ends.get("from"))?, port(ends.get("to"))?).try_into()?)
        }
        number => Endpoint::Ports(port(Some(number))?.into()),
    })
}

fn port(number: Option<&Data>) -> Result<Port, HostError> {
    match number {
        Some(Data::Int(number)) => Port::try_from(*number),
        _ => Err(HostError::Port),
    }
}

pub(super) fn env(table: &Data) -> Env {
    let wildcards = |key| {
        let names = items(table.field(key)).iter().filter_map(text);
        distinct(names.filter_map(|name| name.to_owned().try_into().ok()))
    };
    Env {
        allow: wildcards("allow"),
        deny: wildcards("deny"),
    }
}

pub(super) fn secrets(list: &Data) -> Vec<Secret> {
    distinct(items(Some(list)).iter().filter_map(secret))
}

fn secret(item: &Data) -> Option<Secret> {
    let Data::Tag(tag, payload) = item else {
        return None;
    };
    let host = |value| text(value)?.parse().ok();
    Some(match (&**tag, payload.as_deref()) {
        ("plain", Some(name)) => Secret::Plain(text(name)?.to_owned()),
        ("sealed", Some(fields)) => Secret::Sealed {
            name: text(fields.field("name")?)?.to_owned(),
            hosts: distinct(items(fields.field("hosts")).iter().filter_map(host)),
        },
        ("git-login", Some(server)) => Secret::GitLogin(host(server)?),
        ("ssh", Some(server)) => Secret::Ssh(host(server)?),
        ("git-signing", None) => Secret::GitSigning,
        _ => return None,
    })
}

pub(super) fn limits(table: &Data) -> Limits {
    let each = LIMITS.fields.iter().filter_map(|field| match field.holds {
        Holds::Scalar(kind) => kind.limit(table.field(field.key)?).ok(),
        _ => None,
    });
    each.map(Limits::from).fold(Limits::default(), Limits::meet)
}
