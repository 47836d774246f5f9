//! A ceiling as JSON, and as an engine describes it.

use anstream::adapter::strip_str;
use firn_engine::Description;
use firn_grant::Origin;
use firn_grant::internal::authoring::{Layer, List, VerbAxis};
use firn_grant::internal::enforcer::Limits;
use firn_grant::internal::messages::escaped;
use firn_host::Ceiling;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::settings;
use crate::summary::{self, Summary};

/// For a reader at the other end of a connection.
pub(crate) fn describe(ceiling: &Ceiling) -> Description {
    Description {
        text: strip_str(&Summary(ceiling).to_string()).to_string(),
        json: to_json(ceiling),
    }
}

pub(crate) fn to_json(ceiling: &Ceiling) -> Value {
    let stack = &ceiling.stack;
    let both = summary::writable_and_runnable(ceiling);
    let own = ceiling.own_place();
    let set = own.iter().flat_map(|it| it.variables());
    json!({
        "restrictive": stack.is_restrictive(),
        "layers": stack.layers().iter().map(|l| layer(l)).collect::<Value>(),
        "network": summary::network(ceiling),
        "writable_and_runnable": both.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
        "dropped_variables": ceiling.dropped_variables().map(escaped).collect::<Value>(),
        "sealed_variables": ceiling.sealed_variables().into_iter().collect::<Value>(),
        "own_place": own.as_ref().map(|it| it.directory().to_string_lossy()),
        "set_variables": set.map(|(name, value)| (name, value.to_string_lossy())).collect::<Value>(),
        "limits": limits(stack.limits()),
        "warnings": summary::remarks(ceiling).map(|remark| remark.text).collect::<Value>(),
    })
}

/// Shaped like a profile. An allowance list or verb axis is null when the layer leaves it open.
fn layer(layer: &Layer) -> Value {
    let Layer { policy, origin } = layer;
    let mut object = json!({
        "origin": origin.to_string(),
        "net": policy.is_offline().then_some("offline"),
    });
    for &list in List::VARIANTS {
        let entries = policy.entries(list).map(|(entry, added)| {
            let paths = entry.real_paths();
            json!({
                "entry": entry.target().to_string(),
                "paths": paths.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
                "origin": added.unwrap_or(origin).to_string(),
            })
        });
        let is_stated = list.excludes() || !policy.omits(list);
        object[list.table()][list.key()] = is_stated.then(|| entries.collect::<Value>()).into();
    }
    for axis in VerbAxis::VARIANTS {
        let verbs = policy
            .verbs(*axis)
            .map(|set| set.into_iter().map(<&str>::from));
        object[axis.to_string()] = verbs.map(Value::from_iter).into();
    }
    for row in settings::rows(layer) {
        let entry = |(text, added): (String, Option<&Origin>)| json!({"entry": text, "origin": added.unwrap_or(origin).to_string()});
        let entries = row
            .entries
            .map(|entries| entries.into_iter().map(entry).collect::<Value>());
        match row.keys {
            (table, Some(key)) => object[table][key] = entries.into(),
            (list, None) => object[list] = entries.into(),
        }
    }
    object["limits"] = limits(policy.limits());
    object
}

/// A limit that is not set is null. Memory is in bytes.
fn limits(limits: Limits) -> Value {
    json!({"seconds": limits.time.map(|time| time.as_secs_f64()), "memory": limits.memory, "processes": limits.processes})
}
