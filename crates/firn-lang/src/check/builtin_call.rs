//! Calls of builtins, and builtins as values.

use super::call::arguments;
use super::{Checker, ValueUse, Why};
use crate::ast::{Call, Expr, ExprKind, Item};
use crate::diagnostic::Result;
use crate::types::{Node, Ty};
use crate::{Arity, Builtin, Diagnostic, Span};

impl Checker<'_> {
    pub(super) fn call_builtin(
        &mut self,
        call: &Call,
        builtin: Builtin,
        usage: ValueUse,
    ) -> Result<Ty> {
        self.note_builtin(builtin);
        if usage == ValueUse::Dropped && builtin.is_later() && builtin.only_computes() {
            let name = builtin.name();
            let warning = Diagnostic::warning(format!(
                "the builtin `{name}` gives a value, which is not used"
            ))
            .at(self.source, call.head_span)
            .help(format!(
                "bind it with `let`, or write ^{name} to run a program of that name"
            ));
            self.pending.warnings.push(warning);
        }
        let most = match builtin.arity() {
            Arity::Variadic => return self.shown_arguments(&call.args),
            Arity::Optional => 1,
            Arity::Fixed(count) => count,
        };
        if call.args.len() > most {
            return Err(self.too_many_for(call, builtin, most));
        }
        let ty = self.types.read(builtin.signature());
        let blocks_usage = match (builtin, usage) {
            (Builtin::For | Builtin::Each | Builtin::Succeeds, _) => ValueUse::Dropped,
            (Builtin::WithRetries, ValueUse::Dropped | ValueUse::Shown) => usage,
            _ => ValueUse::Returned,
        };
        let result = match *self.types.node(ty) {
            Node::Function(_, result)
                if builtin.arity() == Arity::Optional && call.args.is_empty() =>
            {
                result
            }
            _ => self.apply(call, ty, Some(builtin), blocks_usage)?,
        };
        if let (&Node::Function(param, _), Some(first)) = (self.types.node(ty), call.args.first()) {
            self.first_argument(builtin, first.expr(), param)?;
            if builtin == Builtin::WithDefaults {
                self.note_shape(call, param);
            }
        }
        if decodes_input(builtin) || (builtin == Builtin::Sum && call.args.len() == most) {
            self.note_shape(call, result);
        }
        Ok(result)
    }

    /// The type of `$name`, where no binding hides the builtin.
    pub(super) fn builtin_value(&mut self, builtin: Builtin, span: Span) -> Result<Ty> {
        self.note_builtin(builtin);
        if decodes_input(builtin) || builtin == Builtin::WithDefaults {
            let name = builtin.name();
            return Err(self
                .error(span, format!("{name} can be called, but not passed"))
                .help(match builtin.arity() {
                    Arity::Fixed(0) => format!("write {{ {name} }}"),
                    _ => format!("give it its first argument, as in !{{{name} […]}}"),
                }));
        }
        let ty = self.types.read(builtin.signature());
        Ok(if builtin.arity() == Arity::Fixed(0) {
            self.types.add(Node::Block(ty))
        } else {
            ty
        })
    }

    fn note_builtin(&mut self, builtin: Builtin) {
        // The bases call `tool-places`, and are rewritten for an engine that lacks it.
        if builtin.is_later() && builtin != Builtin::ToolPlaces {
            self.note_later(builtin.name());
        }
    }

    /// The arguments of `echo` and `warn`, which show any value.
    fn shown_arguments(&mut self, args: &[Item]) -> Result<Ty> {
        for item in args {
            match item {
                Item::One(
                    argument @ Expr {
                        kind: ExprKind::Numeral(..) | ExprKind::Block(_),
                        ..
                    },
                ) => self.text(argument, Why::ProgramArgument)?,
                Item::One(argument) => self.infer(argument).map(drop)?,
                Item::Splice(Expr {
                    kind: ExprKind::List(items),
                    ..
                }) => self.shown_arguments(items).map(drop)?,
                Item::Splice(list) => {
                    let element = self.types.fresh();
                    self.spliced(list, element)?;
                }
            }
        }
        Ok(Ty::OUTPUT)
    }

    fn too_many_for(&self, call: &Call, builtin: Builtin, most: usize) -> Diagnostic {
        let name = builtin.name();
        let advice = match builtin {
            Builtin::FromBytes | Builtin::FromString | Builtin::FromLine | Builtin::FromLines => {
                format!("it reads standard input: write {name} < file")
            }
            _ if decodes_input(builtin) => {
                format!("it reads standard input: write {name} < file, or {name} << $text")
            }
            _ => format!("put a call in !{{…}}; write ^{name} to run a program of that name"),
        };
        self.error(
            call.args[most].expr().span,
            format!("the builtin `{name}` takes {}", arguments(most)),
        )
        .note(format!("its type is {}", builtin.signature()))
        .help(advice)
    }
}

fn decodes_input(builtin: Builtin) -> bool {
    matches!(
        builtin,
        Builtin::FromJson | Builtin::FromJsonl | Builtin::FromCsv
    )
}
