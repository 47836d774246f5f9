//! The words that the schema has gained since the first release.

use std::collections::BTreeSet;

use super::GRANT;
use crate::data::Data;

/// Keys of a grant, tags, and builtins that the bases call. An engine of the first release knows
/// none of them, and a `case` that was written for it has no arm for one. The newest comes last.
pub const LATER_WORDS: [&str; 13] = [
    "connect",
    "env",
    "secrets",
    "limits",
    "matching",
    "project",
    "triggers",
    "tool-places",
    "sealed",
    "git-login",
    "ssh",
    "git-signing",
    // It stands for all that the language gained with it.
    "script-path",
];

pub fn later_word(word: &str) -> Option<&'static str> {
    LATER_WORDS.into_iter().find(|later| *later == word)
}

/// Those that a grant's record uses.
pub fn later_words_in(record: &Data) -> BTreeSet<&'static str> {
    let keys = GRANT.keys().filter(|key| record.field(key).is_some());
    let mut words: BTreeSet<_> = keys.filter_map(later_word).collect();
    let mut unseen = vec![record];
    while let Some(value) = unseen.pop() {
        match value {
            Data::List(items) => unseen.extend(items),
            Data::Record(fields) => unseen.extend(fields.values()),
            Data::Tag(tag, payload) => {
                words.extend(later_word(tag));
                unseen.extend(payload.as_deref());
            }
            _ => {}
        }
    }
    words
}
