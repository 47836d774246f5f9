//! The fragment that a flag such as `--read` stands for.

use std::path::{self, PathBuf};

use firn_grant::Data;
use firn_grant::internal::authoring::{Anchor, List, Place, Target};
use firn_grant::internal::enforcer::Limit;
use firn_grant::internal::messages::{Addition, Slot};
use firn_grant::internal::network::Endpoint;
use firn_shell::{Kind, Surroundings};

use super::{Author, Record};
use crate::ComposeError;
use crate::advice::Advice;
use crate::request::{Quick, Setting};

impl Record {
    pub(crate) fn of_flag(flag: impl ToString, data: Data) -> Self {
        Self {
            data,
            flag: flag.to_string(),
            author: Author::Flag,
            written: None,
            as_path: None,
        }
    }

    pub(crate) fn of_job_server(fifo: &path::Path) -> Self {
        let place = Data::tagged("absolute", &*fifo.to_string_lossy());
        let fs = Data::record([("write", Data::list([place]))]);
        Self::of_flag("the job server", Data::record([("fs", fs)]))
    }

    fn adding(addition: Addition, value: Data) -> Self {
        let data = match addition.slot.keys() {
            (table, Some(key)) => Data::record([(table, Data::record([(key, value)]))]),
            (list, None) => Data::record([(list, value)]),
        };
        Self::of_flag(addition, data)
    }
}

impl Quick {
    pub(super) fn record(&self, surroundings: &dyn Surroundings) -> Result<Record, ComposeError> {
        let Self::Entry(list, word) = self else {
            let offline = Data::record([("net", Data::tag("offline"))]);
            return Ok(Record::of_flag(Advice::Offline, offline));
        };
        let addition = Addition::new(Slot::List(*list), word);
        if !list.excludes() && word.contains(['*', '?']) && !names_something(word, surroundings) {
            return Err(ComposeError::PatternInAllowance(addition));
        }
        let literal = match list {
            List::AllowExec | List::DenyExec => program(word, surroundings),
            _ => Target::Place(place(word)),
        };
        let patterns = match list {
            List::Deny | List::Readonly => Target::patterns_in(&place(word)),
            _ => Vec::new(),
        };
        let of = |patterns: &[Target]| {
            let entries = [&literal].into_iter().chain(patterns).map(Target::to_data);
            Record::adding(addition.clone(), Data::list(entries))
        };
        let is_path = !patterns.is_empty() && !word.contains(['*', '?']);
        Ok(Record {
            as_path: is_path.then(|| of(&[]).data),
            ..of(&patterns)
        })
    }
}

impl Setting {
    pub(crate) fn record(&self) -> Record {
        let (addition, entry) = match self {
            Self::Allow(endpoint) => (Addition::allowing(endpoint), endpoint.to_data()),
            Self::Deny(rule) => (
                Addition::of_host(Slot::DeniedHost, rule),
                Endpoint::Host(rule.clone()).to_data(),
            ),
            Self::Publish(port) => (
                Addition::new(Slot::PublishedPort, port.to_string()),
                Data::Int(port.get().into()),
            ),
            Self::Secret(secret) => (Addition::of_secret(secret), secret.to_data()),
            Self::Drop(name) => (
                Addition::new(Slot::DroppedVariable, name),
                name.as_str().into(),
            ),
            Self::Limit(limit) => {
                let slot = match limit {
                    Limit::Time(_) => Slot::Seconds,
                    Limit::Memory(_) => Slot::Memory,
                    Limit::Processes(_) => Slot::Processes,
                };
                let argument = limit.value().to_string();
                return Record::adding(Addition { slot, argument }, limit.value());
            }
        };
        Record::adding(addition, Data::list([entry]))
    }
}

fn names_something(word: &str, surroundings: &dyn Surroundings) -> bool {
    matches!(
        surroundings.kind(&path_of(word, surroundings), false),
        Ok(Some(_))
    )
}

fn path_of(word: &str, surroundings: &dyn Surroundings) -> PathBuf {
    match in_home(word).zip(surroundings.home()) {
        Some((rest, home)) => home.join(rest),
        None => surroundings.cwd().join(word),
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
    let path = path_of(word, surroundings);
    // A trailing slash names a directory that does not exist yet.
    if word.ends_with('/') || matches!(surroundings.kind(&path, true), Ok(Some(Kind::Directory))) {
        Target::Dir(place(word))
    } else {
        Target::Place(place(word))
    }
}
