//! The binding that a cursor is on, and where that is defined.

use firn_lang::Binding;
use firn_lang::spot::{self, Spot, Wanted, literal_text, tokens};
use serde_json::Value;

use crate::workspace::View;

/// A binding, or the field of it that `keys` lead to.
pub(crate) struct Subject<'a> {
    pub(crate) binding: &'a Binding,
    pub(crate) keys: Vec<&'a str>,
}

impl<'a> View<'a> {
    pub(crate) fn spot(self, offset: usize) -> Spot<'a> {
        spot::find(self.document.source().text(), offset)
    }

    /// The whole word of `spot`, without its quotes.
    pub(crate) fn word(self, spot: &Spot<'_>) -> &'a str {
        let word = &self.document.source().text()[spot.range.clone()];
        match spot.wanted {
            Wanted::Variable => word.trim_end_matches('-'),
            _ => literal_text(word).unwrap_or(word),
        }
    }

    /// What a variable and its keys, as in `$lib[name]`, mean at `offset`.
    pub(crate) fn subject_of(self, path: &[&'a str], offset: usize) -> Option<Subject<'a>> {
        let (name, keys) = path.split_first()?;
        let visible = (self.analysis.findings.names).visible(self.document.source(), offset);
        Some(Subject {
            binding: visible.into_iter().find(|it| *it.name == **name)?,
            keys: keys
                .iter()
                .map(|key| literal_text(key).unwrap_or(key))
                .collect(),
        })
    }

    pub(crate) fn subject(self, spot: &Spot<'a>) -> Option<Subject<'a>> {
        let (word, offset) = (self.word(spot), spot.range.start);
        match &spot.wanted {
            Wanted::Variable => self.subject_of(&[word], offset),
            Wanted::Command if !firn_lang::KEYWORDS.contains(&word) => {
                self.subject_of(&[word], offset)
            }
            Wanted::Member(path) => self.subject_of(&[path, &[word][..]].concat(), offset),
            Wanted::NewName => {
                let names = &self.analysis.findings.names;
                let source = self.document.source();
                // A key in a pattern stands for the name after it.
                let mut later = tokens(&source.text()[spot.range.end..]);
                let ahead = match spot.after {
                    ":" => later.nth(1)?.0,
                    _ => 0,
                };
                let binding = names.made_at(source, spot.range.end + ahead)?;
                let keys = Vec::new();
                Some(Subject { binding, keys })
            }
            _ => None,
        }
    }

    /// The `let` or the parameter that gave `subject` its value, in whichever module.
    pub(crate) fn origin(self, subject: &Subject<'a>) -> Option<&'a Binding> {
        let names = &self.analysis.findings.names;
        let member = names.member(subject.binding, &subject.keys)?;
        Some(names.origin(member))
    }
}

/// The location of what is named at `offset`. A built-in profile has no file to go to.
pub(crate) fn definition(view: View<'_>, offset: usize) -> Option<Value> {
    let names = &view.analysis.findings.names;
    if let Some(module) = names.module_at(view.document.source(), offset) {
        return view.workspace.location(module, 0..0);
    }
    let subject = view.subject(&view.spot(offset))?;
    let mut candidates = view.origin(&subject).into_iter().chain([subject.binding]);
    candidates.find_map(|it| view.workspace.location(&it.source, it.span.range()))
}
