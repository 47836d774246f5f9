//! What to say when a value does not fit the schema.

use std::fmt;

use super::{Basic, EXEC, FS, Field, GRANT, Holds, Payload, Scalar, Table, TableKind, Vocabulary};
use crate::complaint::Complaint;
use crate::data::Data;
use crate::entry::Target;
use crate::place::{Anchor, Place};
use crate::selector::Selector;
use crate::text::{escaped, nearest, word};

/// What stood where the schema wanted something else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found<'a> {
    Unit,
    Bool,
    Number,
    /// With its text, when that is known.
    String(Option<&'a str>),
    List,
    Record,
    Map,
    Tag,
    /// Anything else, with its article: "a block".
    Other(&'a str),
}

impl<'a> From<&'a Data> for Found<'a> {
    fn from(data: &'a Data) -> Self {
        match data {
            Data::Unit => Self::Unit,
            Data::Bool(_) => Self::Bool,
            Data::Int(_) | Data::Float(_) => Self::Number,
            Data::String(text) => Self::String(Some(text)),
            Data::List(_) => Self::List,
            Data::Record(_) => Self::Record,
            Data::Tag(..) => Self::Tag,
        }
    }
}

impl fmt::Display for Found<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unit => "()",
            Self::Bool => "a Bool",
            Self::Number => "a number",
            Self::String(_) => "a string",
            Self::List => "a list",
            Self::Record => "a record",
            Self::Map => "a map",
            Self::Tag => "a tag",
            Self::Other(what) => what,
        })
    }
}

impl Table {
    /// The table has no key `key`.
    pub fn unknown_key(&self, key: &str) -> Complaint {
        let keys = self.keys().collect::<Vec<_>>().join(", ");
        let message = format!("{} has no key `{}`", self.name, escaped(key));
        let mut tables = [&FS, &EXEC].into_iter().chain(GRANT.tables());
        let holder = tables.find(|table| table.field(key).is_some());
        let advice = match (nearest(key, self.keys()), holder) {
            (_, Some(table)) if *self == GRANT => {
                let is_list =
                    !matches!(table.field(key).map(|it| it.holds), Some(Holds::Scalar(_)));
                let value = if is_list { "[…]" } else { "…" };
                format!("write {}: [{key}: {value}]. ", table.name)
            }
            (Some(near), _) => format!("did you mean `{near}`? "),
            _ if *self == GRANT && key == "detach" => {
                "`detach is a verb: write shell: [`chdir] to withhold it. ".to_owned()
            }
            (None, _) if *self == EXEC && FS.field(key).is_none() => format!(
                "argument filters are not supported: a program is allowed or denied whatever its \
                 arguments, so write allow: [`name {0}] or deny: [`name {0}]. ",
                word(key)
            ),
            _ => String::new(),
        };
        Complaint::new(message, format!("{advice}The keys are {keys}"))
    }

    /// The table is not a record.
    pub fn mismatch(&self, found: Found<'_>) -> Complaint {
        let name = self.name;
        match self.kind {
            TableKind::Axis(advice) => Complaint::new(
                format!("the {name} table is a record, not {found}"),
                format!("{advice}; omit {name} to inherit"),
            ),
            TableKind::Payload(example) => Complaint::new(
                format!("{name} takes a record, not {found}"),
                format!("write, for example, {example}"),
            ),
            TableKind::Grant => Complaint::new(
                format!("a grant is a record, not {found}"),
                "write its keys bare, as in [net: `offline], or () to restrict nothing",
            ),
        }
    }

    /// Refuses a tag's record that lacks a key.
    pub fn check_complete(&self, has: impl Fn(&str) -> bool) -> Result<(), Complaint> {
        match (&self.kind, self.keys().find(|key| !has(key))) {
            (TableKind::Payload(example), Some(key)) => Err(Complaint::new(
                format!("{} needs the key `{key}`", self.name),
                format!("write, for example, {example}"),
            )),
            _ => Ok(()),
        }
    }

    fn tables(&self) -> impl Iterator<Item = &'static Self> {
        self.fields.iter().filter_map(|field| match field.holds {
            Holds::Table(table) => Some(table),
            _ => None,
        })
    }
}

