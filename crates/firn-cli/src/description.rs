//! A ceiling as JSON, and as an engine describes it.

use anstream::adapter::strip_str;
use firn_engine::Description;
use firn_grant::internal::authoring::{Layer, List, VerbAxis};
use firn_grant::internal::messages::escaped;
use firn_host::Ceiling;
use serde_json::{Value, json};
use strum::VariantArray;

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
    json!({
        "restrictive": stack.is_restrictive(),
        "layers": stack.layers().iter().map(|l| layer(l)).collect::<Value>(),
        "network": summary::network(ceiling),
        "writable_and_runnable": both.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
        "dropped_variables": ceiling.environment.dropped().map(escaped).collect::<Value>(),
        "warnings": ceiling.remarks.iter().map(|remark| &*remark.text).collect::<Value>(),
    })
}

/// Shaped like a profile. An allowance list or verb axis is null when the layer leaves it open.
fn layer(Layer { policy, origin }: &Layer) -> Value {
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
    object
}
