//! The one way from data to authority: check against the schema, then freeze.

mod axes;
mod check;
mod size;

use std::fmt;
use std::sync::Arc;

use self::axes::{distinct, items, text};
use self::check::Fault;
use crate::capabilities::{Capabilities, Exec, Fs, Net};
use crate::complaint::Complaint;
use crate::data::Data;
use crate::entry::{Entry, List, Target, Triggers};
use crate::freeze::{FreezeCtx, Freezer};
use crate::place::Place;
use crate::schema::{EXEC, FS, GRANT};
use crate::warning::Warning;

/// Why a record is not a grant here, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct PolicyError {
    /// With the keys that lead to it.
    entry: Option<String>,
    complaint: Complaint,
}

impl PolicyError {
    /// What is wrong, and in which entry.
    pub fn message(&self) -> String {
        match &self.entry {
            Some(entry) => format!("{entry}: {}", self.complaint.message),
            None => self.complaint.message.clone(),
        }
    }

    /// How to mend it.
    pub fn hint(&self) -> &str {
        &self.complaint.hint
    }

    fn in_entry(entry: String, complaint: Complaint) -> Self {
        let entry = Some(entry);
        Self { entry, complaint }
    }

    fn of(fault: Fault) -> Self {
        match fault {
            Fault::Shape(complaint) => complaint.into(),
            Fault::Value { entry, complaint } => {
                // The grant's own brackets are left out.
                let entry = entry.to_string();
                Self::in_entry(entry[1..entry.len() - 1].to_owned(), complaint)
            }
        }
    }
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.message(), self.hint())
    }
}

impl From<Complaint> for PolicyError {
    fn from(complaint: Complaint) -> Self {
        Self {
            entry: None,
            complaint,
        }
    }
}

pub(crate) fn decode(
    record: &Data,
    ctx: &FreezeCtx,
) -> Result<(Capabilities, Vec<Warning>), PolicyError> {
    if *record == Data::Unit {
        return Ok(Default::default());
    }
    size::check(record)?;
    check::table(&GRANT, record).map_err(PolicyError::of)?;
    let mut freezer = Freezer::new(ctx);
    let mut list = |list| frozen_list(record, list, &mut freezer);
    let exec = Exec {
        allow: list(List::AllowExec)?,
        deny: list(List::DenyExec)?,
    };
    let fs = Fs {
        read: list(List::Read)?,
        write: list(List::Write)?,
        readonly: list(List::Readonly)?,
        deny: list(List::Deny)?,
    };
    let capabilities = Capabilities {
        exec: record.field(EXEC.name).map(|_| exec),
        fs: record.field(FS.name).map(|_| fs),
        net: record.field("net").map(|_| Net::Offline),
        editor: record.field("editor").map(axes::verbs),
        shell: record.field("shell").map(axes::verbs),
        connect: record.field("connect").map(axes::connect).transpose()?,
        env: record.field("env").map(axes::env),
        secrets: record.field("secrets").map(axes::secrets),
        limits: record.field("limits").map(axes::limits).unwrap_or_default(),
    };
    Ok((capabilities, freezer.into_warnings()))
}

pub(crate) const EVERY_HOST: &str = "allow: [`host '*']";

pub(crate) fn allows_nothing(table: &str, rest: &str) -> String {
    format!("{table} holds only exclusions, so it allows nothing; to keep the rest, add {rest}")
}

/// Warnings for the tables of a policy that hold exclusions and so allow nothing.
pub(crate) fn only_exclusions(record: &Data) -> impl Iterator<Item = Warning> {
    let tables = [
        ("fs", "write: [`absolute /]"),
        ("exec", "allow: [`dir `absolute /]"),
        ("connect", EVERY_HOST),
        ("env", "allow: ['*']"),
    ];
    tables.into_iter().filter_map(move |(table, rest)| {
        let Data::Record(lists) = record.field(table)? else {
            return None;
        };
        let excludes = |key: &String| matches!(key.as_str(), "deny" | "readonly");
        (!lists.is_empty() && lists.keys().all(excludes))
            .then(|| Warning::new(allows_nothing(table, rest)))
    })
}

fn frozen_list(
    record: &Data,
    list: List,
    freezer: &mut Freezer<'_>,
) -> Result<Vec<Entry>, PolicyError> {
    let written = list.written_in(record);
    let frozen = |target| match freezer.reach(list, &target) {
        Ok(reach) => Ok(Entry::new(target, reach)),
        Err(complaint) => Err(PolicyError::in_entry(
            list.holding(target.briefly(|_| false)),
            complaint,
        )),
    };
    let targets = distinct(written.iter().filter_map(target));
    targets.into_iter().map(frozen).collect()
}

/// Never `None` for an item that has passed the schema.
fn target(item: &Data) -> Option<Target> {
    let Data::Tag(tag, Some(payload)) = item else {
        return None;
    };
    Some(match (tag.as_str(), &**payload) {
        ("name", Data::String(name)) => Target::Name(name.clone()),
        ("dir", Data::Tag(selector, None)) => Target::Selector(selector.parse().ok()?),
        ("dir", directory) => Target::Dir(place(directory)?),
        ("matching", record) => {
            let names = items(record.field("names")).iter().filter_map(text);
            Target::Matching {
                under: place(record.field("under")?)?,
                names: Vec::from_iter(names.map(str::to_owned)).try_into().ok()?,
            }
        }
        ("triggers", record) => {
            let names = |key| {
                let texts = items(record.field(key)).iter().filter_map(text);
                texts
                    .map(|it| it.to_owned().try_into().ok())
                    .collect::<Option<_>>()
            };
            Target::Triggers(Arc::new(Triggers {
                under: place(record.field("under")?)?,
                held: names("held")?,
                announced: names("announced")?,
                caches: items(record.field("caches"))
                    .iter()
                    .filter_map(place)
                    .collect(),
            }))
        }
        _ => Target::Place(place(item)?),
    })
}

fn place(item: &Data) -> Option<Place> {
    let Data::Tag(tag, Some(payload)) = item else {
        return None;
    };
    Some(Place::new(tag.parse().ok()?, text(payload)?))
}