impl Field {
    /// The key's value as a whole has the wrong shape.
    pub fn mismatch(&self, found: Found<'_>) -> Complaint {
        match self.holds {
            Holds::Table(table) => table.mismatch(found),
            Holds::One(vocabulary) => vocabulary.mismatch(found),
            Holds::List(vocabulary) => Complaint::new(
                format!("{} is a list, not {found}", self.key),
                format!("write {}: [{}]", self.key, vocabulary.example()),
            ),
            Holds::Scalars(kind) => Complaint::new(
                format!("{} is a list, not {found}", self.key),
                format!("write {}: [{}]", self.key, kind.example()),
            ),
            Holds::Scalar(kind) => self.bad_scalar(kind, found),
        }
    }

    /// The key's value, or an item of its list, is of the wrong type.
    pub fn bad_scalar(&self, kind: Scalar, found: Found<'_>) -> Complaint {
        let (key, example) = (self.key, kind.example());
        let hint = match self.holds {
            Holds::Scalars(_) => format!("write, for example, {key}: [{example}]"),
            _ => format!("write, for example, {key}: {example}"),
        };
        Complaint::new(format!("{key} takes {}, not {found}", kind.noun()), hint)
    }
}

const NET_HINT: &str = "a grant only narrows: omit net to inherit, or write net: `offline";

