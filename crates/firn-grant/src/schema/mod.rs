//! The one description of a grant. The type checker mints closed rows from it, the decoder walks
//! it, and both word their complaints through it.

mod help;
mod later;
mod mismatch;
mod scalar;
mod tables;

use strum::VariantArray;

pub use later::{LATER_WORDS, later_word, later_words_in};
pub use mismatch::Found;
pub use scalar::{Basic, Scalar};
pub(crate) use tables::LIMITS;
pub use tables::{EXEC, FS, GRANT};
use tables::{MATCHING, PORTS, SEALED, TRIGGERS};

use crate::place::Anchor;
use crate::selector::Selector;
use crate::verb::VerbAxis;

/// A record with known keys.
#[derive(Debug, PartialEq, Eq)]
pub struct Table {
    pub name: &'static str,
    pub fields: &'static [Field],
    kind: TableKind,
}

#[derive(Debug, PartialEq, Eq)]
enum TableKind {
    Grant,
    /// Its keys are optional. The text says how to write one.
    Axis(&'static str),
    /// A tag's, which needs every key. The text is an example.
    Payload(&'static str),
}

/// One key of a [`Table`].
#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    pub key: &'static str,
    pub holds: Holds,
    /// One line on what it means.
    pub help: &'static str,
}

/// The shape of a key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Table(&'static Table),
    List(Vocabulary),
    One(Vocabulary),
    Scalars(Scalar),
    Scalar(Scalar),
}

/// A closed set of tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Vocabulary {
    Place,
    /// A place, or patterns under one.
    Exclusion,
    /// The same, or what tools run later in a project.
    Protection,
    ExecTarget,
    DirTarget,
    Net,
    Endpoint,
    Secret,
    EditorVerb,
    ShellVerb,
}

/// What follows a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    None,
    Scalar(Scalar),
    Tag(Vocabulary),
    Record(&'static Table),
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
            Self::Exclusion => (PATTERNS, Anchor::VARIANTS, &[]),
            Self::Protection => (PROTECTIONS, Anchor::VARIANTS, &[]),
            Self::Endpoint => (ENDPOINTS, &[], &[]),
            Self::Secret => (SECRETS, &[], &[]),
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
                    .map(|anchor| (anchor.into(), Payload::Scalar(Scalar::Path(*anchor)))),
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
    ("name", Payload::Scalar(Scalar::ProgramName)),
    ("dir", Payload::Tag(Vocabulary::DirTarget)),
];

static PATTERNS: &[(&str, Payload)] = &[("matching", Payload::Record(&MATCHING))];

static PROTECTIONS: &[(&str, Payload)] = &[
    ("matching", Payload::Record(&MATCHING)),
    ("triggers", Payload::Record(&TRIGGERS)),
];

static ENDPOINTS: &[(&str, Payload)] = &[
    ("host", Payload::Scalar(Scalar::Host)),
    ("port", Payload::Scalar(Scalar::Port)),
    ("ports", Payload::Record(&PORTS)),
];

static SECRETS: &[(&str, Payload)] = &[
    ("plain", Payload::Scalar(Scalar::Variable)),
    ("sealed", Payload::Record(&SEALED)),
    ("git-login", Payload::Scalar(Scalar::Server)),
    ("ssh", Payload::Scalar(Scalar::Server)),
    ("git-signing", Payload::None),
];
