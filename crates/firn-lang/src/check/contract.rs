//! Grants and profiles, checked against the schema that the decoder reads.
//!
//! A table's keys are optional, which no row can say. So a table is inferred like any other
//! record and ascribed afterwards: its type is looked at, never constrained. What is still
//! unknown then is left to the decoder.

use std::ops::Range;
use std::sync::Arc;

use firn_grant::internal::schema::{
    self, Basic, Complaint, Found, GRANT, Holds, Payload, Scalar, Table, Vocabulary, later_word,
};

use super::{Checker, ValueUse, Why};
use crate::ast::{Command, CommandKind, Expr, ExprKind, Name};
use crate::diagnostic::Result;
use crate::types::{Class, Node, RowKind, Ty, Types};
use crate::{Diagnostic, Source, Span};

/// A check that waits until inference is over, so that the order of statements does not matter.
pub(super) struct DeferredCheck {
    ty: Ty,
    /// `None` for a whole grant.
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
    pub(super) fn grant(&mut self, policy: &Expr, body: &Expr, usage: ValueUse) -> Result<Ty> {
        let (value, options) = match &policy.kind {
            ExprKind::Record { base, fields } => (base.as_deref(), &fields[..]),
            _ => (Some(policy), &[][..]),
        };
        if let Some(value) = value {
            self.note_later("grant $policy");
            let ty = self.infer(value)?;
            self.types.demand_grant(ty);
            self.expect_grant(ty, Written::of(value));
        }
        self.written_table(&GRANT, options)?;
        for option in options {
            option.added.get_or_init(|| ());
            if let Some(key) = GRANT.field(&option.name) {
                self.option(key, &option.value)?;
            }
        }
        self.run(body, None, usage)
    }

    fn expect_grant(&mut self, ty: Ty, written: Written) {
        self.pending.deferred.push(DeferredCheck {
            ty,
            key: None,
            source: Arc::clone(self.source),
            written,
        });
    }

    /// A binding that is used at `span` may hand something of its caller's to `grant`.
    pub(super) fn expect_copied_grants(&mut self, span: Span) {
        for ty in self.types.take_copied_demands() {
            let fields = Vec::new();
            self.expect_grant(ty, Written { span, fields });
        }
    }

    /// If the function whose checks are `owed` takes `param` for a grant, they are the argument's.
    pub(super) fn grant_argument(
        &mut self,
        owed: Range<usize>,
        param: Ty,
        argument: &Expr,
    ) -> Result<()> {
        let is_for_param = |check: &&mut DeferredCheck| check.key.is_none() && check.ty == param;
        let Some(check) = self.pending.deferred[owed].iter_mut().find(is_for_param) else {
            return Ok(());
        };
        check.written = Written::of(argument);
        match &argument.kind {
            ExprKind::Record { fields, .. } => self.written_table(&GRANT, fields),
            _ => Ok(()),
        }
    }

    fn option(&mut self, key: &'static schema::Field, value: &Expr) -> Result<()> {
        let ty = self.infer(value)?;
        let check = DeferredCheck {
            ty,
            key: Some(key),
            source: Arc::clone(self.source),
            written: Written::of(value),
        };
        if let Holds::Table(_) = key.holds {
            self.pending.deferred.push(check);
            return Ok(());
        }
        let expected = mint_field(self.types, key.holds);
        check.check(self.types)?;
        self.unify(expected, ty, value.span, Why::Rule("it is part of a grant"))
    }

    pub(super) fn profile_value(&mut self, command: &Command) -> Result<()> {
        let mut written = Written {
            span: command.span,
            fields: Vec::new(),
        };
        if let CommandKind::Value(value) = &command.kind {
            if let ExprKind::Record { base, fields } = &value.kind {
                self.pending.derived_from = base.as_ref().map(|base| base.span);
                self.written_table(&GRANT, fields)?;
            }
            written = Written::of(value);
        }
        let ty = self.command(command, ValueUse::Needed)?;
        self.expect_grant(ty, written);
        Ok(())
    }
}

