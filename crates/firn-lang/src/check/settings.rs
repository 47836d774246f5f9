//! The builtins whose first argument no signature can describe.

use firn_grant::internal::messages::nearest;

use super::{Checker, Why};
use crate::ast::{Expr, ExprKind, Name};
use crate::diagnostic::Result;
use crate::types::{Class, Node, RowKind, Ty};
use crate::{Builtin, Span};

/// The settings of `with-retries`, each of which may be left out.
pub(crate) const RETRY_SETTINGS: [(&str, Class, &str); 3] = [
    ("times", Class::INT, "times is the most attempts to make"),
    ("delay", Class::NUMBER, "delay is a number of seconds"),
    ("backoff", Class::NUMBER, "backoff multiplies the delay"),
];
const FLAGS: &str = "write options [jobs: 4, release: false, out: dist]";
const DEFAULTS: &str = "write with-defaults [port: 80, hosts: []] !{from-json < file}";
const RETRIES: &str = "write with-retries [times: 3, delay: 1, backoff: 2] { … }";

impl Checker<'_> {
    /// What is still unknown of `ty` here is left for the evaluator.
    pub(super) fn first_argument(&mut self, builtin: Builtin, value: &Expr, ty: Ty) -> Result<()> {
        match builtin {
            Builtin::Options => (self.settings(value, ty, FLAGS)?.into_iter())
                .try_for_each(|(name, ty, span)| self.flag(&name, ty, span)),
            Builtin::WithRetries => (self.settings(value, ty, RETRIES)?.into_iter())
                .try_for_each(|(name, ty, span)| self.retry_setting(&name, ty, span)),
            Builtin::WithDefaults => self.settings(value, ty, DEFAULTS).map(drop),
            Builtin::Succeeds => self.refuse_test(ty, value.span),
            _ => Ok(()),
        }
    }

    /// `fail` takes a message alone, too.
    pub(super) fn failure(&mut self, value: &Expr, record: Ty, why: Why<'_>) -> Result<()> {
        let found = self.infer(value)?;
        match self.types.node(found) {
            Node::String => Ok(()),
            _ => self.unify(record, found, value.span, why),
        }
    }

    /// `succeeds { exists f }` would be true whatever the answer.
    fn refuse_test(&self, body: Ty, span: Span) -> Result<()> {
        match *self.types.node(body) {
            Node::Block(result) if self.types.resolve(result) == Ty::BOOL => Err(self
                .error(
                    span,
                    "this block gives a Bool, and succeeds whichever it is",
                )
                .help("for the Bool itself, drop `succeeds` and write !{…}")),
            _ => Ok(()),
        }
    }

    /// Each field that the record is known to have, and where to point at it.
    fn settings(&self, value: &Expr, ty: Ty, usage: &str) -> Result<Vec<(Name, Ty, Span)>> {
        let is_empty = matches!(&value.kind, ExprKind::List(items) if items.is_empty());
        if is_empty || self.types.node(ty).class() == Class::ANY {
            return Ok(Vec::new());
        }
        if self.types.row_kind(ty) != Some(RowKind::Record) {
            let message = format!("expected a record, but this is {}", self.types.describe(ty));
            return Err(self.error(value.span, message).help(usage));
        }
        let row = self.types.flatten(ty);
        Ok(match &value.kind {
            ExprKind::Record { base: None, fields } => (fields.iter())
                .filter_map(|it| Some((it.name.clone(), row.get(&it.name)?, it.name_span)))
                .collect(),
            _ => (row.fields.into_iter())
                .map(|(name, ty)| (name, ty, value.span))
                .collect(),
        })
    }

    fn flag(&mut self, name: &str, ty: Ty, span: Span) -> Result<()> {
        let why = Why::Rule("a flag's default is a String, a number, a Bool or a list of Strings");
        let expected = match self.types.node(ty) {
            Node::Collection { .. } => self.types.list(Ty::STRING),
            _ => self.types.of_class(Class::SCALAR),
        };
        if name == "help" {
            let error = self.error(
                span,
                "--help is made for you, so no flag can have that name",
            );
            return Err(error.help("a comment after a flag's default becomes its line there"));
        }
        self.unify(expected, ty, span, why)
    }

    fn retry_setting(&mut self, name: &str, ty: Ty, span: Span) -> Result<()> {
        let Some((_, class, rule)) = RETRY_SETTINGS.iter().find(|it| it.0 == name) else {
            let near = nearest(name, RETRY_SETTINGS.map(|it| it.0));
            return Err(self
                .error(span, format!("with-retries has no setting `{name}`"))
                .maybe_help(near.map(|near| format!("did you mean `{near}`?")))
                .help(RETRIES));
        };
        let expected = self.types.of_class(*class);
        self.unify(expected, ty, span, Why::Rule(rule))
    }
}
