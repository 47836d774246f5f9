//! The fragment that a flag such as `--read` stands for.

use std::path::{self, Path};

use firn_grant::Data;
use firn_grant::internal::authoring::{Anchor, List, Place, Target};
use firn_grant::internal::messages::{Addition, shell_word};
use firn_shell::{Kind, Surroundings};

use super::{Author, Record};
use crate::advice::Advice;
use crate::request::Quick;

impl Quick {
    pub(super) fn record(&self, surroundings: &dyn Surroundings) -> Record {
        let (flag, data) = match self {
            Self::Offline => (
                Advice::Offline.to_string(),
                Data::record([("net", Data::tag("offline"))]),
            ),
            Self::Entry(list, word) => {
                let target = match list {
                    List::AllowExec | List::DenyExec => program(word, surroundings),
                    _ => Target::Place(place(word)),
                };
                let table = Data::record([(list.key(), Data::list([target.to_data()]))]);
                let addition = Addition {
                    list: *list,
                    argument: shell_word(word),
                };
                (addition.to_string(), Data::record([(list.table(), table)]))
            }
        };
        Record {
            data,
            flag,
            author: Author::Flag,
        }
    }
}

/// Shells leave the `~` in `--read=~/notes` alone, so it is read here.
fn in_home(word: &str) -> Option<&str> {
    let rest = word.strip_prefix('~')?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/'))
}

fn place(word: &str) -> Place {
    match (in_home(word), word.starts_with('/')) {
        (Some(rest), _) => Place::beneath(Anchor::Home, rest),
        // A leading `//` would read as a network share.
        (None, true) => Place::new(
            Anchor::Absolute,
            format!("/{}", word.trim_start_matches('/')),
        ),
        (None, false) => Place::beneath(Anchor::Cwd, word),
    }
}

fn program(word: &str, surroundings: &dyn Surroundings) -> Target {
    if !word.contains(path::is_separator) && !matches!(word, "." | ".." | "~") {
        return Target::Name(word.into());
    }
    let path = match in_home(word).zip(surroundings.home()) {
        Some((rest, home)) => home.join(rest),
        None => surroundings.cwd().join(Path::new(word)),
    };
    // A trailing slash names a directory that does not exist yet.
    if word.ends_with('/') || matches!(surroundings.kind(&path, true), Ok(Some(Kind::Directory))) {
        Target::Dir(place(word))
    } else {
        Target::Place(place(word))
    }
}