impl Vocabulary {
    /// One of its members, with the article: "a place".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Place | Self::Exclusion | Self::Protection => "a place",
            Self::Endpoint => "a host or a port",
            Self::Secret => "a secret",
            Self::ExecTarget => "an exec target",
            Self::DirTarget => "a place or a selector",
            Self::Net => "a value of net",
            Self::EditorVerb => "an editor verb",
            Self::ShellVerb => "a shell verb",
        }
    }

    fn example(self) -> &'static str {
        match self {
            Self::Place | Self::Exclusion | Self::Protection => "`cwd src, `absolute /usr/share",
            Self::Endpoint => "`host example.org, `port 5432",
            Self::Secret => "`plain API_TOKEN, `ssh git.example.org",
            Self::ExecTarget => "`name git, `absolute /bin/sh, `dir `system",
            Self::DirTarget => "`dir `cwd tools, `dir `absolute /opt/bin, `dir `system",
            Self::Net => "`offline",
            Self::EditorVerb => "`read",
            Self::ShellVerb => "`chdir",
        }
    }

    /// `tag` is not one of these tags.
    pub fn unknown_tag(self, tag: &str) -> Complaint {
        let message = format!("`{} is not {}", escaped(tag), self.noun());
        let names = self.tags().into_iter().map(|(name, _)| name);
        let advice = self.misplaced(tag).or_else(|| {
            let near = nearest(tag, names.clone())?;
            Some(format!("did you mean `{near}? "))
        });
        let advice = advice.unwrap_or_default();
        if self == Self::Net {
            return Complaint::new(message, format!("{advice}{NET_HINT}"));
        }
        let names = names.map(|name| format!("`{name}")).collect::<Vec<_>>();
        Complaint::new(
            message,
            format!("{advice}The tags are {}", names.join(", ")),
        )
    }

    /// Advice for a tag that belongs somewhere else in a grant.
    fn misplaced(self, tag: &str) -> Option<String> {
        let selects = tag.parse::<Selector>().is_ok();
        Some(match self {
            Self::ExecTarget if selects => {
                format!("`{tag} names directories to run programs from, so write `dir `{tag}. ")
            }
            _ if tag == "triggers" => "`triggers belongs in readonly of fs. ".to_owned(),
            _ if tag == "matching" => {
                "`matching belongs in deny or readonly of fs: nothing else takes patterns. "
                    .to_owned()
            }
            Self::Place | Self::Exclusion | Self::Protection if selects => format!(
                "`{tag} names directories to run programs from, so write `dir `{tag} in an exec \
                 list; fs lists take places. "
            ),
            Self::Place | Self::Exclusion | Self::Protection if matches!(tag, "name" | "dir") => {
                format!("`{tag} belongs in an exec list; a place covers everything beneath it. ")
            }
            Self::ExecTarget if tag == "only" => "argument filters are not supported. ".to_owned(),
            Self::EditorVerb if Self::ShellVerb.payload(tag).is_some() => {
                format!("write shell: [`{tag}]. ")
            }
            Self::ShellVerb if Self::EditorVerb.payload(tag).is_some() => {
                format!("write editor: [`{tag}]. ")
            }
            _ => return None,
        })
    }

    /// Something other than a tag stands where one of these tags belongs.
    pub fn mismatch(self, found: Found<'_>) -> Complaint {
        let hint = match (self, found) {
            (Self::Net, _) => NET_HINT.to_owned(),
            (_, Found::String(Some(text))) => self.retagged(text),
            _ => format!("write a tag, as in {}", self.example()),
        };
        Complaint::new(format!("{found} is not {}", self.noun()), hint)
    }

    fn retagged(self, text: &str) -> String {
        match self {
            Self::ExecTarget if !text.contains(['/', '\\', '~', ':']) => {
                format!("write `name {}", word(text))
            }
            Self::Exclusion | Self::Protection
                if let Some(entry) = Target::patterns_in(&place_meant(text)).pop() =>
            {
                format!("write {entry}")
            }
            Self::Place | Self::Exclusion | Self::Protection | Self::ExecTarget => {
                format!("write {}", place_meant(text))
            }
            Self::Endpoint => format!("write `host {}", word(text)),
            Self::Secret if self.payload(text).is_none() => format!("write `plain {}", word(text)),
            _ if self.payload(text) == Some(Payload::None) => format!("write `{text}"),
            Self::DirTarget => format!("write `dir {}", place_meant(text)),
            _ => format!("write a tag, as in {}", self.example()),
        }
    }

    /// `tag` is one of these tags, but its payload is wrong, or missing (`None`).
    pub fn bad_payload(self, tag: &str, found: Option<Found<'_>>) -> Complaint {
        let example = |kind| match kind {
            Scalar::Path(anchor) if anchor != Anchor::Absolute => {
                format!("write `{tag} . for the directory itself, or `{tag} sub/path")
            }
            _ => format!("write `{tag} {}", kind.example()),
        };
        match (self.payload(tag), found) {
            (None, _) => self.unknown_tag(tag),
            (Some(Payload::None), _) => Complaint::new(
                format!("`{tag} takes no payload"),
                format!("write `{tag} alone"),
            ),
            (Some(Payload::Tag(inner)), Some(found)) => inner.mismatch(found),
            (Some(Payload::Tag(inner)), None) => Complaint::new(
                format!("`{tag} needs {}", inner.noun()),
                format!("write, for example, {}", inner.example()),
            ),
            (Some(Payload::Record(table)), found) => table.mismatch(found.unwrap_or(Found::Unit)),
            (Some(Payload::Scalar(kind)), None) => {
                Complaint::new(format!("`{tag} needs {}", kind.noun()), example(kind))
            }
            (Some(Payload::Scalar(kind)), Some(found)) => Complaint::new(
                format!("`{tag} takes {}, not {found}", kind.noun()),
                match (kind, kind.basic(), found) {
                    (Scalar::Host, _, Found::Number) => "for a port, write `port".to_owned(),
                    (Scalar::Port, _, Found::String(_)) => {
                        "write `port 5432, or `ports [from: 8000, to: 8099]".to_owned()
                    }
                    (_, Basic::String, Found::Number | Found::Bool) => {
                        format!("put it in quotes: `{tag} '…'")
                    }
                    _ => example(kind),
                },
            ),
        }
    }
}

/// The place that someone who wrote a bare path most likely meant.
fn place_meant(text: &str) -> Place {
    crate::payload::run_time_prefix(text).unwrap_or_else(|| match text {
        "" => Place::new(Anchor::Cwd, "."),
        _ if crate::payload::is_rooted(text) => Place::new(Anchor::Absolute, text),
        _ => Place::new(Anchor::Cwd, text),
    })
}
