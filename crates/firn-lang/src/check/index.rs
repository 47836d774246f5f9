//! Indexing lists, records and maps.

use super::{Checker, Why};
use crate::ast::{Expr, ExprKind, Name};
use crate::diagnostic::Result;
use crate::types::{Class, Node, RowKind, Ty};
use crate::{Diagnostic, Span};

impl Checker<'_> {
    pub(super) fn index(&mut self, target: &Expr, keys: &[Expr]) -> Result<Ty> {
        let (mut ty, keys) = match self.member(target, keys) {
            Some(scheme) => (self.instantiate(scheme, target.span)?, &keys[1..]),
            None => (self.infer(target)?, keys),
        };
        for key in keys {
            ty = match &key.kind {
                ExprKind::String(label) if self.names_a_field(ty, key) => {
                    self.field(ty, label, key.span)
                }
                _ => self.element(ty, key),
            }?;
        }
        Ok(ty)
    }

    /// The scheme of `$lib[name]`, so that a use of one member does not copy a whole module.
    fn member(&self, target: &Expr, keys: &[Expr]) -> Option<Ty> {
        match (&target.kind, &keys.first()?.kind) {
            (ExprKind::Variable(name, _), ExprKind::String(label)) => {
                self.types
                    .label(self.scope.get(name)?, RowKind::Record, label)
            }
            _ => None,
        }
    }

    /// A quoted key means a map, unless the value is known to be a record.
    fn names_a_field(&self, ty: Ty, key: &Expr) -> bool {
        let is_quoted = self.source.slice(key.span).ends_with(['"', '\'', '#']);
        !is_quoted || self.types.row_kind(ty) == Some(RowKind::Record)
    }

    /// A bare key means a record, unless the value is known to be a map.
    pub(super) fn field(&mut self, ty: Ty, label: &Name, span: Span) -> Result<Ty> {
        let class = self.types.node(ty).class();
        if class != Class::ANY && class.meet(Class::COLLECTION).is_some() {
            let element = self.types.fresh();
            let map = self.types.map(element);
            let why = Why::Rule(
                "a word indexes a record or a map; a list takes an Int, as in $list[0] or $list[$i]",
            );
            return self.unify(map, ty, span, why).map(|()| element);
        }
        if class != Class::ANY && self.types.row_kind(ty) != Some(RowKind::Record) {
            return Err(self.not_indexable(ty, span));
        }
        let field = self.types.require_label(ty, RowKind::Record, label);
        field.map_err(|clash| self.explain(clash, (ty, ty), span, Why::Access))
    }

    fn element(&mut self, ty: Ty, key: &Expr) -> Result<Ty> {
        if self.types.row_kind(ty) == Some(RowKind::Record) {
            let error = self.error(key.span, "a record's field cannot be computed or numbered");
            return Err(error.help("name the field, as in $r[name], or use a map, whose keys are quoted: [\"name\": 1]"));
        }
        if self
            .types
            .node(ty)
            .class()
            .meet(Class::COLLECTION)
            .is_none()
        {
            return Err(self.not_indexable(ty, key.span));
        }
        let (key_type, element) = (self.types.of_class(Class::KEY), self.types.fresh());
        let collection = self.types.add(Node::Collection {
            key: key_type,
            element,
        });
        self.unify(collection, ty, key.span, Why::Access)?;
        self.check(
            key,
            key_type,
            Why::Rule("an Int indexes a list, and a String a map"),
        )?;
        Ok(element)
    }

    fn not_indexable(&self, ty: Ty, span: Span) -> Diagnostic {
        let advice = match self.types.node(ty) {
            Node::Block(_) => Some("force the block first, as in !{env}[HOME]"),
            Node::String => Some(
                "take part of a String with slice; in quotes, $(name)[…] leaves the brackets as text",
            ),
            Node::Row(_) => Some("take a tag apart with case"),
            _ => None,
        };
        self.error(
            span,
            format!("{} has no fields or elements", self.types.describe(ty)),
        )
        .maybe_help(advice)
    }
}
