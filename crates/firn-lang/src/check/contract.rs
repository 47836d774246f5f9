//! Grants and profiles, checked against the schema that the decoder reads.
//!
//! A table's keys are optional, which no row can say. So a table is inferred like any other
//! record and ascribed afterwards: its type is looked at, never constrained. What is still
//! unknown then is left to the decoder.

use std::sync::Arc;

use firn_grant::internal::schema::{
    self, Complaint, Found, GRANT, Holds, Payload, Table, Vocabulary,
};

use super::{Checker, ValueUse, Why};
use crate::ast::{Command, CommandKind, Expr, ExprKind, Field, Item, Name};
use crate::diagnostic::Result;
use crate::types::{Class, Node, RowKind, Ty, Types};
use crate::{Diagnostic, Source, Span};

/// A check that waits until inference is over, so that the order of statements does not matter.
pub(super) struct DeferredCheck {
    ty: Ty,
    /// `None` for a whole profile.
    key: Option<&'static schema::Field>,
    source: Arc<Source>,
    written: Written,
}

/// Where a value and the fields written in it stand, for pointing at the right one.
struct Written {
    span: Span,
    fields: Vec<(Name, Written)>,
}

/// A complaint, and the keys that lead to the value, innermost first.
type Misfit = (Complaint, Vec<Name>);

