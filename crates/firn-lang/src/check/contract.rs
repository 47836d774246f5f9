//! Grants and profiles, checked against the schema that the decoder reads.
//!
//! A table's keys are optional, which no row can say. So a table is inferred like any other
//! record and ascribed afterwards: its type is looked at, never constrained. What is still
//! unknown then is left to the decoder.

use std::ops::Range;
use std::sync::Arc;

use firn_grant::internal::schema::{self, Basic, GRANT, Holds, Payload, Scalar, Table, Vocabulary};

use super::misfit::{DeferredCheck, Expected, Written};
use super::{Checker, ValueUse, Why};
use crate::Span;
use crate::ast::{Command, CommandKind, Expr, ExprKind};
use crate::diagnostic::Result;
use crate::types::{Demand, Node, RowKind, Ty, Types};

impl Checker<'_> {
    pub(super) fn grant(&mut self, policy: &Expr, body: &Expr, usage: ValueUse) -> Result<Ty> {
        let (value, options) = match &policy.kind {
            ExprKind::Record { base, fields } => (base.as_deref(), &fields[..]),
            _ => (Some(policy), &[][..]),
        };
        if let Some(value) = value {
            self.note_later("grant $policy");
            let ty = self.infer(value)?;
            self.types.demand(ty, Demand::Grant);
            self.expect(ty, Expected::Passed(Demand::Grant), Written::of(value));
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

    fn expect(&mut self, ty: Ty, expected: Expected, written: Written) {
        self.pending.deferred.push(DeferredCheck {
            ty,
            expected,
            source: Arc::clone(self.source),
            written,
        });
    }

    /// A binding that is used at `span` may hand something of its caller's to `grant`.
    pub(super) fn expect_copied_grants(&mut self, span: Span) {
        for (ty, demand) in self.types.take_copied_demands() {
            self.expect(ty, Expected::Passed(demand), Written::at(span));
        }
    }

    /// If the function whose checks are `owed` hands `param` to `grant`, they are the argument's.
    pub(super) fn grant_argument(
        &mut self,
        owed: Range<usize>,
        param: Ty,
        argument: &Expr,
    ) -> Result<()> {
        let Some(check) = self.pending.deferred[owed]
            .iter_mut()
            .find(|it| it.ty == param)
        else {
            return Ok(());
        };
        check.written = Written::of(argument);
        match (check.expected, &argument.kind) {
            (Expected::Passed(Demand::Grant), ExprKind::Record { fields, .. }) => {
                self.written_table(&GRANT, fields)
            }
            _ => Ok(()),
        }
    }

    fn option(&mut self, key: &'static schema::Field, value: &Expr) -> Result<()> {
        let ty = self.infer(value)?;
        let check = DeferredCheck {
            ty,
            expected: Expected::Key(key),
            source: Arc::clone(self.source),
            written: Written::of(value),
        };
        if let Holds::Table(_) = key.holds {
            self.pending.deferred.push(check);
            self.demand_unknown_parts(key, ty);
            return Ok(());
        }
        let expected = mint_field(self.types, key.holds);
        let errors = check.reports(self.types);
        if !errors.is_empty() {
            return (errors.into_iter()).try_for_each(|error| self.pending.report(error));
        }
        self.unify(expected, ty, value.span, Why::Rule("it is part of a grant"))
    }

    fn demand_unknown_parts(&mut self, key: &'static schema::Field, ty: Ty) {
        match (self.types.node(ty), key.holds) {
            (Node::Variable(_), _) => self.types.demand(ty, Demand::Key(key)),
            (Node::Row(_), Holds::Table(table)) => {
                for (name, ty) in self.types.flatten(ty).fields {
                    if let Some(key) = table.field(&name) {
                        self.demand_unknown_parts(key, ty);
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn profile_value(&mut self, command: &Command) -> Result<()> {
        let mut written = Written::at(command.span);
        if let CommandKind::Value(value) = &command.kind {
            if let ExprKind::Record { base, fields } = &value.kind {
                self.pending.derived_from = base.as_ref().map(|base| base.span);
                self.written_table(&GRANT, fields)?;
            }
            written = Written::of(value);
        }
        let ty = self.command(command, ValueUse::Needed)?;
        self.expect(ty, Expected::Profile, written);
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
