//! The one description of a grant. The type checker mints closed rows from it, the decoder walks
//! it, and both word their complaints through it.

mod mismatch;

use strum::VariantArray;

pub use mismatch::Found;

use crate::place::Anchor;
use crate::selector::Selector;
use crate::verb::VerbAxis;

/// A record whose keys are all optional.
#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    pub name: &'static str,
    pub fields: &'static [Field],
    /// How to write the table that permits nothing.
    empty: Option<&'static str>,
}

/// One key of a [`Table`].
#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    pub key: &'static str,
    pub holds: Holds,
}

/// The shape of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Table(&'static Table),
    List(Vocabulary),
    One(Vocabulary),
}

/// A closed set of tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Vocabulary {
    Place,
    ExecTarget,
    DirTarget,
    Net,
    EditorVerb,
    ShellVerb,
}

/// What follows a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    None,
    String,
    Tag(Vocabulary),
}

/// The record that `grant` takes and a profile returns.
pub static GRANT: Table = Table {
    name: "grant",
    empty: None,
    fields: &[
        field("exec", Holds::Table(&EXEC)),
        field("fs", Holds::Table(&FS)),
        field("net", Holds::One(Vocabulary::Net)),
        field("editor", Holds::List(Vocabulary::EditorVerb)),
        field("shell", Holds::List(Vocabulary::ShellVerb)),
    ],
};

pub static EXEC: Table = Table {
    name: "exec",
    empty: Some("exec: [allow: []]"),
    fields: &[
        field("allow", Holds::List(Vocabulary::ExecTarget)),
        field("deny", Holds::List(Vocabulary::ExecTarget)),
    ],
};

pub static FS: Table = Table {
    name: "fs",
    empty: Some("fs: [read: []]"),
    fields: &[
        field("read", Holds::List(Vocabulary::Place)),
        field("write", Holds::List(Vocabulary::Place)),
        field("readonly", Holds::List(Vocabulary::Place)),
        field("deny", Holds::List(Vocabulary::Place)),
    ],
};

const fn field(key: &'static str, holds: Holds) -> Field {
    Field { key, holds }
}

impl Table {
    pub fn field(&self, key: &str) -> Option<&'static Field> {
        self.fields.iter().find(|field| field.key == key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.fields.iter().map(|field| field.key)
    }
}

impl Vocabulary {
    /// Every tag, without its backquote.
    pub fn tags(self) -> Vec<(&'static str, Payload)> {
        self.row().collect()
    }

    /// What `tag` takes, if it is one of these tags.
    pub fn payload(self, tag: &str) -> Option<Payload> {
        self.row()
            .find_map(|(name, payload)| (name == tag).then_some(payload))
    }

    fn row(self) -> impl Iterator<Item = (&'static str, Payload)> {
        let (own, anchors, selectors): (&[_], &[_], &[_]) = match self {
            Self::Place => (&[], Anchor::VARIANTS, &[]),
            Self::ExecTarget => (PROGRAMS, Anchor::VARIANTS, &[]),
            Self::DirTarget => (&[], Anchor::VARIANTS, Selector::VARIANTS),
            Self::Net => (&[("offline", Payload::None)], &[], &[]),
            Self::EditorVerb | Self::ShellVerb => (&[], &[], &[]),
        };
        let axis = match self {
            Self::EditorVerb => Some(VerbAxis::Editor),
            Self::ShellVerb => Some(VerbAxis::Shell),
            _ => None,
        };
        let verbs = axis.into_iter().flat_map(VerbAxis::verbs);
        (own.iter().copied())
            .chain(
                anchors
                    .iter()
                    .map(|anchor| (anchor.into(), Payload::String)),
            )
            .chain(
                selectors
                    .iter()
                    .map(|selector| (selector.into(), Payload::None)),
            )
            .chain(verbs.map(|verb| (verb.into(), Payload::None)))
    }
}

const PROGRAMS: &[(&str, Payload)] = &[
    ("name", Payload::String),
    ("dir", Payload::Tag(Vocabulary::DirTarget)),
];
