//! Expressions.

use firn_grant::internal::authoring::Anchor;

use super::numerals::keeps_spelling;
use super::{Checker, ValueUse, Why};
use crate::ast::{Expr, ExprKind, Field, Item, MapEntry, Name, Operator};
use crate::diagnostic::Result;
use crate::types::{Class, Node, RowKind, Ty};
use crate::{Builtin, Diagnostic, MAX_REPORTS, Span};

impl Checker<'_> {
    pub(super) fn infer(&mut self, expr: &Expr) -> Result<Ty> {
        let ty = self.recovering(|this| this.expression(expr))?;
        Ok(match self.is_flawed(expr.span) {
            true => self.types.fresh(),
            false => ty,
        })
    }

    fn expression(&mut self, expr: &Expr) -> Result<Ty> {
        self.begin_piece(expr.span)?;
        match &expr.kind {
            ExprKind::Unit => Ok(Ty::UNIT),
            ExprKind::Bool(_) => Ok(Ty::BOOL),
            ExprKind::Numeral(number, spelling) => self.numeral(*number, spelling, expr.span),
            ExprKind::String(_) => {
                self.doubt_prefix(expr.span);
                Ok(Ty::STRING)
            }
            ExprKind::Anchored(Anchor::Home, _) => Ok(Ty::STRING),
            ExprKind::Anchored(..) => {
                self.note_later("xdg:");
                Ok(Ty::STRING)
            }
            ExprKind::Interpolation(parts) => self.interpolation(parts),
            ExprKind::Variable(name, builtin) => self.variable(name, *builtin, expr.span),
            ExprKind::List(items) => self.list(items),
            ExprKind::Record { base, fields } => self.record(base.as_deref(), fields),
            ExprKind::Map(entries) => self.map(entries),
            ExprKind::Tag(name, payload) => self.tag(name, payload.as_deref()),
            ExprKind::Block(block) => self.block(block, None, ValueUse::Returned),
            ExprKind::Force(block) => self
                .run(block, None, ValueUse::Needed)
                .map(|ty| self.captured(ty)),
            ExprKind::Index(target, keys) => self.index(target, keys),
            ExprKind::Not(operand) => self
                .check(operand, Ty::BOOL, Why::Rule("`not` takes a Bool"))
                .map(|()| Ty::BOOL),
            ExprKind::Negate(operand) => {
                self.of_class(operand, Class::NUMBER, Why::Rule("`-` takes a number"))
            }
            ExprKind::Operation(first, rest) => self.operation(first, rest),
        }
    }

    pub(super) fn check(&mut self, expr: &Expr, expected: Ty, why: Why<'_>) -> Result<()> {
        let found = match &expr.kind {
            _ if self.is_flawed(expr.span) => self.infer(expr),
            ExprKind::Numeral(number, _) if keeps_spelling(why) => self.number(*number, expr.span),
            // Extending the row in place keeps a long list of tags linear.
            ExprKind::Tag(name, payload) if self.types.admits_tag(expected, name) => {
                self.begin_piece(expr.span)?;
                return self.check_tag(expr, name, payload.as_deref(), expected, why);
            }
            ExprKind::Block(block) => self.block(block, Some(expected), ValueUse::Returned),
            _ => self.infer(expr),
        }?;
        if let Why::Argument(_, Some(Builtin::Int | Builtin::Float)) = why {
            self.types.use_as_number(found);
        }
        self.unify(expected, found, expr.span, why)
    }

    fn check_tag(
        &mut self,
        tag: &Expr,
        name: &Name,
        payload: Option<&Expr>,
        variant: Ty,
        why: Why<'_>,
    ) -> Result<()> {
        let slot = self.types.require_label(variant, RowKind::Variant, name);
        let slot = slot.map_err(|clash| self.explain(clash, (variant, variant), tag.span, why))?;
        let why = Why::Rule("a tag has one type of payload, which is () where none is written");
        match payload {
            Some(payload) => self.check(payload, slot, why),
            None => self.unify(slot, Ty::UNIT, tag.span, why),
        }
    }

    fn of_class(&mut self, expr: &Expr, class: Class, why: Why<'_>) -> Result<Ty> {
        let ty = self.types.of_class(class);
        self.check(expr, ty, why).map(|()| ty)
    }

    /// Checks a scalar that becomes text, so that a numeral of any size will do.
    pub(super) fn text(&mut self, expr: &Expr, why: Why<'_>) -> Result<()> {
        match expr.kind {
            ExprKind::Numeral(..) => Ok(()),
            ExprKind::String(_) => {
                self.doubt_prefix(expr.span);
                Ok(())
            }
            _ => self.of_class(expr, Class::SCALAR, why).map(drop),
        }
    }

    /// A bare word that begins with `xdg:` and is plain text was most likely misspelled.
    fn doubt_prefix(&mut self, span: Span) {
        let word = self.source.slice(span);
        let prefix = word.split('/').next().unwrap_or(word);
        let has_room = self.pending.warnings.len() <= MAX_REPORTS;
        if has_room && prefix.starts_with("xdg:") && Anchor::of_prefix(prefix).is_none() {
            let warning = Diagnostic::warning(format!("{prefix} names no directory, so this is plain text"))
                .help("write xdg:config, xdg:data, xdg:cache, xdg:state or xdg:bin, or put the text in quotes");
            self.pending.warnings.push(warning.at(self.source, span));
        }
    }

    fn interpolation(&mut self, parts: &[Expr]) -> Result<Ty> {
        for part in parts {
            self.of_class(part, Class::SCALAR, Why::Splice)?;
        }
        Ok(Ty::STRING)
    }

    fn variable(&mut self, name: &str, builtin: Option<Builtin>, span: Span) -> Result<Ty> {
        match (self.scope.get(name), builtin) {
            (Some(scheme), _) => self.instantiate(scheme, span),
            (None, Some(builtin)) => self.builtin_value(builtin, span),
            (None, None) => Err(self.unbound(name, span)),
        }
    }

    fn list(&mut self, items: &[Item]) -> Result<Ty> {
        let element = self.types.fresh();
        for item in items {
            match item {
                Item::One(value) => self.check(
                    value,
                    element,
                    Why::Rule("the elements of a list have one type"),
                ),
                Item::Splice(list) => self.spliced(list, element),
            }?;
        }
        Ok(self.types.list(element))
    }

    pub(super) fn spliced(&mut self, list: &Expr, element: Ty) -> Result<()> {
        let expected = self.types.list(element);
        self.check(
            list,
            expected,
            Why::Rule("`...` splices a list, whose elements must suit the place"),
        )
    }

    fn map(&mut self, entries: &[MapEntry]) -> Result<Ty> {
        let element = self.types.fresh();
        let map = self.types.map(element);
        let why = Why::Rule("the values of a map have one type; a record's may differ");
        for entry in entries {
            match entry {
                MapEntry::Pair(key, value) => {
                    self.check(key, Ty::STRING, Why::Rule("a map's keys are Strings"))?;
                    self.check(value, element, why)?;
                }
                MapEntry::Splice(other) => self.check(other, map, why)?,
            }
        }
        Ok(map)
    }

    fn record(&mut self, base: Option<&Expr>, fields: &[Field]) -> Result<Ty> {
        let mut rest = base.map(|base| self.untouched(base, fields)).transpose()?;
        let mut types = Vec::with_capacity(fields.len());
        for field in fields {
            let ty = self.infer(&field.value)?;
            match self.is_flawed(field.name_span) {
                // It may have been meant as any other field.
                true => rest = Some(self.types.fresh()),
                false => types.push((field.name.clone(), ty)),
            }
        }
        Ok(self.types.row(RowKind::Record, types, rest))
    }

    /// The row of `base` without `fields`, all of which it must have, unless they are a profile's axes.
    fn untouched(&mut self, base: &Expr, fields: &[Field]) -> Result<Ty> {
        let found = self.infer(base)?;
        let why = Why::Rule("an update replaces fields that the record has, and adds none");
        if self.pending.derived_from == Some(base.span)
            && matches!(self.types.node(found), Node::Row(_))
        {
            let row = self.types.flatten(found);
            let lacks = |field: &&Field| row.rest.is_none() && row.get(&field.name).is_none();
            for field in fields.iter().filter(lacks) {
                field.added.get_or_init(|| ());
            }
        }
        let replaced = fields
            .iter()
            .filter(|field| !field.is_added() && !self.flawed.contains(&field.name_span))
            .map(|field| (field.name.clone(), self.types.fresh()))
            .collect();
        let rest = self.types.fresh();
        let expected = self.types.row(RowKind::Record, replaced, Some(rest));
        self.unify(expected, found, base.span, why).map(|()| rest)
    }

    fn tag(&mut self, name: &Name, payload: Option<&Expr>) -> Result<Ty> {
        let payload = match payload {
            Some(payload) => self.infer(payload)?,
            None => Ty::UNIT,
        };
        Ok(self
            .types
            .open_row(RowKind::Variant, vec![(name.clone(), payload)]))
    }

    fn operation(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Result<Ty> {
        use Operator::*;
        let (class, is_test, rule) = match rest.first().map_or(Equal, |(operator, _)| *operator) {
            Or | And => (Class::BOOL, true, "`&&` and `||` take Bools"),
            Equal | NotEqual => (Class::ANY, true, "only values of one type can be compared"),
            Less | LessOrEqual | Greater | GreaterOrEqual => (
                Class::ORDERED,
                true,
                "numbers or Strings of one type can be ordered",
            ),
            Add | Subtract | Multiply | Divide | Remainder => {
                (Class::NUMBER, false, "arithmetic takes numbers of one type")
            }
        };
        let ty = if class == Class::BOOL {
            Ty::BOOL
        } else {
            self.types.of_class(class)
        };
        self.check(first, ty, Why::Rule(rule))?;
        for (_, operand) in rest {
            self.check(operand, ty, Why::Rule(rule))?;
        }
        self.types.use_as_number(ty);
        Ok(if is_test { Ty::BOOL } else { ty })
    }
}
