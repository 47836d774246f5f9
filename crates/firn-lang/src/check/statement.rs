//! Statements, blocks and patterns.

use super::naming::value_of;
use super::{Checker, Fate, ValueUse, Why};
use crate::Span;
use crate::ast::{Block, Command, Expr, ExprKind, Function, Name, Pattern, PatternKind, Statement};
use crate::diagnostic::Result;
use crate::names::Value;
use crate::types::{Generalise, Node, Ty};

impl Checker<'_> {
    pub(super) fn statement(&mut self, statement: &Statement, usage: ValueUse) -> Result<Ty> {
        match statement {
            Statement::Run(command) => self.whole_command(command, usage),
            Statement::Let(pattern, command) => self.binding(pattern, command).map(|()| Ty::UNIT),
            Statement::Functions(group) => self.functions(group).map(|()| Ty::UNIT),
        }
    }

    /// Any statement but the last of its block.
    pub(super) fn followed_statement(&mut self, statement: &Statement) -> Result<()> {
        self.statement(statement, ValueUse::Dropped)?;
        if let Statement::Run(command) = statement {
            self.discard(command, Fate::Followed);
        }
        Ok(())
    }

    fn whole_command(&mut self, command: &Command, usage: ValueUse) -> Result<Ty> {
        let errors = self.pending.errors.len();
        let ty = self.recovering(|this| this.command(command, usage))?;
        if usage != ValueUse::Dropped && self.pending.errors.len() == errors {
            self.discard_parts(command);
        }
        Ok(ty)
    }

    fn binding(&mut self, pattern: &Pattern, command: &Command) -> Result<()> {
        self.types.enter();
        let ty = self.whole_command(command, ValueUse::Needed)?;
        let mut bindings = Vec::new();
        self.pattern(pattern, self.captured(ty), &mut bindings)?;
        self.types.leave();
        for (name, ty) in bindings {
            let generalised = self.types.generalise(ty, Generalise::ExceptData);
            self.bounded(generalised, pattern.span)?;
            self.bind(
                name,
                ty,
                command.span.end,
                value_of(pattern, name.1, command),
            );
        }
        self.types.generalise_demands();
        Ok(())
    }

    /// Output that has been captured is a String like any other.
    pub(super) fn captured(&self, ty: Ty) -> Ty {
        if self.types.resolve(ty) == Ty::OUTPUT {
            Ty::STRING
        } else {
            ty
        }
    }

    fn functions(&mut self, group: &[Function]) -> Result<()> {
        self.types.enter();
        let outlines: Vec<_> = group
            .iter()
            .map(|function| self.outline(&function.block))
            .collect();
        for (function, outline) in group.iter().zip(&outlines) {
            let ty = match self.is_flawed(function.block.span) {
                true => self.types.anything(),
                false => outline.whole,
            };
            let (name, span) = ((&function.name, function.name_span), function.block.span);
            self.bind(name, ty, span.start, Value::Function(span));
        }
        for (function, outline) in group.iter().zip(&outlines) {
            let result = self.block_body(&function.block, &outline.params, ValueUse::Returned)?;
            let why = Why::Rule("a recursive call gives what the block gives");
            self.recovering(|this| {
                this.unify(outline.result, result, function.name_span, why)?;
                Ok(result)
            })?;
        }
        self.types.leave();
        for (function, outline) in group.iter().zip(&outlines) {
            let generalised = self.types.generalise(outline.whole, Generalise::All);
            self.bounded(generalised, function.name_span)?;
        }
        self.types.generalise_demands();
        Ok(())
    }

    fn outline(&mut self, block: &Block) -> Outline {
        let params: Vec<_> = block.params.iter().map(|_| self.types.fresh()).collect();
        let result = self.types.fresh();
        Outline {
            whole: self.block_type(&params, result),
            params,
            result,
        }
    }

    fn block_type(&mut self, params: &[Ty], result: Ty) -> Ty {
        if params.is_empty() {
            return self.types.add(Node::Block(result));
        }
        params.iter().rfold(result, |result, &param| {
            self.types.add(Node::Function(param, result))
        })
    }

    /// The type of a literal block. Its parameters start from what `expected` already says of them.
    pub(super) fn block(
        &mut self,
        block: &Block,
        mut expected: Option<Ty>,
        usage: ValueUse,
    ) -> Result<Ty> {
        let mut params = Vec::new();
        for _ in &block.params {
            let param;
            (param, expected) = match expected.map(|ty| self.types.node(ty)) {
                Some(&Node::Function(param, result)) => (param, Some(result)),
                _ => (self.types.fresh(), None),
            };
            params.push(param);
        }
        let result = self.block_body(block, &params, usage)?;
        if usage == ValueUse::Dropped {
            self.discard_block(block, Fate::Looped);
        }
        Ok(self.block_type(&params, result))
    }

    fn block_body(&mut self, block: &Block, params: &[Ty], usage: ValueUse) -> Result<Ty> {
        let mark = self.scope.mark();
        let outer = self.block.replace(block.span);
        self.bind_params(block, params)?;
        let mut result = Ty::UNIT;
        if let Some((last, others)) = block.statements.split_last() {
            for statement in others {
                self.followed_statement(statement)?;
            }
            result = self.statement(last, usage)?;
        }
        self.scope.leave(mark);
        self.block = outer;
        Ok(result)
    }

    fn bind_params(&mut self, block: &Block, params: &[Ty]) -> Result<()> {
        let mut bindings = Vec::new();
        for (pattern, &ty) in block.params.iter().zip(params) {
            self.pattern(pattern, ty, &mut bindings)?;
        }
        bindings
            .into_iter()
            .for_each(|(name, ty)| self.bind(name, ty, name.1.end, Value::Unknown));
        Ok(())
    }

    /// The value of running `body`: a block, or with `argument` a function.
    pub(super) fn run(&mut self, body: &Expr, argument: Option<Ty>, usage: ValueUse) -> Result<Ty> {
        if let ExprKind::Block(block) = &body.kind
            && block.params.len() == argument.as_slice().len()
        {
            return self.block_body(block, argument.as_slice(), usage);
        }
        let found = self.infer(body)?;
        let result = self.types.fresh();
        let expected = self.block_type(argument.as_slice(), result);
        self.unify(expected, found, body.span, Why::Access)?;
        Ok(result)
    }

    fn pattern<'p>(
        &mut self,
        pattern: &'p Pattern,
        ty: Ty,
        bindings: &mut Vec<((&'p Name, Span), Ty)>,
    ) -> Result<()> {
        self.begin_piece(pattern.span)?;
        match &pattern.kind {
            PatternKind::Ignore => {}
            PatternKind::Bind(name) => bindings.push(((name, pattern.span), ty)),
            PatternKind::List { items, rest } => {
                let element = self.types.fresh();
                let list = self.types.list(element);
                let why = Why::Rule("this pattern matches a list");
                self.recovering(|this| this.unify(list, ty, pattern.span, why).map(|()| list))?;
                for item in items {
                    self.pattern(item, element, bindings)?;
                }
                if let Some(rest) = rest {
                    self.pattern(rest, list, bindings)?;
                }
            }
            PatternKind::Record(fields) => {
                for (label, inner) in fields {
                    let field = self.recovering(|this| this.field(ty, label, pattern.span))?;
                    self.pattern(inner, field, bindings)?;
                }
            }
        }
        Ok(())
    }
}

/// A named block's type before its body has been seen.
struct Outline {
    whole: Ty,
    params: Vec<Ty>,
    result: Ty,
}
