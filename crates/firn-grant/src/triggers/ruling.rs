//! What a holder is asked, and what it answers.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::notice::Notice;
pub use crate::git::Author;
use crate::path::Found;

/// A change that the rest of the policy permits. Its paths are real.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// Opening a file to write it, which may make it.
    Write {
        path: &'a Path,
        is_exclusive: bool,
        appends: bool,
    },
    Truncate(&'a Path),
    Make(&'a Path, &'a Found),
    Link {
        from: &'a Path,
        to: &'a Path,
    },
    Remove(&'a Path),
    Rename {
        from: &'a Path,
        to: &'a Path,
    },
    Exchange(&'a Path, &'a Path),
    Mode {
        path: &'a Path,
        old: u32,
        new: u32,
    },
    /// Setting an access control list, which sets the mode too.
    AccessList(&'a Path),
}

impl<'a> Change<'a> {
    pub fn paths(self) -> impl Iterator<Item = &'a Path> {
        let (first, second) = match self {
            Self::Write { path, .. } | Self::Mode { path, .. } => (path, None),
            Self::Truncate(path)
            | Self::Make(path, _)
            | Self::Remove(path)
            | Self::AccessList(path) => (path, None),
            Self::Link { from, to } | Self::Rename { from, to } | Self::Exchange(from, to) => {
                (from, Some(to))
            }
        };
        [first].into_iter().chain(second)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ruling {
    /// Once these files have been written anew, so that no descriptor or link reaches them.
    Proceed(Vec<Rewrite>),
    /// It depends on the bytes, which must be shown to the holder and never be written directly.
    ByContents(Judging),
    /// Report success, and do nothing.
    Pretend,
    /// The name is taken.
    Taken,
    /// The command must do it in smaller steps, as it would between two file systems.
    Piecemeal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judging {
    /// Whether its writer should fail as early as can be, if it writes any but the old bytes.
    pub fails_early: bool,
    /// Whether the command was told that the file has gone.
    pub seems_removed: bool,
}

impl Ruling {
    pub(super) const PROCEED: Self = Self::Proceed(Vec::new());

    /// Whether the change is not made at all, so that no other holder need be asked.
    pub fn changes_nothing(&self) -> bool {
        !matches!(self, Self::Proceed(_) | Self::ByContents(_))
    }

    /// What satisfies both this holder and another.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Proceed(mut rewrites), Self::Proceed(more)) => {
                rewrites.extend(more);
                Self::Proceed(rewrites)
            }
            (Self::Proceed(_), other) => other,
            (Self::ByContents(_), other) if other.changes_nothing() => other,
            (own, _) => own,
        }
    }
}

pub(super) type Ruled<T = Ruling> = Result<T, Notice>;

/// A file, and the bytes that must take its place.
#[derive(Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// How some bytes come to a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrival {
    /// Nothing was there when the writing began.
    Created,
    /// By the rename of `NAME.lock`, as git changes its files.
    FromLock,
    /// In any other way, over a file that was there.
    Overwriting,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Accepted {
    /// They are there already.
    Same,
    /// They may be written, after these.
    New(Vec<Rewrite>),
}
