//! The lines of one entry, or of several that lie under one directory.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::line::Line;
use super::matcher::Matcher;
use crate::complaint::Complaint;
use crate::data::Data;
use crate::path::folded;

/// The `names` of one entry, each a valid pattern. It is cheap to clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Names(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    texts: Vec<String>,
    /// One for each text: `None` for a blank line or a comment.
    lines: Vec<Option<Line>>,
    compiled: Compiled,
}

/// The matchers for some entries, made when they are first needed.
#[derive(Debug, Default)]
pub(super) struct Compiled {
    exact: OnceLock<Matcher>,
    /// For a volume that ignores case and composition.
    folded: OnceLock<Matcher>,
}

impl Compiled {
    /// `entries` must be the same each time.
    pub(super) fn excludes(
        &self,
        entries: &[Names],
        relative: &Path,
        is_directory: bool,
        folds: bool,
    ) -> bool {
        let exact = || Matcher::new(entries.iter().map(|names| names.lines().cloned()));
        let loose = || {
            let parse = |text: &String| Line::parse(&folded(text).collect::<String>()).ok()?;
            let lines = entries.iter().map(|it| it.texts().iter().filter_map(parse));
            Matcher::new(lines)
        };
        let when_folded = || {
            let path: String = folded(&relative.to_string_lossy()).collect();
            (self.folded.get_or_init(loose)).excludes(path.as_bytes(), is_directory)
        };
        let path = relative.as_os_str().as_encoded_bytes();
        self.exact.get_or_init(exact).excludes(path, is_directory) || (folds && when_folded())
    }
}

impl Names {
    pub fn texts(&self) -> &[String] {
        &self.0.texts
    }

    /// Without blank lines and comments.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &Line> {
        self.0.lines.iter().flatten()
    }

    /// Each text with its pattern, which a blank line or a comment lacks.
    pub(crate) fn parsed(&self) -> impl Iterator<Item = (&str, Option<&Line>)> {
        let lines = self.0.lines.iter().map(Option::as_ref);
        self.texts().iter().map(String::as_str).zip(lines)
    }

    pub(crate) fn excludes_any(&self) -> bool {
        self.lines().any(|line| !line.is_exception)
    }

    /// Whether it excludes the object at `relative`, or a directory on the way to it.
    pub(crate) fn excludes(&self, relative: &Path, is_directory: bool, folds: bool) -> bool {
        let entries = std::slice::from_ref(self);
        (self.0.compiled).excludes(entries, relative, is_directory, folds)
    }

    pub(crate) fn to_data(&self) -> Data {
        Data::list(self.texts().iter().map(|text| text.as_str().into()))
    }
}

impl TryFrom<Vec<String>> for Names {
    type Error = Complaint;

    fn try_from(texts: Vec<String>) -> Result<Self, Complaint> {
        let lines = texts.iter().map(|text| Line::parse(text));
        Ok(Self(Arc::new(Parsed {
            lines: lines.collect::<Result<_, _>>()?,
            texts,
            compiled: Compiled::default(),
        })))
    }
}

impl From<Names> for Vec<String> {
    fn from(names: Names) -> Self {
        names.texts().to_vec()
    }
}

impl PartialEq for Names {
    fn eq(&self, other: &Self) -> bool {
        self.texts() == other.texts()
    }
}

impl Eq for Names {}

impl Hash for Names {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.texts().hash(state);
    }
}
