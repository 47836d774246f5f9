//! Comparing which variables pass.
//!
//! A name with each `*` filled by text that no entry has is matched only by the entries that match
//! all of that wildcard's names, so it stands for them.

use std::collections::BTreeSet;

use super::{Difference, Side};
use crate::request::Request;
use crate::text::escaped;
use crate::variables::{FLOOR, Wildcard, around_stars, looks_like_credential};

pub(super) fn gained(more: &Side<'_>, less: &Side<'_>) -> Vec<Difference> {
    let sides = [more, less];
    let entries = sides.iter().flat_map(|side| entries(side));
    let mut entries: BTreeSet<_> = entries
        .chain(FLOOR)
        .chain(["*"])
        .map(String::from)
        .collect();
    // Where two wildcards overlap, the answer may differ from that for either.
    let wild = |entry: &&str| entry.contains('*');
    let still_denied: BTreeSet<_> = denied(more).collect();
    let denied = denied(less).filter(|it| wild(it) && !still_denied.contains(it));
    let denied: Vec<_> = denied.collect();
    let allowed = allowed(more).chain(FLOOR).filter(wild);
    let overlaps = allowed.flat_map(|ours| denied.iter().flat_map(|theirs| overlap(ours, theirs)));
    entries.extend(overlaps.collect::<Vec<_>>());

    let mut filler = "EXAMPLE".to_owned();
    while entries.iter().any(|entry| entry.contains(&filler)) {
        filler.push('_');
    }
    let mut found = Vec::new();
    // No real name holds `=`, so no entry does.
    for (filling, shown, noun) in [
        ("=", filler.clone(), "variables"),
        ("=SECRET=", format!("{filler}_SECRET"), "credentials"),
    ] {
        let differs = |entry: &str| {
            let name = entry.replace('*', filling);
            let [more, less] = sides.map(|side| side.flat.variables().passes(name.as_ref()));
            more && !less && looks_like_credential(&name) == looks_like_credential(filling)
        };
        let difference = |entry: &str| {
            let example = Request::Variable(entry.replace('*', &shown));
            let extent = match entry {
                "*" => format!("and other {noun}"),
                _ if entry.contains('*') => format!("and other {noun} named {}", escaped(entry)),
                _ if less.flat.variables().reaches(entry) => "its value, not a stand-in".to_owned(),
                _ => return Difference::Request(example),
            };
            Difference::Wider { example, extent }
        };
        match differs("*") {
            true => found.push(difference("*")),
            false => found.extend(
                entries
                    .iter()
                    .filter(|it| differs(it))
                    .map(|it| difference(it)),
            ),
        }
    }
    found
}

fn allowed<'a>(side: &Side<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let tables = side.stack.policies().flat_map(|it| it.environments());
    tables.flat_map(|(it, _)| &it.allow).map(Wildcard::as_str)
}

fn denied<'a>(side: &Side<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let tables = side.stack.policies().flat_map(|it| it.environments());
    tables.flat_map(|(it, _)| &it.deny).map(Wildcard::as_str)
}

fn entries<'a>(side: &Side<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let secrets = side.stack.policies().flat_map(|policy| policy.secrets());
    let secrets = secrets.filter_map(|(secret, _)| secret.variable());
    allowed(side).chain(denied(side)).chain(secrets)
}

/// Wildcards whose names both of these match, with their middles in either order.
fn overlap(ours: &str, theirs: &str) -> Vec<String> {
    let both = || {
        let (ours, theirs) = (around_stars(ours)?, around_stars(theirs)?);
        let start = [ours.0, theirs.0].into_iter().max_by_key(|it| it.len())?;
        let end = [ours.2, theirs.2].into_iter().max_by_key(|it| it.len())?;
        let agree =
            |(own_start, _, own_end)| start.starts_with(own_start) && end.ends_with(own_end);
        let joined = |(first, second): (&str, &str)| {
            let middle = [first, second].into_iter().filter(|it| !it.is_empty());
            let pieces: Vec<_> = [start].into_iter().chain(middle).chain([end]).collect();
            pieces.join("*")
        };
        (agree(ours) && agree(theirs)).then(|| [(ours.1, theirs.1), (theirs.1, ours.1)].map(joined))
    };
    both().into_iter().flatten().collect()
}
