//! Commands, and the joining of their arms.

use std::sync::Arc;

use super::{Checker, ValueUse, Why};
use crate::Span;
use crate::ast::{
    Command, CommandKind, Expr, ExprKind, Field, Head, Item, Note, Redirect, RedirectKind, Script,
    Statement,
};
use crate::diagnostic::Result;
use crate::types::{Node, RowKind, Ty};

const FAILURE: &str = "[status: Int, message: String, cmd: String]";
const PIPE: &str = "`|` carries bytes, not values";

/// The type of one arm, and where its value comes from.
type Arm = (Ty, Span);

impl Checker<'_> {
    pub(super) fn command(&mut self, command: &Command, usage: ValueUse) -> Result<Ty> {
        self.begin_piece(command.span)?;
        match &command.kind {
            CommandKind::Value(value) => self.value(value, command.span, usage),
            CommandKind::Truth(_) => Ok(truth(command, usage)),
            CommandKind::Force(block) => self.run(block, None, usage),
            CommandKind::Call(call) => self.call(call, usage),
            CommandKind::Pipeline(stages) => self.pipeline(stages, usage),
            CommandKind::Fallback(alternatives) => self.fallback(command, alternatives, usage),
            CommandKind::Redirected(inner, redirects) => self.redirected(inner, redirects, usage),
            CommandKind::If { arms, otherwise } => {
                self.conditional(command, arms, otherwise.as_ref(), usage)
            }
            CommandKind::Case {
                subject,
                arms,
                otherwise,
            } => self.case(command, subject, arms, otherwise.as_ref(), usage),
            CommandKind::Try { body, handler } => self.attempt(command, body, handler, usage),
            CommandKind::Guard { body, cleanup } => self.guard(body, cleanup, usage),
            CommandKind::Grant { policy, body } => self.grant(policy, body, usage),
            CommandKind::Within(within) => self.within(within, usage),
            CommandKind::Detach {
                label,
                program,
                args,
            } => self.detach(label, program, args),
            CommandKind::Use { module, .. } => self.module(module, command.span),
        }
    }

    fn value(&mut self, value: &Expr, span: Span, usage: ValueUse) -> Result<Ty> {
        let ty = self.infer(value)?;
        let is_lone = span == value.span;
        if usage == ValueUse::Dropped
            && is_lone
            && matches!(self.types.node(ty), Node::Block(_) | Node::Function(..))
        {
            let error = self.error(span, "this block is never run");
            return Err(error
                .help("force a block with `!`, as in !$block, and give a function its arguments"));
        }
        Ok(ty)
    }

    fn pipeline(&mut self, stages: &[Command], usage: ValueUse) -> Result<Ty> {
        let mut ty = Ty::UNIT;
        for (index, stage) in stages.iter().enumerate() {
            let is_last = index + 1 == stages.len();
            if !is_last && self.writes_nothing(stage) {
                let error = self.error(stage.span, "this stage gives a value, and writes nothing");
                return Err(error.note(PIPE).help(
                    "write the value with echo, to-lines or to-json, as in to-lines $list | sort",
                ));
            }
            // As shown, a missing argument is left for the better message below.
            let usage = if is_last && usage != ValueUse::Dropped {
                usage
            } else {
                ValueUse::Shown
            };
            ty = self.command(stage, usage)?;
            if matches!(self.types.node(ty), Node::Function(..)) {
                let error = self.error(
                    stage.span,
                    "this stage is a function that still needs an argument",
                );
                return Err(error
                    .note(PIPE)
                    .help("read the pipe with a codec, as in let names = ls | from-lines"));
            }
        }
        Ok(ty)
    }

    fn writes_nothing(&self, stage: &Command) -> bool {
        match &stage.kind {
            CommandKind::Value(_) => true,
            CommandKind::Call(call) => match call.head {
                Head::Name(ref name, Some(builtin)) if self.scope.get(name).is_none() => {
                    builtin.only_computes()
                }
                _ => false,
            },
            _ => false,
        }
    }

    fn redirected(
        &mut self,
        inner: &Command,
        redirects: &[Redirect],
        usage: ValueUse,
    ) -> Result<Ty> {
        for redirect in redirects {
            if self.source.slice(redirect.span).ends_with(">&2") {
                self.note_later(">&2");
            }
            match &redirect.kind {
                RedirectKind::Input(operand)
                | RedirectKind::Text(operand)
                | RedirectKind::Output(_, operand)
                | RedirectKind::Error(_, operand) => {
                    self.text(operand, Why::Rule("a redirect takes a scalar"))?;
                }
                RedirectKind::ErrorToOutput => {}
            }
        }
        let to_file = redirects
            .iter()
            .any(|redirect| matches!(redirect.kind, RedirectKind::Output(..)));
        if to_file && self.writes_nothing(inner) {
            let error = self.error(
                inner.span,
                "this gives a value, and writes nothing to the file",
            );
            return Err(error.help(
                "write the value with echo, to-string, to-lines or to-json; compare inside $[…]",
            ));
        }
        self.command(inner, usage)
    }

    fn fallback(
        &mut self,
        command: &Command,
        alternatives: &[Command],
        usage: ValueUse,
    ) -> Result<Ty> {
        let mut arms = Vec::new();
        for alternative in alternatives {
            arms.push((self.command(alternative, usage)?, alternative.span));
        }
        self.join(command, &arms, usage, "both sides of `?` give one type")
    }

    fn arm(&mut self, body: &Expr, argument: Option<Ty>, usage: ValueUse) -> Result<Arm> {
        let last = match &body.kind {
            ExprKind::Block(block) => block.statements.last(),
            _ => None,
        };
        let span = match last {
            Some(Statement::Run(command)) => command.span,
            _ => body.span,
        };
        Ok((self.run(body, argument, usage)?, span))
    }

    fn conditional(
        &mut self,
        command: &Command,
        branches: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
        usage: ValueUse,
    ) -> Result<Ty> {
        let arm_fate = if otherwise.is_some() {
            usage
        } else {
            ValueUse::Dropped
        };
        let mut arms = Vec::new();
        for (condition, body) in branches {
            self.check(condition, Ty::BOOL, Why::Condition)?;
            arms.push(self.arm(body, None, arm_fate)?);
        }
        let Some(otherwise) = otherwise else {
            return self.without_else(&arms, usage);
        };
        arms.push(self.arm(otherwise, None, usage)?);
        self.join(command, &arms, usage, "every arm of `if` gives one type")
    }

    fn without_else(&self, arms: &[Arm], usage: ValueUse) -> Result<Ty> {
        let has_value =
            |ty| !self.is_quiet(ty) && !matches!(self.types.node(ty), Node::Variable(_));
        match arms
            .iter()
            .find(|(ty, _)| usage == ValueUse::Needed && has_value(*ty))
        {
            Some(&(_, span)) => Err(self
                .error(span, "this value is lost, because its `if` has no `else`")
                .help("add else { … } with the other value")),
            None => Ok(Ty::OUTPUT),
        }
    }

    fn case(
        &mut self,
        command: &Command,
        subject: &Expr,
        branches: &[Field],
        otherwise: Option<&Expr>,
        usage: ValueUse,
    ) -> Result<Ty> {
        let (variant, payloads) = self.subject(subject, branches, otherwise.is_some())?;
        let mut arms = Vec::new();
        for (branch, payload) in branches.iter().zip(payloads) {
            arms.push(self.arm(&branch.value, Some(payload), usage)?);
        }
        if let Some(otherwise) = otherwise {
            arms.push(self.arm(otherwise, Some(variant), usage)?);
        }
        self.join(command, &arms, usage, "every arm of `case` gives one type")
    }

    /// The variant that a `case` takes, and each arm's payload.
    fn subject(
        &mut self,
        subject: &Expr,
        branches: &[Field],
        is_open: bool,
    ) -> Result<(Ty, Vec<Ty>)> {
        let found = self.infer(subject)?;
        let payloads: Vec<_> = branches.iter().map(|_| self.types.fresh()).collect();
        let tags = branches
            .iter()
            .map(|branch| branch.name.clone())
            .zip(payloads.iter().copied());
        let rest = is_open.then(|| self.types.fresh());
        let variant = self.types.row(RowKind::Variant, tags.collect(), rest);
        self.unify(variant, found, subject.span, Why::Case)?;
        Ok((variant, payloads))
    }

    fn attempt(
        &mut self,
        command: &Command,
        body: &Expr,
        handler: &Expr,
        usage: ValueUse,
    ) -> Result<Ty> {
        let failure = self.types.read(FAILURE);
        let arms = [
            self.arm(body, None, usage)?,
            self.arm(handler, Some(failure), usage)?,
        ];
        self.join(
            command,
            &arms,
            usage,
            "the body of `try` and its handler give one type",
        )
    }

    fn guard(&mut self, body: &Expr, cleanup: &Expr, usage: ValueUse) -> Result<Ty> {
        let ty = self.run(body, None, usage)?;
        self.run(cleanup, None, ValueUse::Dropped)?;
        Ok(ty)
    }

    fn detach(&mut self, label: &Expr, program: &Expr, args: &[Item]) -> Result<Ty> {
        self.text(label, Why::Rule("a label is text"))?;
        self.text(program, Why::Rule("detach starts a program, not a block"))?;
        self.program_arguments(args)?;
        Ok(self.types.read("[pid: Int, desc: String]"))
    }

    fn module(&mut self, module: &Note<Arc<Script>>, span: Span) -> Result<Ty> {
        let record = module
            .get()
            .and_then(|module| self.pending.modules.get(module.source.name()));
        let record = *record.ok_or_else(|| self.error(span, "this module was not loaded"))?;
        if self.types.row_kind(record).is_some() {
            self.types.mark_module(record);
        }
        self.instantiate(record, span)
    }

    /// Whether a command of this type is run for its effect, and has no value to speak of.
    fn is_quiet(&self, ty: Ty) -> bool {
        matches!(self.types.resolve(ty), Ty::OUTPUT | Ty::UNIT)
    }

    /// The type of a command that gives the value of one of its `arms`.
    fn join(
        &mut self,
        command: &Command,
        arms: &[Arm],
        usage: ValueUse,
        rule: &'static str,
    ) -> Result<Ty> {
        let types: Vec<_> = arms.iter().map(|(ty, _)| *ty).collect();
        match (types.iter().find(|ty| self.is_quiet(**ty)), usage) {
            (Some(&quiet), ValueUse::Dropped | ValueUse::Shown) => return Ok(quiet),
            (Some(&quiet), ValueUse::Returned) if self.types.try_unify_all(&types) => {
                return Ok(quiet);
            }
            (Some(_), ValueUse::Returned) => {
                command.discards.get_or_init(|| ());
                return Ok(Ty::UNIT);
            }
            _ => {}
        }
        let joined = self.types.fresh();
        for &(ty, span) in arms {
            self.unify(joined, ty, span, Why::Rule(rule))?;
        }
        Ok(joined)
    }
}

fn truth(command: &Command, usage: ValueUse) -> Ty {
    if matches!(usage, ValueUse::Needed | ValueUse::Returned) {
        return Ty::BOOL;
    }
    command.discards.get_or_init(|| ());
    Ty::UNIT
}
