//! The names of files that editors and agents run, from the directory that a tool is opened in.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::complaint::Complaint;
use crate::path::folded;
use crate::variables::wildcard_matches;

/// Package managers fill these, and nobody opens what is in them as a project.
const DEPENDENCY_DIRECTORIES: [&str; 13] = [
    "node_modules",
    "bower_components",
    ".yarn",
    "site-packages",
    "dist-packages",
    ".venv",
    "venv",
    ".tox",
    "_deps",
    ".build",
    ".terraform",
    "vendor",
    "pods",
];

/// A relative path, in which `*` stands for any text within one name. Case is ignored.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ToolName {
    text: String,
    /// Each in folded form, and whether it has a `*`.
    parts: Vec<(String, bool)>,
    /// The first byte of those, unless that is a `*`.
    initial: Option<u8>,
}

/// A relative path's names, spelled as a volume that ignores case would compare them.
pub(super) struct Spelling<'a>(Vec<Cow<'a, str>>);

impl<'a> Spelling<'a> {
    pub(super) fn of(relative: &'a Path) -> Self {
        let fold = |name: Cow<'a, str>| match name
            .bytes()
            .all(|it| it.is_ascii() && !it.is_ascii_uppercase())
        {
            true => name,
            false => folded(&name).collect::<String>().into(),
        };
        Self(
            relative
                .iter()
                .map(|name| fold(name.to_string_lossy()))
                .collect(),
        )
    }

    pub(super) fn names(&self) -> &[Cow<'a, str>] {
        &self.0
    }

    pub(super) fn is_in_dependency(&self) -> bool {
        let mut directories = self.0.iter().rev().skip(1);
        directories.any(|name| DEPENDENCY_DIRECTORIES.contains(&&**name))
    }

    /// Each `(start, end)` at which one of `names` lies in it.
    pub(super) fn matches(&self, names: &[ToolName]) -> impl Iterator<Item = (usize, usize)> {
        (0..self.0.len()).flat_map(move |start| {
            let here = names.iter().filter(move |it| it.covers(&self.0[start..]));
            here.map(move |name| (start, start + name.parts.len()))
        })
    }
}

impl ToolName {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// `None` if it has a `*`.
    pub fn as_path(&self) -> Option<&Path> {
        (!self.text.contains('*')).then(|| Path::new(&self.text))
    }

    /// Whether a path from a project's root is one of `names`, or lies in one, in any directory that
    /// a tool may be opened in.
    pub fn any_covers(names: &[Self], relative: &Path) -> bool {
        let spelling = Spelling::of(relative);
        !spelling.is_in_dependency() && spelling.matches(names).next().is_some()
    }

    /// A path that it matches.
    pub(crate) fn example(&self) -> PathBuf {
        self.text.replace('*', "example").into()
    }

    #[inline]
    fn agrees(&self, names: &[Cow<'_, str>]) -> bool {
        // Each change in a project asks this of every name, and one byte says no to nearly all.
        let initials = self.initial.zip(names.first());
        initials.is_none_or(|(own, name)| name.as_bytes().starts_with(&[own]))
            && self.agrees_fully(names)
    }

    #[inline(never)]
    fn agrees_fully(&self, names: &[Cow<'_, str>]) -> bool {
        let mut pairs = self.parts.iter().zip(names);
        pairs.all(|((part, is_wild), name)| match is_wild {
            true => wildcard_matches(part, name),
            false => part == name,
        })
    }

    /// Whether `names` is it, or lies beneath it.
    pub(super) fn covers(&self, names: &[Cow<'_, str>]) -> bool {
        names.len() >= self.parts.len() && self.agrees(names)
    }

    /// Whether `names` is a directory on the way to it.
    pub(super) fn passes(&self, names: &[Cow<'_, str>]) -> bool {
        names.len() < self.parts.len() && self.agrees(names)
    }
}

impl TryFrom<String> for ToolName {
    type Error = Complaint;

    fn try_from(text: String) -> Result<Self, Complaint> {
        let is_odd = |part: &str| {
            matches!(part, "" | "." | ".." | "~") || part.contains(['\0', '?', '[', '\\'])
        };
        if text.split('/').any(is_odd) || text.contains("**") {
            return Err(Complaint::new(
                "that is not the name of a tool's file",
                "write its path from the directory that the tool is opened in, such as \
                 .vscode/tasks.json; only `*` is a wildcard, and only within one name",
            ));
        }
        let part = |part: &str| (folded(part).collect(), part.contains('*'));
        let parts: Vec<(String, _)> = text.split('/').map(part).collect();
        let initial = parts[0].0.bytes().next().filter(|byte| *byte != b'*');
        Ok(Self {
            text,
            parts,
            initial,
        })
    }
}

impl From<ToolName> for String {
    fn from(name: ToolName) -> Self {
        name.text
    }
}
