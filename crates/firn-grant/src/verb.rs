//! The verbs: things that only firn itself can do, so no kernel rule covers them.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// An action of the shell or its line editor that a grant can withhold.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verb {
    /// Read the line being edited, and the history.
    Read,
    /// Change or accept the line being edited.
    Write,
    /// Take over the terminal from a key binding.
    Tui,
    /// Move the session's working directory.
    Chdir,
    /// Start a program that outlives the shell.
    Detach,
}

/// The key of a grant that lists a verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum VerbAxis {
    Editor,
    Shell,
}

impl VerbAxis {
    pub fn of(verb: Verb) -> Self {
        match verb {
            Verb::Read | Verb::Write | Verb::Tui => Self::Editor,
            Verb::Chdir | Verb::Detach => Self::Shell,
        }
    }

    pub fn verbs(self) -> impl Iterator<Item = Verb> {
        let all = Verb::VARIANTS.iter().copied();
        all.filter(move |verb| Self::of(*verb) == self)
    }
}
