//! The one way from data to authority: check against the schema, then freeze.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use foldhash::{HashSet, HashSetExt};

use crate::capabilities::{Capabilities, Exec, Fs, Net};
use crate::complaint::Complaint;
use crate::data::Data;
use crate::entry::{Entry, List, Target};
use crate::freeze::{FreezeCtx, Freezer};
use crate::place::Place;
use crate::schema::{EXEC, FS, GRANT, Holds, Payload, Table, Vocabulary};
use crate::verb::Verb;
use crate::warning::Warning;

/// Why a record is not a grant here, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct PolicyError {
    entry: Option<(List, Target)>,
    complaint: Complaint,
}

impl PolicyError {
    /// What is wrong, and in which entry.
    pub fn message(&self) -> String {
        match &self.entry {
            Some((list, target)) => format!("{}: {}", list.holding(target), self.complaint.message),
            None => self.complaint.message.clone(),
        }
    }

    /// How to mend it.
    pub fn hint(&self) -> &str {
        &self.complaint.hint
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

type Fields = BTreeMap<String, Data>;

pub(crate) fn decode(
    record: &Data,
    ctx: &FreezeCtx,
) -> Result<(Capabilities, Vec<Warning>), PolicyError> {
    let fields = match record {
        Data::Unit => return Ok(Default::default()),
        record => checked_table(&GRANT, record)?,
    };
    let mut freezer = Freezer::new(ctx);
    let mut list = |list| frozen_list(fields, list, &mut freezer);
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
        exec: fields.get(EXEC.name).map(|_| exec),
        fs: fields.get(FS.name).map(|_| fs),
        net: fields.get("net").map(|_| Net::Offline),
        editor: verbs(fields, "editor", Vocabulary::EditorVerb)?,
        shell: verbs(fields, "shell", Vocabulary::ShellVerb)?,
    };
    Ok((capabilities, freezer.into_warnings()))
}

/// Warnings for the tables of a policy that hold exclusions and so allow nothing.
pub(crate) fn only_exclusions(record: &Data) -> impl Iterator<Item = Warning> {
    let tables = [
        (&FS, "write: [`absolute /]"),
        (&EXEC, "allow: [`dir `absolute /]"),
    ];
    tables.into_iter().filter_map(move |(table, rest)| {
        let Data::Record(fields) = record else {
            return None;
        };
        let Data::Record(lists) = fields.get(table.name)? else {
            return None;
        };
        let excludes = |key: &String| matches!(key.as_str(), "deny" | "readonly");
        (!lists.is_empty() && lists.keys().all(excludes)).then(|| {
            Warning::new(format!(
                "{} holds only exclusions, so it allows nothing; to keep the rest, add {rest}",
                table.name
            ))
        })
    })
}

fn checked_table<'a>(table: &Table, value: &'a Data) -> Result<&'a Fields, Complaint> {
    let Data::Record(fields) = value else {
        return Err(table.mismatch(value.into()));
    };
    for (key, value) in fields {
        let field = table.field(key).ok_or_else(|| table.unknown_key(key))?;
        match (field.holds, value) {
            (Holds::Table(nested), _) => _ = checked_table(nested, value)?,
            (Holds::One(vocabulary), _) => check_tag(vocabulary, value)?,
            (Holds::List(vocabulary), Data::List(items)) => {
                items
                    .iter()
                    .try_for_each(|item| check_tag(vocabulary, item))?;
            }
            (Holds::List(_), _) => return Err(field.mismatch(value.into())),
        }
    }
    Ok(fields)
}

fn check_tag(vocabulary: Vocabulary, value: &Data) -> Result<(), Complaint> {
    let Data::Tag(tag, payload) = value else {
        return Err(vocabulary.mismatch(value.into()));
    };
    match (vocabulary.payload(tag), payload.as_deref()) {
        (Some(Payload::None), None) | (Some(Payload::String), Some(Data::String(_))) => Ok(()),
        (Some(Payload::Tag(inner)), Some(payload)) => check_tag(inner, payload),
        (_, payload) => Err(vocabulary.bad_payload(tag, payload.map(Into::into))),
    }
}

fn frozen_list(
    fields: &Fields,
    list: List,
    freezer: &mut Freezer<'_>,
) -> Result<Vec<Entry>, PolicyError> {
    let Some(Data::Record(table)) = fields.get(list.table()) else {
        return Ok(Vec::new());
    };
    let Some(Data::List(items)) = table.get(list.key()) else {
        return Ok(Vec::new());
    };
    let mut seen = HashSet::with_capacity(items.len());
    let mut entries = Vec::with_capacity(items.len());
    for item in items {
        let target = target(item).ok_or_else(|| Vocabulary::ExecTarget.mismatch(item.into()))?;
        if seen.insert(target.clone()) {
            match freezer.reach(list, &target) {
                Ok(reach) => entries.push(Entry::new(target, reach)),
                Err(complaint) => {
                    return Err(PolicyError {
                        entry: Some((list, target)),
                        complaint,
                    });
                }
            }
        }
    }
    Ok(entries)
}

fn target(item: &Data) -> Option<Target> {
    let Data::Tag(tag, Some(payload)) = item else {
        return None;
    };
    Some(match (tag.as_str(), &**payload) {
        ("name", Data::String(name)) => Target::Name(name.clone()),
        ("dir", Data::Tag(selector, None)) => Target::Selector(selector.parse().ok()?),
        ("dir", directory) => Target::Dir(place(directory)?),
        _ => Target::Place(place(item)?),
    })
}

fn place(item: &Data) -> Option<Place> {
    let Data::Tag(tag, Some(payload)) = item else {
        return None;
    };
    let Data::String(path) = &**payload else {
        return None;
    };
    Some(Place::new(tag.parse().ok()?, path))
}

fn verbs(
    fields: &Fields,
    key: &str,
    vocabulary: Vocabulary,
) -> Result<Option<BTreeSet<Verb>>, Complaint> {
    let Some(Data::List(items)) = fields.get(key) else {
        return Ok(None);
    };
    let verb = |item: &Data| match item {
        Data::Tag(tag, _) => tag.parse().map_err(|_| vocabulary.unknown_tag(tag)),
        other => Err(vocabulary.mismatch(other.into())),
    };
    items.iter().map(verb).collect::<Result<_, _>>().map(Some)
}
