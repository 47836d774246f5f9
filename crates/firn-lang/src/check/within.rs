//! The options of `within`.

use super::{Checker, ValueUse, Why};
use crate::ast::{Expr, ExprKind, MapEntry, Within};
use crate::diagnostic::Result;
use crate::types::{Node, RowKind, Ty};

/// What every value of an option's record or map must be.
#[derive(Clone, Copy)]
struct Values {
    signature: &'static str,
    rule: &'static str,
}

const ENV: Values = Values {
    signature: "scalar",
    rule: "env is a record or map of scalars",
};
const HANDLERS: Values = Values {
    signature: "[String] -> a",
    rule: "handlers is a record or map of functions, each of a list of arguments: [git: { |args| … }]",
};
const CATCH_ALL: Values = Values {
    signature: "String -> [String] -> a",
    rule: "handler takes a program's name and its arguments: { |name args| … }",
};

impl Checker<'_> {
    pub(super) fn within(&mut self, within: &Within, usage: ValueUse) -> Result<Ty> {
        if let Some(dir) = &within.dir {
            self.text(dir, Why::Rule("dir is a path"))?;
        }
        if let Some(env) = &within.env {
            self.table(env, ENV)?;
        }
        if let Some(handlers) = &within.handlers {
            self.table(handlers, HANDLERS)?;
        }
        if let Some(handler) = &within.handler {
            self.entry(handler, CATCH_ALL)?;
        }
        if let Some(jobs) = &within.jobs {
            self.note_later("within [jobs: N]");
            let why = Why::Rule("jobs is how many elements `par` may run at once");
            self.check(jobs, Ty::INT, why)?;
        }
        self.run(&within.body, None, usage)
    }

    fn entry(&mut self, value: &Expr, values: Values) -> Result<()> {
        if value.spelling().is_some() && values.signature == ENV.signature {
            return Ok(());
        }
        let expected = self.types.read(values.signature);
        self.check(value, expected, Why::Rule(values.rule))
    }

    /// The values of a table written in place need not have one type.
    fn table(&mut self, table: &Expr, values: Values) -> Result<()> {
        match &table.kind {
            ExprKind::List(items) if items.is_empty() => Ok(()),
            ExprKind::Record { base: None, fields } => fields
                .iter()
                .try_for_each(|field| self.entry(&field.value, values)),
            ExprKind::Map(entries) => entries.iter().try_for_each(|entry| match entry {
                MapEntry::Pair(key, value) => {
                    self.check(key, Ty::STRING, Why::Rule("a map's keys are Strings"))?;
                    self.entry(value, values)
                }
                MapEntry::Splice(map) => {
                    let expected = self.types.read(values.signature);
                    let expected = self.types.map(expected);
                    self.check(map, expected, Why::Rule(values.rule))
                }
            }),
            _ => self.computed_table(table, values),
        }
    }

    /// A table whose type is still open is left for the evaluator, which reads both kinds.
    fn computed_table(&mut self, table: &Expr, values: Values) -> Result<()> {
        let (found, why) = (self.infer(table)?, Why::Rule(values.rule));
        if self.types.row_kind(found) == Some(RowKind::Record) {
            for (_, field) in self.types.flatten(found).fields {
                let expected = self.types.read(values.signature);
                self.unify(expected, field, table.span, why)?;
            }
        } else if !matches!(self.types.node(found), Node::Variable(_)) {
            let element = self.types.read(values.signature);
            let expected = self.types.map(element);
            self.unify(expected, found, table.span, why)?;
        }
        Ok(())
    }
}
