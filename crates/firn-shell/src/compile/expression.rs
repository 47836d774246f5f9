//! Expressions. Each leaves one value on the stack.

use firn_lang::Span;
use firn_lang::ast::{Expr, ExprKind, Field, Item, MapEntry, Number, Operator};

use super::Compiler;
use super::code::{Mode, Op};
use crate::value::{Function, Native, Value};

/// How the elements of a literal are compiled.
type Element<C> = fn(&mut C, &Expr);

impl Compiler<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) {
        if self.paid.is_err() {
            return;
        }
        let span = expression.span;
        match &expression.kind {
            ExprKind::Unit => self.constant(Value::Unit, span),
            ExprKind::Bool(value) => self.constant(*value, span),
            ExprKind::Numeral(Number::Int(value), _) => self.constant(*value, span),
            ExprKind::Numeral(Number::Float(value), _) => self.constant(Value::Float(*value), span),
            ExprKind::Numeral(Number::Oversized, text) | ExprKind::String(text) => {
                self.constant(Value::String(text.clone()), span);
            }
            ExprKind::Anchored(anchor, rest) => {
                self.emit(Op::Directory(*anchor), span);
                self.constant(Value::String(rest.clone()), span);
                self.emit(Op::Join(2), span);
            }
            ExprKind::Interpolation(parts) => {
                parts.iter().for_each(|part| self.expression(part));
                self.emit(Op::Join(parts.len()), span);
            }
            ExprKind::Variable(name, builtin) => {
                if !self.load(name, span) {
                    let native = builtin.map(|builtin| Function::Native(Native::new(builtin)));
                    self.constant(native.map(Value::from).unwrap_or_default(), span);
                }
            }
            ExprKind::List(items) => self.list(items, span, Self::expression, Self::expression),
            ExprKind::Record { base, fields } => {
                match base {
                    Some(base) => self.expression(base),
                    None => self.constant(Value::empty_table(), span),
                }
                self.fields(fields, base.is_some(), Self::expression);
            }
            ExprKind::Map(entries) => self.map(entries, span, Self::expression),
            ExprKind::Tag(name, None) => self.constant(Value::tag(name.clone(), None), span),
            ExprKind::Tag(name, Some(payload)) => self.unary(payload, Op::Tag(name.clone()), span),
            ExprKind::Block(block) => self.closure(span, |this| this.block_code(block)),
            ExprKind::Force(block) => self.force(block, Mode::Capture),
            ExprKind::Index(base, keys) => {
                self.expression(base);
                keys.iter().for_each(|key| self.unary(key, Op::Index, span));
            }
            ExprKind::Not(operand) => self.unary(operand, Op::Not, span),
            ExprKind::Negate(operand) => self.unary(operand, Op::Negate, span),
            ExprKind::Operation(first, rest) => self.operation(first, rest, span),
        }
    }

    /// An expression that is about to become text, where a numeral keeps its spelling.
    pub(super) fn word(&mut self, expression: &Expr) {
        match expression.spelling() {
            Some(text) => self.constant(Value::String(text.clone()), expression.span),
            None => self.expression(expression),
        }
    }

    pub(super) fn words(&mut self, items: &[Item], span: Span) {
        self.list(items, span, Self::word, |this, spliced| {
            match &spliced.kind {
                ExprKind::List(items) => this.words(items, spliced.span),
                _ => this.expression(spliced),
            }
        });
    }

    pub(super) fn table_of_words(&mut self, table: &Expr) {
        match &table.kind {
            ExprKind::Record { base: None, fields } => {
                self.constant(Value::empty_table(), table.span);
                self.fields(fields, false, Self::word);
            }
            ExprKind::Map(entries) => self.map(entries, table.span, Self::word),
            _ => self.word(table),
        }
    }

    fn unary(&mut self, operand: &Expr, op: Op, span: Span) {
        self.expression(operand);
        self.emit(op, span);
    }

    fn list(&mut self, items: &[Item], span: Span, one: Element<Self>, many: Element<Self>) {
        let mut leading = 0;
        while let Some(Item::One(item)) = items.get(leading) {
            one(self, item);
            leading += 1;
        }
        self.emit(Op::List(leading), span);
        for item in &items[leading..] {
            let (push, item, op) = match item {
                Item::One(item) => (one, item, Op::Append),
                Item::Splice(item) => (many, item, Op::Extend),
            };
            push(self, item);
            self.emit(op, item.span);
        }
    }

    /// Adds fields to the record on top.
    fn fields(&mut self, fields: &[Field], must_exist: bool, push: Element<Self>) {
        for field in fields {
            self.constant(Value::String(field.name.clone()), field.name_span);
            push(self, &field.value);
            let replaces = must_exist && !field.is_added();
            self.emit(
                if replaces { Op::Replace } else { Op::Insert },
                field.name_span,
            );
        }
    }

    fn map(&mut self, entries: &[MapEntry], span: Span, push: Element<Self>) {
        self.constant(Value::empty_table(), span);
        for entry in entries {
            match entry {
                MapEntry::Pair(key, value) => {
                    self.expression(key);
                    push(self, value);
                    self.emit(Op::Insert, key.span);
                }
                MapEntry::Splice(map) => self.unary(map, Op::Merge, map.span),
            }
        }
    }

    fn operation(&mut self, first: &Expr, rest: &[(Operator, Expr)], span: Span) {
        self.expression(first);
        for (operator, operand) in rest {
            if let Operator::Or | Operator::And = operator {
                let skip = self.emit(Op::ShortCircuit(*operator == Operator::Or, 0), span);
                self.expression(operand);
                self.land([skip]);
            } else {
                self.unary(operand, Op::Binary(*operator), span);
            }
        }
    }
}
