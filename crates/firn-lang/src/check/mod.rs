//! Type inference.

mod call;
mod command;
mod contract;
mod explain;
mod expr;
mod index;
mod literal;
mod settings;
mod statement;
mod within;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use crate::ast::{Note, Script, Statement};
use crate::diagnostic::Result;
use crate::scope::Scope;
use crate::types::{RowKind, TooLarge, Ty, Types};
use crate::{Diagnostic, Shape, Source, Span};
use contract::DeferredCheck;
use explain::Why;

/// What a source is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Script,
    Module,
    Profile,
    /// Typed at the prompt, which shows its value.
    Line,
}

/// What becomes of a command's value, as far as the text around it tells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueUse {
    Needed,
    /// It is a block's value, so that is up to the caller.
    Returned,
    /// The prompt shows it, whatever its type.
    Shown,
    Dropped,
}

/// What outlives the checking of one source.
#[derive(Default)]
pub(crate) struct Pending {
    /// The record of each module's bindings, by the name of its source.
    modules: HashMap<String, Ty>,
    deferred: Vec<DeferredCheck>,
    shapes: Vec<(Arc<Note<Shape>>, Ty)>,
    /// The record that a profile's value is a copy of, which may be given axes that it omits.
    derived_from: Option<Span>,
    pub(crate) review: Review,
}

/// What checking noticed about the grants that are written out in a script that it accepts.
#[derive(Default)]
pub struct Review {
    /// The first place or program that could never load.
    pub unloadable: Option<Diagnostic>,
    /// The keys and tags that the first release did not know.
    pub later_words: BTreeSet<&'static str>,
    /// The first builtin or form that the first release did not have.
    pub later_feature: Option<&'static str>,
}

impl Pending {
    /// Does what had to wait until inference was over.
    pub(crate) fn settle(&self, types: &mut Types) -> Result<()> {
        self.deferred
            .iter()
            .try_for_each(|check| check.check(types))?;
        for (note, ty) in &self.shapes {
            types.allow_for_piece();
            let shape = types.shape(*ty)?;
            note.get_or_init(|| shape);
        }
        Ok(())
    }
}

pub(crate) struct Checker<'a> {
    pub(crate) types: &'a mut Types,
    pub(crate) scope: &'a mut Scope<Ty>,
    pub(crate) pending: &'a mut Pending,
    pub(crate) source: &'a Arc<Source>,
}

impl Checker<'_> {
    /// Leaves the script's bindings in scope, and gives the scope's mark before each statement.
    pub(crate) fn script(&mut self, script: &Script, role: Role) -> Result<Vec<usize>> {
        let mut marks = Vec::with_capacity(script.statements.len());
        for (index, statement) in script.statements.iter().enumerate() {
            marks.push(self.scope.mark());
            let is_last = index + 1 == script.statements.len();
            match (role, statement) {
                (Role::Profile, Statement::Run(command)) if is_last => self.profile_value(command),
                (Role::Line, _) if is_last => self.statement(statement, ValueUse::Shown).map(drop),
                _ => self.statement(statement, ValueUse::Dropped).map(drop),
            }?;
        }
        match role {
            Role::Module => {
                let bindings = self
                    .scope
                    .since(0)
                    .map(|(name, ty)| (name.clone(), ty))
                    .collect();
                let record = self.types.row(RowKind::Record, bindings, None);
                self.pending
                    .modules
                    .insert(self.source.name().to_owned(), record);
            }
            Role::Profile if !matches!(script.statements.last(), Some(Statement::Run(_))) => {
                return Err(self.no_grant());
            }
            _ => {}
        }
        Ok(marks)
    }

    /// An empty or cut-off file must not pass for a profile that restricts nothing.
    fn no_grant(&self) -> Diagnostic {
        let end = self.source.text().trim_end().len();
        self.error(Span::new(end, end), "this profile gives no grant")
            .help("end it with one, as in return [net: `offline], or with return () to restrict nothing")
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.source, span)
    }

    fn unify(&mut self, expected: Ty, found: Ty, span: Span, why: Why<'_>) -> Result<()> {
        self.types
            .unify(expected, found)
            .map_err(|clash| self.explain(clash, (expected, found), span, why))
    }

    fn bounded<T>(&self, result: Result<T, TooLarge>, span: Span) -> Result<T> {
        result.map_err(|limit| Diagnostic::from(limit).at(self.source, span))
    }

    fn instantiate(&mut self, scheme: Ty, span: Span) -> Result<Ty> {
        let instance = self.types.instantiate(scheme);
        self.expect_copied_grants(span);
        self.bounded(instance, span)
    }

    fn note_later(&mut self, feature: &'static str) {
        self.pending.review.later_feature.get_or_insert(feature);
    }
}
