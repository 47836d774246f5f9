//! Where authority was written. It travels beside a policy, so that refusals can point at it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::Data;
use crate::entry::Target;
use crate::text::escaped;

/// The flag, file and line that a layer or a fragment came from. Each is optional.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin(Arc<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Details {
    label: Option<String>,
    flag: Option<String>,
    #[serde(with = "crate::path::lossless")]
    file: Option<PathBuf>,
    line: Option<u32>,
    extensible: bool,
    outermost: bool,
    extension: bool,
    /// Advice, and the spellings of the exclusions that it goes with.
    notes: Vec<(String, Vec<String>)>,
}

impl Details {
    /// Only the words are kept, as no flag of the outer run's adds to such a layer.
    pub(crate) fn of_an_inner_firn(self) -> Origin {
        const LONGEST: usize = 200;
        let words: String = Origin::from_details(self)
            .to_string()
            .chars()
            .take(LONGEST)
            .collect();
        Origin::new(format!("{words} (from an inner firn)"))
    }
}

impl Origin {
    /// An origin described in words, such as "the build step's policy".
    pub fn new(label: impl Into<String>) -> Self {
        Self::default().edited(|details| details.label = Some(label.into()))
    }

    /// Adds the command-line flag that brought it in.
    pub fn with_flag(self, flag: impl Into<String>) -> Self {
        self.edited(|details| details.flag = Some(flag.into()))
    }

    /// Adds the file, or the built-in profile's name.
    pub fn with_file(self, file: impl Into<PathBuf>) -> Self {
        self.edited(|details| details.file = Some(file.into()))
    }

    /// Adds the line, counted from 1.
    pub fn with_line(self, line: u32) -> Self {
        self.edited(|details| details.line = Some(line))
    }

    /// Marks a base that the user can add to without editing it, so that refusals suggest that.
    #[doc(hidden)]
    pub fn extensible(self) -> Self {
        self.edited(|details| details.extensible = true)
    }

    /// Marks the layer that flags for hosts and ports join, so that refusals suggest those.
    #[doc(hidden)]
    pub fn outermost(self) -> Self {
        self.edited(|details| details.outermost = true)
    }

    /// Marks a fragment that extends a base.
    #[doc(hidden)]
    pub fn extension(self) -> Self {
        self.edited(|details| details.extension = true)
    }

    /// Adds advice to refusals by the exclusions that no earlier note is for.
    #[doc(hidden)]
    pub fn with_note(self, note: impl Into<String>) -> Self {
        self.edited(|details| details.notes.push((note.into(), Vec::new())))
    }

    /// Adds advice to refusals by the exclusions spelled as in `entries`.
    #[doc(hidden)]
    pub fn with_note_on(self, entries: &[Data], note: impl Into<String>) -> Self {
        let entries = Vec::from_iter(entries.iter().map(Data::to_string));
        let note = (!entries.is_empty()).then(|| (note.into(), entries));
        self.edited(|details| details.notes.extend(note))
    }

    pub(crate) fn details(&self) -> Details {
        Details::clone(&self.0)
    }

    pub(crate) fn from_details(details: Details) -> Self {
        Self(Arc::new(details))
    }

    fn edited(mut self, edit: impl FnOnce(&mut Details)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }

    pub(crate) fn is_outermost(&self) -> bool {
        self.0.outermost
    }

    pub(crate) fn is_extensible(&self) -> bool {
        self.0.extensible
    }

    /// Whether it is a flag, with no profile behind it.
    #[doc(hidden)]
    pub fn is_only_a_flag(&self) -> bool {
        self.0.flag.is_some() && self.0.file.is_none()
    }

    /// The file alone if it is an extension's: beside an exclusion, its flag reads as advice.
    pub(crate) fn of_exclusion(&self) -> Self {
        match (self.0.extension, &self.0.file) {
            (true, Some(_)) => self.clone().edited(|details| details.flag = None),
            _ => self.clone(),
        }
    }

    pub(crate) fn note(&self, target: Option<&Target>) -> Option<&str> {
        let applies = |entries: &[String]| {
            entries.is_empty() || target.is_some_and(|target| entries.contains(&target.to_string()))
        };
        let found = self.0.notes.iter().find(|(_, entries)| applies(entries));
        found.map(|(note, _)| note.as_str())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details {
            label,
            flag,
            file,
            line,
            ..
        } = &*self.0;
        let position = match (file.as_ref().map(escaped), line) {
            (Some(file), Some(line)) => Some(format!("{file}:{line}")),
            (None, Some(line)) => Some(format!("line {line}")),
            (file, None) => file,
        };
        let words = [label, flag].into_iter().flatten().map(escaped);
        match words.chain(position).collect::<Vec<_>>().as_slice() {
            [] => f.write_str("the grant"),
            words => f.write_str(&words.join(" ")),
        }
    }
}