impl Checker<'_> {
    pub(super) fn grant(&mut self, options: &[Field], body: &Expr, usage: ValueUse) -> Result<Ty> {
        self.written_table(&GRANT, options)?;
        for option in options {
            if let Some(key) = GRANT.field(&option.name) {
                self.option(key, &option.value)?;
            }
        }
        self.run(body, None, usage)
    }

    fn option(&mut self, key: &'static schema::Field, value: &Expr) -> Result<()> {
        let ty = self.infer(value)?;
        let check = DeferredCheck {
            ty,
            key: Some(key),
            source: Arc::clone(self.source),
            written: Written::of(value),
        };
        let expected = match key.holds {
            Holds::Table(_) => {
                self.pending.deferred.push(check);
                return Ok(());
            }
            Holds::One(vocabulary) => mint(self.types, vocabulary),
            Holds::List(vocabulary) => {
                let element = mint(self.types, vocabulary);
                self.types.list(element)
            }
        };
        check.check(self.types)?;
        self.unify(expected, ty, value.span, Why::Rule("it is part of a grant"))
    }

    pub(super) fn profile_value(&mut self, command: &Command) -> Result<()> {
        let mut written = Written {
            span: command.span,
            fields: Vec::new(),
        };
        if let CommandKind::Value(value) = &command.kind {
            if let ExprKind::Record { fields, .. } = &value.kind {
                self.written_table(&GRANT, fields)?;
            }
            written = Written::of(value);
        }
        let ty = self.command(command, ValueUse::Needed)?;
        self.pending.deferred.push(DeferredCheck {
            ty,
            key: None,
            source: Arc::clone(self.source),
            written,
        });
        Ok(())
    }

    /// Refuses what is wrong as written, before inference can word it as a clash within a list.
    fn written_table(&self, table: &Table, fields: &[Field]) -> Result<()> {
        for field in fields {
            let Some(key) = table.field(&field.name) else {
                return Err(self.complain(table.unknown_key(&field.name), field.name_span));
            };
            match (key.holds, &field.value.kind) {
                (Holds::Table(inner), ExprKind::Record { fields, .. }) => {
                    self.written_table(inner, fields)?
                }
                (Holds::One(vocabulary), _) => self.written_tag(vocabulary, &field.value)?,
                (Holds::List(vocabulary), ExprKind::List(items)) => {
                    items.iter().try_for_each(|item| match item {
                        Item::One(element) => self.written_tag(vocabulary, element),
                        Item::Splice(_) => Ok(()),
                    })?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn written_tag(&self, vocabulary: Vocabulary, value: &Expr) -> Result<()> {
        let complaint = match &value.kind {
            ExprKind::Tag(tag, payload) => match (vocabulary.payload(tag), payload.as_deref()) {
                (None, _) => Some(vocabulary.unknown_tag(tag)),
                (Some(Payload::None), None) => None,
                (Some(Payload::Tag(inner)), Some(payload)) => {
                    return self.written_tag(inner, payload);
                }
                (Some(Payload::None), Some(_)) | (_, None) => {
                    Some(vocabulary.bad_payload(tag, None))
                }
                (Some(Payload::String), Some(payload)) => {
                    let found = self
                        .literal(payload)
                        .filter(|found| !matches!(found, Found::String(_)));
                    found.map(|found| vocabulary.bad_payload(tag, Some(found)))
                }
            },
            _ => self.literal(value).map(|found| vocabulary.mismatch(found)),
        };
        complaint.map_or(
            Ok(()),
            |complaint| Err(self.complain(complaint, value.span)),
        )
    }

    fn literal<'e>(&'e self, value: &'e Expr) -> Option<Found<'e>> {
        Some(match &value.kind {
            ExprKind::Unit => Found::Unit,
            ExprKind::Bool(_) => Found::Bool,
            ExprKind::Numeral(..) => Found::Number,
            ExprKind::String(text) => Found::String(Some(text)),
            ExprKind::Home(_) => Found::String(Some(self.source.slice(value.span))),
            ExprKind::Interpolation(_) => Found::String(None),
            ExprKind::List(_) => Found::List,
            ExprKind::Tag(..) => Found::Tag,
            _ => return None,
        })
    }

    fn complain(&self, complaint: Complaint, span: Span) -> Diagnostic {
        Diagnostic::from(complaint).at(self.source, span)
    }
}

/// The closed row of a vocabulary.
fn mint(types: &mut Types, vocabulary: Vocabulary) -> Ty {
    let tags = vocabulary.tags().into_iter().map(|(tag, payload)| {
        let payload = match payload {
            Payload::None => Ty::UNIT,
            Payload::String => Ty::STRING,
            Payload::Tag(inner) => mint(types, inner),
        };
        (tag.into(), payload)
    });
    let tags = tags.collect();
    types.row(RowKind::Variant, tags, None)
}

impl Written {
    fn of(value: &Expr) -> Self {
        let fields = match &value.kind {
            ExprKind::Record { fields, .. } => &fields[..],
            _ => &[],
        };
        let fields = fields
            .iter()
            .map(|field| (field.name.clone(), Self::of(&field.value)));
        Self {
            span: value.span,
            fields: fields.collect(),
        }
    }

    fn find(&self, keys: &[Name]) -> Span {
        let inner = keys.split_last().and_then(|(key, deeper)| {
            let (_, written) = self.fields.iter().find(|(name, _)| name == key)?;
            Some(written.find(deeper))
        });
        inner.unwrap_or(self.span)
    }
}

impl DeferredCheck {
    pub(super) fn check(&self, types: &Types) -> Result<()> {
        let fits = match (self.key, found(types, self.ty)) {
            (Some(key), _) => fits_key(types, self.ty, key),
            (None, None | Some(Found::Unit)) => Ok(()),
            (None, Some(_)) => fits_table(types, self.ty, &GRANT),
        };
        fits.map_err(|(complaint, keys)| {
            Diagnostic::from(complaint).at(&self.source, self.written.find(&keys))
        })
    }
}

/// `None` for a type that could still be anything.
fn found(types: &Types, ty: Ty) -> Option<Found<'static>> {
    Some(match types.node(ty) {
        Node::Unit => Found::Unit,
        Node::Bytes => Found::Other("bytes"),
        Node::Block(_) | Node::Function(..) => Found::Other("a block"),
        Node::Handle(_) => Found::Other("a worker's handle"),
        Node::Row(row) if row.kind == RowKind::Record => Found::Record,
        Node::Row(_) => Found::Tag,
        Node::Collection { .. } if types.element(ty, Ty::STRING).is_some() => Found::Map,
        Node::Collection { .. } => Found::List,
        leaf => match leaf.class() {
            Class::BOOL => Found::Bool,
            Class::INT | Class::FLOAT | Class::NUMBER => Found::Number,
            Class::STRING => Found::String(None),
            _ => return None,
        },
    })
}

fn fits_table(types: &Types, ty: Ty, table: &Table) -> Result<(), Misfit> {
    match found(types, ty) {
        None => return Ok(()),
        Some(Found::Record) => {}
        Some(other) => return Err((table.mismatch(other), Vec::new())),
    }
    for (name, field) in types.flatten(ty).fields {
        let fits = match table.field(&name) {
            Some(key) => fits_key(types, field, key),
            None => Err((table.unknown_key(&name), Vec::new())),
        };
        fits.map_err(|(complaint, mut keys)| {
            keys.push(name);
            (complaint, keys)
        })?;
    }
    Ok(())
}

fn fits_key(types: &Types, ty: Ty, key: &schema::Field) -> Result<(), Misfit> {
    let fits = match (key.holds, found(types, ty), types.node(ty)) {
        (Holds::Table(table), ..) => return fits_table(types, ty, table),
        (Holds::One(vocabulary), ..) => fits_vocabulary(types, ty, vocabulary),
        (Holds::List(vocabulary), Some(Found::List), &Node::Collection { element, .. }) => {
            fits_vocabulary(types, element, vocabulary)
        }
        (Holds::List(_), found, _) => found.map_or(Ok(()), |found| Err(key.mismatch(found))),
    };
    fits.map_err(|complaint| (complaint, Vec::new()))
}

fn fits_vocabulary(types: &Types, ty: Ty, vocabulary: Vocabulary) -> Result<(), Complaint> {
    match found(types, ty) {
        None => return Ok(()),
        Some(Found::Tag) => {}
        Some(other) => return Err(vocabulary.mismatch(other)),
    }
    let row = types.flatten(ty);
    for (tag, payload) in &row.fields {
        match (vocabulary.payload(tag), found(types, *payload)) {
            (None, _) => return Err(vocabulary.unknown_tag(tag)),
            (_, None)
            | (Some(Payload::None), Some(Found::Unit))
            | (Some(Payload::String), Some(Found::String(_))) => {}
            (_, Some(Found::Unit)) => return Err(vocabulary.bad_payload(tag, None)),
            (Some(Payload::Tag(inner)), _) => fits_vocabulary(types, *payload, inner)?,
            (_, found) => return Err(vocabulary.bad_payload(tag, found)),
        }
    }
    let mut tags = vocabulary.tags().into_iter();
    match tags.find(|(tag, _)| row.rest.is_none() && row.get(tag).is_none()) {
        Some((tag, _)) => Err(Complaint {
            message: format!(
                "a case has closed this value to fewer tags than {} has",
                vocabulary.noun()
            ),
            hint: format!(
                "give that case an arm for each other tag, such as `{tag}, or one for them all: _: {{ |other| … }}"
            ),
        }),
        None => Ok(()),
    }
}
