//! A grant as it is written, checked before inference can word a mistake as a clash within a list.

use firn_grant::Data;
use firn_grant::internal::schema::{
    Complaint, Found, GRANT, Holds, Payload, Scalar, Table, Vocabulary, later_word,
};

use super::Checker;
use crate::ast::{Expr, ExprKind, Field, Item, Number};
use crate::diagnostic::Result;
use crate::{Diagnostic, MAX_REPORTS, Span};

impl Checker<'_> {
    pub(super) fn written_table(&mut self, table: &Table, fields: &[Field]) -> Result<()> {
        for Field {
            name,
            name_span,
            value,
            ..
        } in fields
        {
            let Some(key) = table.field(name) else {
                self.refuse(table.unknown_key(name), *name_span)?;
                continue;
            };
            let later = later_word(name).filter(|_| *table == GRANT);
            self.pending.review.later_words.extend(later);
            let items = match &value.kind {
                ExprKind::List(items) => &items[..],
                _ => &[],
            };
            let mut items = items.iter().filter_map(|item| match item {
                Item::One(element) => Some(element),
                Item::Splice(_) => None,
            });
            let mut scalar = |kind, value: &Expr| {
                self.written_scalar(kind, value, |found| key.bad_scalar(kind, found))
            };
            match (key.holds, &value.kind) {
                (Holds::Scalar(kind), _) => scalar(kind, value),
                (Holds::Scalars(kind), _) => items.try_for_each(|item| scalar(kind, item)),
                (Holds::Table(inner), ExprKind::Record { fields, .. }) => {
                    self.written_table(inner, fields)
                }
                (Holds::Table(_), _) => Ok(()),
                (Holds::One(vocabulary), _) => self.written_tag(vocabulary, value),
                (Holds::List(vocabulary), _) => {
                    items.try_for_each(|it| self.written_tag(vocabulary, it))
                }
            }?;
        }
        Ok(())
    }

    fn written_tag(&mut self, vocabulary: Vocabulary, value: &Expr) -> Result<()> {
        let ExprKind::Tag(tag, payload) = &value.kind else {
            let complaint = self.literal(value).map(|found| vocabulary.mismatch(found));
            return complaint.map_or(Ok(()), |it| self.refuse(it, value.span));
        };
        self.pending.review.later_words.extend(later_word(tag));
        let complaint = match (vocabulary.payload(tag), payload.as_deref()) {
            (None, _) => vocabulary.unknown_tag(tag),
            (Some(Payload::None), None) => return Ok(()),
            (Some(Payload::Tag(inner)), Some(payload)) => return self.written_tag(inner, payload),
            (Some(Payload::None), Some(_)) | (_, None) => vocabulary.bad_payload(tag, None),
            (Some(Payload::Scalar(kind)), Some(payload)) => {
                match self.literal(payload).filter(|found| !kind.takes(*found)) {
                    Some(found) => vocabulary.bad_payload(tag, Some(found)),
                    None => return self.written_value(kind, payload),
                }
            }
            (Some(Payload::Record(table)), Some(payload)) => match &payload.kind {
                ExprKind::Record { fields, .. } => return self.written_table(table, fields),
                _ => match self.literal(payload) {
                    Some(found) => table.mismatch(found),
                    None => return Ok(()),
                },
            },
        };
        self.refuse(complaint, value.span)
    }

    fn written_scalar(
        &mut self,
        kind: Scalar,
        value: &Expr,
        misfit: impl FnOnce(Found<'_>) -> Complaint,
    ) -> Result<()> {
        match self.literal(value).filter(|found| !kind.takes(*found)) {
            Some(found) => self.refuse(misfit(found), value.span),
            None => self.written_value(kind, value),
        }
    }

    /// Refuses a literal of the right type that could never load.
    fn written_value(&mut self, kind: Scalar, value: &Expr) -> Result<()> {
        self.note_quantity(value);
        let data = match &value.kind {
            ExprKind::String(text) => Data::from(&**text),
            ExprKind::Numeral(Number::Int(number), _) => Data::Int(*number),
            ExprKind::Numeral(Number::Float(number), _) => Data::Float(*number),
            // It becomes an absolute path, which no anchor and no name can take.
            ExprKind::Anchored(..) if !kind.takes_absolute_path() => {
                self.source.slice(value.span).into()
            }
            _ => return Ok(()),
        };
        let Err(complaint) = kind.check(&data) else {
            return Ok(());
        };
        match kind {
            // A script may never reach such a grant, or may catch its failure, so it still runs.
            Scalar::Path(_) | Scalar::ProgramName => {
                if self.pending.unloadable.len() <= MAX_REPORTS {
                    let error = Diagnostic::from(complaint).at(self.source, value.span);
                    self.pending.unloadable.push(error);
                }
                Ok(())
            }
            _ => self.refuse(complaint, value.span),
        }
    }

    fn literal<'e>(&'e self, value: &'e Expr) -> Option<Found<'e>> {
        Some(match &value.kind {
            ExprKind::Unit => Found::Unit,
            ExprKind::Bool(_) => Found::Bool,
            ExprKind::Numeral(..) => Found::Number,
            ExprKind::String(text) => Found::String(Some(text)),
            ExprKind::Anchored(..) => Found::String(Some(self.source.slice(value.span))),
            ExprKind::Interpolation(_) => Found::String(None),
            ExprKind::List(_) => Found::List,
            ExprKind::Tag(..) => Found::Tag,
            _ => return None,
        })
    }

    fn refuse(&mut self, complaint: Complaint, span: Span) -> Result<()> {
        self.flawed.insert(span);
        let error = Diagnostic::from(complaint).at(self.source, span);
        self.pending.report(error)
    }
}
