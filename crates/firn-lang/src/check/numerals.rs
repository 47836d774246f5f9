//! Numerals, and the warning for one that would not be written back as it is spelled.

use std::sync::Arc;

use super::{Checker, Pending, Why};
use crate::ast::{Expr, ExprKind, Name, Number};
use crate::diagnostic::Result;
use crate::types::{Node, Ty, Types};
use crate::{Builtin, Diagnostic, MAX_REPORTS, Source, Span};

/// A numeral such as `3.10`, which is a mistake unless the script turns out to compute with it.
pub(super) struct Respelled {
    ty: Ty,
    source: Arc<Source>,
    span: Span,
    /// How its value is written.
    text: String,
}

impl Builtin {
    /// Whether a numeral that is handed straight to it keeps its spelling, as for a program.
    pub fn keeps_spelling(self) -> bool {
        matches!(self, Self::Cd | Self::ToLine | Self::ToString)
    }
}

pub(super) fn keeps_spelling(why: Why<'_>) -> bool {
    matches!(why, Why::Argument(_, Some(builtin)) if builtin.keeps_spelling())
}

impl Checker<'_> {
    pub(super) fn number(&mut self, number: Number, span: Span) -> Result<Ty> {
        match number {
            Number::Int(_) => Ok(self.types.add(Node::Int)),
            Number::Float(_) => Ok(self.types.add(Node::Float)),
            Number::Oversized => Err(self
                .error(span, "this number overflows 64 bits")
                .help("put it in quotes if it is text")),
        }
    }

    /// As [`number`](Self::number), where the spelling is not kept.
    pub(super) fn numeral(&mut self, number: Number, spelling: &Name, span: Span) -> Result<Ty> {
        let ty = self.number(number, span)?;
        let text = match number {
            Number::Int(value) if spelling.trim_start_matches('-').starts_with('0') => {
                value.to_string()
            }
            Number::Float(value) => format!("{value:?}"),
            _ => return Ok(ty),
        };
        if text != **spelling && !self.quantities.contains(&span) {
            let source = Arc::clone(self.source);
            self.pending.respelled.push(Respelled {
                ty,
                source,
                span,
                text,
            });
        }
        Ok(ty)
    }

    /// Notes that a grant takes `value`, so that a number there is meant as one.
    pub(super) fn note_quantity(&mut self, value: &Expr) {
        match &value.kind {
            ExprKind::Numeral(..) => drop(self.quantities.insert(value.span)),
            ExprKind::Variable(name, _) => {
                if let Some(ty) = self.scope.get(name) {
                    self.types.use_as_number(ty);
                }
            }
            _ => {}
        }
    }
}

impl Pending {
    pub(super) fn warn_of_numerals(&mut self, types: &Types) {
        let is_in_error = |it: &Respelled| {
            let mut places = self.errors.iter().filter_map(Diagnostic::location);
            places.any(|(source, span)| span == it.span && Arc::ptr_eq(source, &it.source))
        };
        let lost = (self.respelled.iter())
            .filter(|it| !types.is_used_as_number(it.ty) && !is_in_error(it));
        let warnings: Vec<_> = lost.take(MAX_REPORTS + 1).map(Respelled::warning).collect();
        self.warnings.extend(warnings);
    }
}

impl Respelled {
    fn warning(&self) -> Diagnostic {
        let (spelling, text) = (self.source.slice(self.span), &self.text);
        Diagnostic::warning(format!("{spelling} is a number here, and reads as {text}"))
            .at(&self.source, self.span)
            .note("a numeral keeps its spelling only when it is handed straight to a program")
            .help(format!(
                "write '{spelling}' for text, or $[{spelling}] for the number"
            ))
    }
}
