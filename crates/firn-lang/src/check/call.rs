//! Calls of bindings and programs, and applying any function.

use std::sync::Arc;

use super::{Checker, ValueUse, Why};
use crate::ast::{Call, Expr, ExprKind, Head, Item, Name};
use crate::diagnostic::Result;
use crate::types::{Class, Node, Ty};
use crate::{Builtin, Diagnostic};

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &Call, usage: ValueUse) -> Result<Ty> {
        let first_check = self.pending.deferred.len();
        let ty = match &call.head {
            Head::Name(name, builtin) => match (self.scope.get(name), builtin) {
                (Some(scheme), _) => self.call_binding(call, name, scheme),
                (None, Some(builtin)) => self.call_builtin(call, *builtin, usage),
                (None, None) => self.program_arguments(&call.args),
            },
            Head::Program(name) => self
                .text(name, Why::Rule("a program's name is text"))
                .and_then(|()| self.program_arguments(&call.args)),
            Head::Value(function) => self
                .infer(function)
                .and_then(|function| self.call_value(call, function, first_check)),
        }?;
        if usage == ValueUse::Dropped && matches!(self.types.node(ty), Node::Function(..)) {
            return Err(self.too_few(call, ty));
        }
        Ok(ty)
    }

    fn call_binding(&mut self, call: &Call, name: &Name, scheme: Ty) -> Result<Ty> {
        let first_check = self.pending.deferred.len();
        let ty = self.instantiate(scheme, call.head_span)?;
        match *self.types.node(ty) {
            Node::Function(..) => self.call_value(call, ty, first_check),
            Node::Block(result) if call.args.is_empty() => {
                if self.types.is_data(result) {
                    self.note_shape(call, result);
                }
                Ok(result)
            }
            Node::Variable(variable) if variable.class == Class::ANY && call.args.is_empty() => {
                let result = self.types.fresh();
                let block = self.types.add(Node::Block(result));
                self.unify(block, ty, call.head_span, Why::Access)
                    .map(|()| result)
            }
            Node::Variable(variable) if variable.class == Class::ANY => {
                self.call_value(call, ty, first_check)
            }
            _ => Err(self.not_a_command(call, name, ty)),
        }
    }

    /// The deferred checks from `first_check` on are those that the function brought with it.
    fn call_value(&mut self, call: &Call, function: Ty, first_check: usize) -> Result<Ty> {
        let decodes = self.decodes(function, call.args.len());
        let owed = first_check..self.pending.deferred.len();
        let mut rest = function;
        for argument in call.args.iter().take_while(|_| !owed.is_empty()) {
            if let Node::Function(param, result) = *self.types.node(rest) {
                self.grant_argument(owed.clone(), param, argument.expr())?;
                rest = result;
            }
        }
        let result = self.apply(call, function, None, ValueUse::Returned)?;
        if decodes {
            self.note_shape(call, result);
        }
        Ok(result)
    }

    /// Whether `function`, given so many arguments, returns data that it has decoded.
    fn decodes(&self, function: Ty, arguments: usize) -> bool {
        let result = (0..arguments).try_fold(function, |ty, _| match *self.types.node(ty) {
            Node::Function(_, result) => Some(result),
            _ => None,
        });
        result.is_some_and(|result| self.types.is_data(result))
    }

    pub(super) fn note_shape(&mut self, call: &Call, ty: Ty) {
        self.pending.shapes.push((Arc::clone(&call.shape), ty));
    }

    /// Literal blocks are checked after the other arguments, which often say what they will get.
    pub(super) fn apply(
        &mut self,
        call: &Call,
        mut function: Ty,
        builtin: Option<Builtin>,
        usage: ValueUse,
    ) -> Result<Ty> {
        let why = Why::Argument(self.source.slice(call.head_span), builtin);
        let mut blocks = Vec::new();
        for (taken, item) in call.args.iter().enumerate() {
            let Item::One(argument) = item else {
                return Err(self.spliced_argument(item));
            };
            if !matches!(self.types.node(function), Node::Function(..)) {
                self.block_arguments(std::mem::take(&mut blocks), usage, why)?;
            }
            let Some((param, result)) = self.as_function(function) else {
                return Err(self.too_many(call, taken, function));
            };
            match argument.kind {
                ExprKind::Block(_) => blocks.push((argument, param)),
                _ if builtin == Some(Builtin::Fail) => self.failure(argument, param, why)?,
                _ => self.check(argument, param, why)?,
            }
            function = result;
        }
        self.block_arguments(blocks, usage, why)?;
        Ok(function)
    }

    fn block_arguments(
        &mut self,
        blocks: Vec<(&Expr, Ty)>,
        usage: ValueUse,
        why: Why<'_>,
    ) -> Result<()> {
        for (argument, param) in blocks {
            if let ExprKind::Block(block) = &argument.kind {
                let found = self.block(block, Some(param), usage)?;
                self.unify(param, found, argument.span, why)?;
            }
        }
        Ok(())
    }

    fn as_function(&mut self, ty: Ty) -> Option<(Ty, Ty)> {
        if let Node::Function(param, result) = *self.types.node(ty) {
            return Some((param, result));
        }
        let (param, result) = (self.types.fresh(), self.types.fresh());
        let function = self.types.add(Node::Function(param, result));
        self.types
            .unify(function, ty)
            .ok()
            .map(|()| (param, result))
    }

    pub(super) fn program_arguments(&mut self, args: &[Item]) -> Result<Ty> {
        for item in args {
            match item {
                Item::One(argument) => self.text(argument, Why::ProgramArgument)?,
                Item::Splice(Expr {
                    kind: ExprKind::List(items),
                    ..
                }) => self.program_arguments(items).map(drop)?,
                Item::Splice(list) => {
                    let scalar = self.types.of_class(Class::SCALAR);
                    self.spliced(list, scalar)?;
                }
            }
        }
        Ok(Ty::OUTPUT)
    }

    fn not_a_command(&self, call: &Call, name: &str, ty: Ty) -> Diagnostic {
        let program = format!("write ^{name} to run the program of that name");
        if let Some(Item::One(first)) = call.args.first()
            && self.source.slice(first.span) == "="
        {
            return self
                .error(call.head_span, "a binding cannot be changed")
                .help(format!("write let {name} = … to bind the name anew"));
        }
        if let Node::Block(_) = self.types.node(ty) {
            let error = self.error(
                call.head_span,
                format!("`{name}` is a block without parameters, so it takes no arguments"),
            );
            return error
                .help("give it parameters, as in { |a b| … }")
                .help(program);
        }
        let message = format!(
            "`{name}` is bound to {}, which cannot be run",
            self.types.describe(ty)
        );
        self.error(call.head_span, message)
            .help(format!("write ${name} for its value"))
            .help(program)
    }

    fn too_few(&self, call: &Call, rest: Ty) -> Diagnostic {
        let head = self.source.slice(call.head_span);
        self.error(
            call.head_span,
            format!("`{head}` needs more arguments, so this does nothing"),
        )
        .note(format!("what remains is {}", self.types.describe(rest)))
    }

    fn too_many(&self, call: &Call, taken: usize, result: Ty) -> Diagnostic {
        let head = self.source.slice(call.head_span);
        if taken > 0 {
            return self
                .error(
                    call.args[taken].expr().span,
                    format!("`{head}` takes {}", arguments(taken)),
                )
                .help("put an argument that has spaces in quotes, and a call in !{…}");
        }
        let advice = match self.types.node(result) {
            Node::String => format!("write ^{head} to run the program that it names"),
            _ => {
                "arithmetic and comparison go inside $[…]; a new statement needs `;` or a new line"
                    .to_owned()
            }
        };
        self.error(
            call.head_span,
            format!("{} takes no arguments", self.types.describe(result)),
        )
        .help(advice)
    }

    fn spliced_argument(&self, item: &Item) -> Diagnostic {
        self.error(
            item.expr().span,
            "a list cannot be spliced into a function's arguments",
        )
        .help("pass the list itself; only programs, echo and warn take any number of arguments")
    }
}

pub(super) fn arguments(count: usize) -> String {
    match count {
        0 => "no arguments".to_owned(),
        1 => "one argument".to_owned(),
        _ => format!("{count} arguments"),
    }
}
