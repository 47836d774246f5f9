//! Bringing names into scope, and what an editor is told of them and of a source's purpose.

use std::sync::Arc;

use firn_grant::internal::messages::nearest;
use firn_grant::internal::schema::GRANT;

use super::Checker;
use crate::Span;
use crate::ast::{Command, CommandKind, ExprKind, Name, Pattern, PatternKind};
use crate::names::{Binding, Value};
use crate::spot::tokens;
use crate::types::{RowKind, Ty};

impl Checker<'_> {
    /// Binds the name at `span`, from the offset `from` to the end of the block.
    pub(super) fn bind(&mut self, (name, span): (&Name, Span), ty: Ty, from: u32, value: Value) {
        self.scope.bind(name, ty);
        if let Some(names) = &mut self.pending.names {
            let end = self.block.map_or(u32::MAX, |block| block.end);
            names.bindings.push(Binding {
                name: name.clone(),
                source: Arc::clone(self.source),
                span,
                ty,
                scope: from..end,
                block: self.block,
                value,
            });
        }
    }

    /// Whether a source that ends in `command`, of type `ty`, is meant as a profile.
    pub(super) fn gives_a_grant(&self, command: &Command, ty: Ty) -> bool {
        let is_axis = |key: &str| nearest(key, GRANT.keys()).is_some();
        if self.source.text().starts_with("#!") {
            return false;
        }
        if self.is_flawed(command.span) {
            let words = tokens(self.source.slice(command.span)).map(|(_, token)| token);
            return words.take(2).eq(["return", "["]);
        }
        match &command.kind {
            CommandKind::Value(value) if let ExprKind::Record { base, fields } = &value.kind => {
                base.is_some() || fields.iter().any(|field| is_axis(&field.name))
            }
            _ if self.types.row_kind(ty) == Some(RowKind::Record) => {
                let fields = self.types.flatten(ty).fields;
                fields.iter().any(|(key, _)| is_axis(key))
            }
            _ => false,
        }
    }
}

/// What the name at `span` in `pattern` gets from `command`, if that is a `use`.
pub(super) fn value_of(pattern: &Pattern, span: Span, command: &Command) -> Value {
    let CommandKind::Use { module, .. } = &command.kind else {
        return Value::Unknown;
    };
    let Some(source) = module.get().map(|it| Arc::clone(&it.source)) else {
        return Value::Unknown;
    };
    match &pattern.kind {
        PatternKind::Bind(_) => Value::Module(source),
        PatternKind::Record(fields) => {
            let at = fields.binary_search_by_key(&span.start, |(_, inner)| inner.span.start);
            at.map_or(Value::Unknown, |at| {
                Value::Member(source, fields[at].0.clone())
            })
        }
        _ => Value::Unknown,
    }
}