/// The closed row of a vocabulary.
fn mint(types: &mut Types, vocabulary: Vocabulary) -> Ty {
    let tags = vocabulary.tags().into_iter().map(|(tag, payload)| {
        let payload = match payload {
            Payload::None => Ty::UNIT,
            Payload::Scalar(kind) => mint_scalar(kind),
            Payload::Tag(inner) => mint(types, inner),
            Payload::Record(table) => mint_record(types, table),
        };
        (tag.into(), payload)
    });
    let tags = tags.collect();
    types.row(RowKind::Variant, tags, None)
}

fn mint_scalar(kind: Scalar) -> Ty {
    match kind.basic() {
        Basic::String => Ty::STRING,
        Basic::Int => Ty::INT,
        Basic::Number => Ty::FLOAT,
    }
}

/// A tag's record, which has every key.
fn mint_record(types: &mut Types, table: &Table) -> Ty {
    let fields = table
        .fields
        .iter()
        .map(|field| (field.key.into(), mint_field(types, field.holds)));
    let fields = fields.collect();
    types.row(RowKind::Record, fields, None)
}

fn mint_field(types: &mut Types, holds: Holds) -> Ty {
    let element = match holds {
        Holds::Table(table) => return mint_record(types, table),
        Holds::One(vocabulary) | Holds::List(vocabulary) => mint(types, vocabulary),
        Holds::Scalar(kind) | Holds::Scalars(kind) => mint_scalar(kind),
    };
    match holds {
        Holds::List(_) | Holds::Scalars(_) => types.list(element),
        _ => element,
    }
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
    let row = types.flatten(ty);
    let complete = table.check_complete(|key| row.rest.is_some() || row.get(key).is_some());
    complete.map_err(|complaint| (complaint, Vec::new()))
}

fn fits_key(types: &Types, ty: Ty, key: &schema::Field) -> Result<(), Misfit> {
    let fits = match (key.holds, found(types, ty), types.node(ty)) {
        (Holds::Table(table), ..) => return fits_table(types, ty, table),
        (Holds::One(vocabulary), ..) => fits_vocabulary(types, ty, vocabulary),
        (Holds::List(vocabulary), Some(Found::List), &Node::Collection { element, .. }) => {
            fits_vocabulary(types, element, vocabulary)
        }
        (Holds::Scalar(kind), ..) => fits_scalar(types, ty, kind, key),
        (Holds::Scalars(kind), Some(Found::List), &Node::Collection { element, .. }) => {
            fits_scalar(types, element, kind, key)
        }
        (Holds::List(_) | Holds::Scalars(_), found, _) => {
            found.map_or(Ok(()), |found| Err(key.mismatch(found)))
        }
    };
    fits.map_err(|complaint| (complaint, Vec::new()))
}

fn fits_scalar(types: &Types, ty: Ty, kind: Scalar, key: &schema::Field) -> Result<(), Complaint> {
    let misfit = found(types, ty).filter(|found| !kind.takes(*found));
    misfit.map_or(Ok(()), |found| Err(key.bad_scalar(kind, found)))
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
            (_, None) | (Some(Payload::None), Some(Found::Unit)) => {}
            (Some(Payload::Scalar(kind)), Some(found)) if kind.takes(found) => {}
            (_, Some(Found::Unit)) => return Err(vocabulary.bad_payload(tag, None)),
            (Some(Payload::Tag(inner)), _) => fits_vocabulary(types, *payload, inner)?,
            (Some(Payload::Record(table)), _) => {
                fits_table(types, *payload, table).map_err(|(complaint, _)| complaint)?
            }
            (_, found) => return Err(vocabulary.bad_payload(tag, found)),
        }
    }
    let mut tags = (vocabulary.tags().into_iter()).filter(|(tag, _)| later_word(tag).is_none());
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
