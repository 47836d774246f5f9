//! What it takes for today's JSON to serve a reader of the released JSON.

use std::fmt::Display;
use std::mem::discriminant;

use serde_json::Value;

/// These hold sentences for people, which may be reworded.
const PROSE: [&str; 12] = [
    "description",
    "extent",
    "failed",
    "instructions",
    "message",
    "origin",
    "reasons",
    "refusals",
    "stderr",
    "text",
    "version",
    "warnings",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NewKeys {
    Allowed,
    /// As in a message of the protocol, which a released peer would reject.
    Refused,
}

#[track_caller]
pub(super) fn assert_keeps(released: &Value, today: &Value, new: NewKeys, context: impl Display) {
    if let Err(breach) = keeps("", released, today, new) {
        panic!("at {breach}\n{context}");
    }
}

/// `key` is the nearest key above the two values.
fn keeps(key: &str, released: &Value, today: &Value, new: NewKeys) -> Result<(), String> {
    let is_kept = match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            for (key, released) in released {
                let today = today.get(key).ok_or(format!(".{key}: it is gone"))?;
                // A client passes this one on unread.
                let new = if key == "json" { NewKeys::Allowed } else { new };
                keeps(key, released, today, new).map_err(|breach| format!(".{key}{breach}"))?;
            }
            new == NewKeys::Allowed || released.len() == today.len()
        }
        // Tools may be added, and the order of the read-only places depends on where firn is.
        (Value::Array(released), Value::Array(today)) if matches!(key, "tools" | "readonly") => {
            let is_there = |old| today.iter().any(|it| keeps(key, old, it, new).is_ok());
            released.iter().all(is_there) && (key == "tools" || released.len() == today.len())
        }
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => {
            for (index, (released, today)) in released.iter().zip(today).enumerate() {
                keeps(key, released, today, new).map_err(|breach| format!("[{index}]{breach}"))?;
            }
            true
        }
        (Value::String(released), Value::String(today)) if PROSE.contains(&key) => {
            is_a_rewording(released, today)
        }
        _ => released == today,
    };
    let breach = || format!(": it was\n{released}\nand is\n{today}");
    is_kept.then_some(()).ok_or_else(breach)
}

/// It still says something or nothing, and names the same paths.
pub(super) fn is_a_rewording(released: &str, today: &str) -> bool {
    let words = released.split([' ', '\n', ',', ';', ')', ']']);
    let mut paths = words.filter(|word| word.starts_with('/'));
    released.is_empty() == today.is_empty() && paths.all(|path| today.contains(path))
}

/// For values that depend on the host: each key is there, and has the same type.
#[track_caller]
pub(super) fn assert_same_types(released: &Value, today: &Value) {
    for (key, released) in released.as_object().unwrap() {
        let kept = today.get(key).map(discriminant) == Some(discriminant(released));
        assert!(kept, "{key} was {released}, in what is now {today}");
    }
}

#[test]
fn only_new_keys_and_new_wording_are_let_through() {
    use serde_json::json;

    let released = json!({"status": 1, "flag": null, "reasons": ["no /a/b, sorry"], "lost": []});
    let with = |key: &str, value| {
        let mut today = released.clone();
        today[key] = value;
        today
    };
    let passes = |today: &Value, new| keeps("", &released, today, new).is_ok();
    assert!(passes(&with("rule", json!(1)), NewKeys::Allowed));
    assert!(!passes(&with("rule", json!(1)), NewKeys::Refused));
    assert!(passes(
        &with("reasons", json!(["/a/b: no"])),
        NewKeys::Refused
    ));
    for broken in [
        with("status", json!(2)),
        with("status", json!("1")),
        with("flag", json!("--read")),
        with("reasons", json!("no /a/b")),
        with("reasons", json!(["no /a/c"])),
        with("lost", json!([1])),
        json!({"status": 1, "reasons": ["no /a/b"], "lost": []}),
    ] {
        assert!(!passes(&broken, NewKeys::Allowed), "{broken}");
    }
}
