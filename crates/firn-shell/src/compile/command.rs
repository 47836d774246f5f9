//! Commands. Each leaves one value on the stack, or in tail mode ends the frame.

use firn_lang::ast::{
    self, Call, Command, CommandKind, Expr, ExprKind, Field, Head, Item, RedirectKind, Within,
};
use firn_lang::{Arity, Builtin, Shape, Span};

use super::code::{Action, Mode, Op, Redirect};
use super::{Compiler, STEPS_PER_OP, comments};
use crate::value::{Function, Native, Value};

impl Compiler<'_> {
    pub(super) fn command(&mut self, command: &Command, mode: Mode) {
        if self.paid.is_err() {
            return;
        }
        let span = command.span;
        if !command.discards() {
            return self.bare_command(command, mode);
        }
        if matches!(command.kind, CommandKind::Truth(false)) {
            return self.act(Action::False, 0, mode, span);
        }
        if mode == Mode::Tail {
            self.emit(Op::Discard, span);
            return self.bare_command(command, mode);
        }
        self.bare_command(command, Mode::Stream);
        self.emit(Op::Pop, span);
        self.constant(Value::Unit, span);
    }

    fn bare_command(&mut self, command: &Command, mode: Mode) {
        let span = command.span;
        let (action, operands) = match &command.kind {
            CommandKind::Value(value) => {
                self.expression(value);
                return self.give(mode, span);
            }
            CommandKind::Truth(truth) => {
                self.constant(*truth, span);
                return self.give(mode, span);
            }
            CommandKind::Force(block) => return self.force(block, mode),
            CommandKind::Call(call) => return self.call(call, mode, span),
            CommandKind::If {
                arms,
                otherwise: None,
            } => return self.if_without_else(arms, mode, span),
            CommandKind::If { arms, otherwise } => {
                return self.branches(arms, otherwise.as_ref(), mode, span);
            }
            CommandKind::Case {
                subject,
                arms,
                otherwise,
            } => {
                return self.case(subject, arms, otherwise.as_ref(), mode);
            }
            CommandKind::Pipeline(stages) => (Action::Pipeline, self.delay_each(stages)),
            CommandKind::Fallback(tries) => (Action::Fallback, self.delay_each(tries)),
            CommandKind::Redirected(body, redirects) => {
                let plan = redirects
                    .iter()
                    .map(|redirect| self.redirect(redirect))
                    .collect();
                self.delay(body);
                (Action::Redirect(plan), redirects.len() + 1)
            }
            CommandKind::Try { body, handler } => (Action::Try, self.operands([body, handler])),
            CommandKind::Guard { body, cleanup } => (Action::Guard, self.operands([body, cleanup])),
            CommandKind::Grant { policy, body } => {
                let is_computed = !matches!(policy.kind, ExprKind::Record { base: None, .. });
                (Action::Grant { is_computed }, self.operands([policy, body]))
            }
            CommandKind::Within(within) => (Action::Within, self.within(within, span)),
            CommandKind::Detach {
                label,
                program,
                args,
            } => {
                self.word(label);
                self.word(program);
                self.words(args, span);
                (Action::Detach, 3)
            }
            CommandKind::Use { module, .. } => match module.get() {
                Some(script) => (Action::Use(script.clone()), 0),
                None => unreachable!("the checker resolves every `use`"),
            },
        };
        self.act(action, operands, mode, span);
    }

    /// Runs the block that an expression gives. A literal one needs no closure.
    pub(super) fn force(&mut self, block: &Expr, mode: Mode) {
        match &block.kind {
            ExprKind::Block(block) if block.params.is_empty() => {
                self.scoped(|this| this.statements(&block.statements, mode, block.span));
            }
            _ => {
                self.expression(block);
                self.act(Action::Call, 1, mode, block.span);
            }
        }
    }

    fn delay(&mut self, command: &Command) {
        self.thunk(command.span, |this| this.command(command, Mode::Tail));
    }

    fn delay_each(&mut self, commands: &[Command]) -> usize {
        commands.iter().for_each(|command| self.delay(command));
        commands.len()
    }

    fn thunk(&mut self, span: Span, body: impl FnOnce(&mut Self)) {
        self.closure(span, |this| this.code(0, body));
    }

    fn operands<const N: usize>(&mut self, operands: [&Expr; N]) -> usize {
        operands
            .into_iter()
            .for_each(|operand| self.expression(operand));
        N
    }

    fn call(&mut self, call: &Call, mode: Mode, span: Span) {
        self.pay(STEPS_PER_OP * call.shape.get().map_or(0, Shape::parts));
        let operands = call.args.len() + 1;
        let action = || {
            call.shape
                .get()
                .map_or(Action::Call, |shape| Action::CallFor(shape.clone().into()))
        };
        match &call.head {
            Head::Name(name, _) if self.is_bound(name) => {
                self.arguments(&call.args, Self::expression);
                self.load(name, call.head_span);
                self.act(action(), operands, mode, span);
            }
            Head::Value(function) => {
                self.arguments(&call.args, Self::expression);
                self.expression(function);
                self.act(action(), operands, mode, span);
            }
            Head::Name(_, Some(builtin)) => self.builtin(*builtin, call, mode, span),
            Head::Name(name, None) => {
                self.constant(Value::String(name.clone()), call.head_span);
                self.words(&call.args, span);
                self.act(Action::Program { handled: true }, 2, mode, span);
            }
            Head::Program(name) => {
                self.word(name);
                self.words(&call.args, span);
                self.act(Action::Program { handled: false }, 2, mode, span);
            }
        }
    }

    fn builtin(&mut self, builtin: Builtin, call: &Call, mode: Mode, span: Span) {
        let mut native = Native::new(builtin);
        native.shape = call.shape.get().cloned();
        let mut count = call.args.len();
        match builtin {
            _ if builtin.arity() == Arity::Variadic => {
                self.words(&call.args, span);
                (native.takes_list, count) = (true, 1);
            }
            _ if builtin.keeps_spelling() => self.arguments(&call.args, Self::word),
            Builtin::Options if let [Item::One(defaults)] = &call.args[..] => {
                self.expression(defaults);
                let opening = (self.opening_comment)
                    .get_or_insert_with(|| self.source.opening_comment().into());
                let help = comments::for_help(self.source, opening.clone(), defaults);
                self.constant(help, span);
                (native.parameters, count) = (2, 2);
            }
            _ => self.arguments(&call.args, Self::expression),
        }
        if builtin.arity() == Arity::Optional {
            native.parameters = count.min(1);
        }
        self.constant(Function::Native(native), call.head_span);
        self.act(Action::Call, count + 1, mode, span);
    }

    fn arguments(&mut self, args: &[Item], push: fn(&mut Self, &Expr)) {
        for Item::One(argument) | Item::Splice(argument) in args {
            push(self, argument);
        }
    }

    fn if_without_else(&mut self, arms: &[(Expr, Expr)], mode: Mode, span: Span) {
        match mode {
            Mode::Stream => {
                self.branches(arms, None, mode, span);
                self.emit(Op::Pop, span);
                self.constant("", span);
            }
            Mode::Tail => {
                self.emit(Op::Write, span);
                self.branches(arms, None, mode, span);
            }
            Mode::Capture => {
                self.thunk(span, |this| this.if_without_else(arms, Mode::Tail, span));
                self.act(Action::Call, 1, mode, span);
            }
        }
    }

    fn branches(
        &mut self,
        arms: &[(Expr, Expr)],
        otherwise: Option<&Expr>,
        mode: Mode,
        span: Span,
    ) {
        let mut exits = Vec::new();
        for (condition, body) in arms {
            self.expression(condition);
            let next = self.emit(Op::JumpUnless(0), condition.span);
            self.force(body, mode);
            exits.push(self.emit(Op::Jump(0), span));
            self.land([next]);
        }
        if let Some(body) = otherwise {
            self.force(body, mode);
        } else {
            self.constant(Value::Unit, span);
            self.give(mode, span);
        }
        self.land(exits);
    }

    fn case(&mut self, subject: &Expr, arms: &[Field], otherwise: Option<&Expr>, mode: Mode) {
        self.expression(subject);
        let mut exits = Vec::new();
        for arm in arms {
            let next = self.emit(Op::Match(arm.name.clone(), 0), subject.span);
            self.expression(&arm.value);
            self.act(Action::Call, 2, mode, arm.value.span);
            exits.push(self.emit(Op::Jump(0), subject.span));
            self.land([next]);
        }
        if let Some(arm) = otherwise {
            self.expression(arm);
            self.act(Action::Call, 2, mode, arm.span);
        } else {
            self.emit(Op::NoMatch, subject.span);
        }
        self.land(exits);
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Redirect {
        let (plan, operand) = match &redirect.kind {
            RedirectKind::Input(path) => (Redirect::Input, path),
            RedirectKind::Text(text) => (Redirect::Text, text),
            RedirectKind::Output(mode, path) => (Redirect::Output(*mode), path),
            RedirectKind::Error(mode, path) => (Redirect::Error(*mode), path),
            RedirectKind::ErrorToOutput => {
                self.constant("", redirect.span);
                return Redirect::ErrorToOutput;
            }
        };
        self.word(operand);
        plan
    }

    fn within(&mut self, within: &Within, span: Span) -> usize {
        let options = [&within.dir, &within.env, &within.handlers, &within.handler];
        for option in options {
            match option {
                Some(value) => self.table_of_words(value),
                None => self.constant(Value::Unit, span),
            }
        }
        match &within.jobs {
            Some(jobs) => self.expression(jobs),
            None => self.constant(Value::Unit, span),
        }
        self.expression(&within.body);
        options.len() + 2
    }
}
