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
use crate::{Diagnostic, MAX_REPORTS, Source, Span};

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
        let errors = check.errors(self.types);
        if !errors.is_empty() {
            return (errors.into_iter()).try_for_each(|error| self.pending.report(error));
        }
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
    pub(super) fn errors(&self, types: &Types) -> Vec<Diagnostic> {
        let misfits = match (self.key, found(types, self.ty)) {
            (Some(key), _) => key_misfits(types, self.ty, key),
            (None, None | Some(Found::Unit)) => Vec::new(),
            (None, Some(_)) => table_misfits(types, self.ty, &GRANT),
        };
        let error = |(complaint, keys): Misfit| {
            Diagnostic::from(complaint).at(&self.source, self.written.find(&keys))
        };
        misfits.into_iter().map(error).collect()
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

fn table_misfits(types: &Types, ty: Ty, table: &Table) -> Vec<Misfit> {
    match found(types, ty) {
        None => return Vec::new(),
        Some(Found::Record) => {}
        Some(other) => return vec![(table.mismatch(other), Vec::new())],
    }
    let row = types.flatten(ty);
    let of_field = |(name, field): &(Name, Ty)| {
        let mut misfits = match table.field(name) {
            Some(key) => key_misfits(types, *field, key),
            None => vec![(table.unknown_key(name), Vec::new())],
        };
        (misfits.iter_mut()).for_each(|(_, keys)| keys.push(name.clone()));
        misfits
    };
    let misfits = row.fields.iter().flat_map(of_field).take(MAX_REPORTS + 1);
    let mut misfits: Vec<_> = misfits.collect();
    // A key that seems to be missing may only be misspelled.
    if misfits.is_empty() {
        let complete = table.check_complete(|key| row.rest.is_some() || row.get(key).is_some());
        misfits.extend(complete.err().map(|complaint| (complaint, Vec::new())));
    }
    misfits
}

fn key_misfits(types: &Types, ty: Ty, key: &schema::Field) -> Vec<Misfit> {
    let complaints = match (key.holds, found(types, ty), types.node(ty)) {
        (Holds::Table(table), ..) => return table_misfits(types, ty, table),
        (Holds::One(vocabulary), ..) => tag_misfits(types, ty, vocabulary),
        (Holds::List(vocabulary), Some(Found::List), &Node::Collection { element, .. }) => {
            tag_misfits(types, element, vocabulary)
        }
        (Holds::Scalar(kind), ..) => scalar_misfits(types, ty, kind, key),
        (Holds::Scalars(kind), Some(Found::List), &Node::Collection { element, .. }) => {
            scalar_misfits(types, element, kind, key)
        }
        (Holds::List(_) | Holds::Scalars(_), found, _) => {
            Vec::from_iter(found.map(|found| key.mismatch(found)))
        }
    };
    complaints.into_iter().map(|it| (it, Vec::new())).collect()
}

fn scalar_misfits(types: &Types, ty: Ty, kind: Scalar, key: &schema::Field) -> Vec<Complaint> {
    let misfit = found(types, ty).filter(|found| !kind.takes(*found));
    Vec::from_iter(misfit.map(|found| key.bad_scalar(kind, found)))
}

fn tag_misfits(types: &Types, ty: Ty, vocabulary: Vocabulary) -> Vec<Complaint> {
    match found(types, ty) {
        None => return Vec::new(),
        Some(Found::Tag) => {}
        Some(other) => return vec![vocabulary.mismatch(other)],
    }
    let row = types.flatten(ty);
    let of_tag =
        |(tag, payload): &(Name, Ty)| match (vocabulary.payload(tag), found(types, *payload)) {
            (None, _) => vec![vocabulary.unknown_tag(tag)],
            (_, None) | (Some(Payload::None), Some(Found::Unit)) => Vec::new(),
            (Some(Payload::Scalar(kind)), Some(found)) if kind.takes(found) => Vec::new(),
            (_, Some(Found::Unit)) => vec![vocabulary.bad_payload(tag, None)],
            (Some(Payload::Tag(inner)), _) => tag_misfits(types, *payload, inner),
            (Some(Payload::Record(table)), _) => {
                let misfits = table_misfits(types, *payload, table).into_iter();
                misfits.map(|(complaint, _)| complaint).collect()
            }
            (_, found) => vec![vocabulary.bad_payload(tag, found)],
        };
    let complaints: Vec<_> = row
        .fields
        .iter()
        .flat_map(of_tag)
        .take(MAX_REPORTS + 1)
        .collect();
    if !complaints.is_empty() {
        return complaints;
    }
    let mut tags = (vocabulary.tags().into_iter()).filter(|(tag, _)| later_word(tag).is_none());
    match tags.find(|(tag, _)| row.rest.is_none() && row.get(tag).is_none()) {
        Some((tag, _)) => vec![Complaint {
            message: format!(
                "a case has closed this value to fewer tags than {} has",
                vocabulary.noun()
            ),
            hint: format!(
                "give that case an arm for each other tag, such as `{tag}, or one for them all: _: {{ |other| … }}"
            ),
        }],
        None => Vec::new(),
    }
}
