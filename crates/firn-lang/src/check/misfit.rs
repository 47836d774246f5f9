//! Comparing a type with the schema of grants, once inference is over.

use std::sync::Arc;

use firn_grant::internal::schema::{
    self, Complaint, Found, GRANT, Holds, Payload, Scalar, Table, Vocabulary, later_word,
};

use crate::ast::{Expr, ExprKind, Name};
use crate::types::{Class, Demand, Node, RowKind, Ty, Types};
use crate::{Diagnostic, MAX_REPORTS, Source, Span};

/// A check that waits until inference is over, so that the order of statements does not matter.
pub(super) struct DeferredCheck {
    pub(super) ty: Ty,
    pub(super) expected: Expected,
    pub(super) source: Arc<Source>,
    pub(super) written: Written,
}

#[derive(Clone, Copy)]
pub(super) enum Expected {
    Profile,
    /// What is written at this key, after `grant`.
    Key(&'static schema::Field),
    /// A value that finds its way to `grant`.
    Passed(Demand),
}

/// Where a value and the fields written in it stand, for pointing at the right one.
pub(super) struct Written {
    span: Span,
    fields: Vec<(Name, Written)>,
}

/// A complaint, and the keys that lead to the value, innermost first.
type Misfit = (Complaint, Vec<Name>);

impl Written {
    pub(super) fn at(span: Span) -> Self {
        let fields = Vec::new();
        Self { span, fields }
    }

    pub(super) fn of(value: &Expr) -> Self {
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
    /// Scripts that are older than such a check may catch the failure, or never reach it.
    pub(super) fn only_warns(&self) -> bool {
        matches!(self.expected, Expected::Passed(Demand::Key(_)))
    }

    pub(super) fn reports(&self, types: &Types) -> Vec<Diagnostic> {
        let misfits = match self.expected {
            Expected::Key(key) | Expected::Passed(Demand::Key(key)) => {
                key_misfits(types, self.ty, key)
            }
            Expected::Profile if matches!(types.node(self.ty), Node::Unit) => Vec::new(),
            Expected::Profile => table_misfits(types, self.ty, &GRANT),
            Expected::Passed(Demand::Grant) => grant_misfits(types, self.ty),
        };
        let report = |(complaint, keys): Misfit| {
            let report = match self.only_warns() {
                true => Diagnostic::warning(complaint.message)
                    .note("the function passes this to `grant`, which will fail")
                    .help(complaint.hint),
                false => Diagnostic::from(complaint),
            };
            report.at(&self.source, self.written.find(&keys))
        };
        misfits.into_iter().map(report).collect()
    }
}

/// Neither a value that was lost nor a file's bindings may pass for a grant that restricts nothing.
fn grant_misfits(types: &Types, ty: Ty) -> Vec<Misfit> {
    let is_unknown = |ty| types.node(ty).class() == Class::ANY;
    let (message, hint) = match types.node(ty) {
        Node::Unit => (
            "this gives no grant, but ()",
            "see that every arm ends with a record of the same keys; [] is the grant that restricts nothing",
        ),
        _ if types.is_module(ty) => (
            "this is the record of a module's bindings, and not its grant",
            "write $module[profile], where the module has let profile = […]",
        ),
        _ if types.element(ty, Ty::INT).is_some_and(is_unknown) => return Vec::new(),
        _ => return table_misfits(types, ty, &GRANT),
    };
    let (message, hint) = (message.into(), hint.into());
    vec![(Complaint { message, hint }, Vec::new())]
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
