//! Going on after a type error.
//!
//! Whatever is in error gets a fresh variable for its type. That suits every use, and a `let`
//! generalises it, so nothing that follows from the error is reported.

use super::{Checker, Pending, Why};
use crate::diagnostic::Result;
use crate::types::Ty;
use crate::{Diagnostic, MAX_REPORTS, Span};

/// The latest clash of types in the expression or statement that is being checked.
pub(super) enum Clashed {
    Alone,
    /// Later clashes with this rule or function would only repeat it, as in `[1, a, b]`.
    With(Box<str>),
}

impl Pending {
    /// Keeps `error`. It comes back if checking cannot go on, and is not kept again.
    pub(crate) fn report(&mut self, error: Diagnostic) -> Result<()> {
        if !self.has_halted {
            self.errors.push(error.clone());
            self.has_halted = error.is_fatal() || self.errors.len() > MAX_REPORTS;
        }
        if self.has_halted { Err(error) } else { Ok(()) }
    }
}

impl Checker<'_> {
    /// The type that `piece` gives, or an unknown one if the piece itself is in error.
    pub(super) fn recovering(&mut self, piece: impl FnOnce(&mut Self) -> Result<Ty>) -> Result<Ty> {
        let outer = self.clashed.take();
        let result = piece(self);
        match (result, std::mem::replace(&mut self.clashed, outer)) {
            (Ok(ty), None) => return Ok(ty),
            (Ok(_), Some(_)) => {}
            (Err(error), Some(_)) if !error.is_fatal() && !self.pending.has_halted => {}
            (Err(error), _) => self.pending.report(error)?,
        }
        Ok(self.types.fresh())
    }

    /// A clash is reported, and the rest of the piece is still checked.
    pub(super) fn unify(
        &mut self,
        expected: Ty,
        found: Ty,
        span: Span,
        why: Why<'_>,
    ) -> Result<()> {
        let Err(clash) = self.types.unify(expected, found) else {
            return Ok(());
        };
        let cause = match why {
            Why::Rule(cause) | Why::Argument(cause, _) => Some(cause),
            _ => None,
        };
        let repeats = matches!(&self.clashed, Some(Clashed::With(it)) if Some(&**it) == cause);
        if repeats && !clash.is_too_large() {
            return Ok(());
        }
        self.clashed = Some(cause.map_or(Clashed::Alone, |cause| Clashed::With(cause.into())));
        let error = self.explain(clash, (expected, found), span, why);
        self.pending.report(error)
    }

    /// Whether an error has been reported for the text at exactly this span.
    pub(super) fn is_flawed(&self, span: Span) -> bool {
        !self.flawed.is_empty() && self.flawed.contains(&span)
    }
}
