//! Calls, pipelines and fallbacks.

use std::sync::Arc;

use super::groups::Mention;
use super::lexer::{Cursor, WordContext, anchored, is_name, numeral};
use super::{Parser, advice};
use crate::ast::{Call, Command, CommandKind, Expr, ExprKind, Head, Item, Name, Note, Redirect};
use crate::diagnostic::Result;
use crate::{Builtin, Span};

impl Command {
    pub(super) fn new(kind: CommandKind, span: Span) -> Self {
        Self {
            kind,
            span,
            discards: Note::new(),
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn command(&mut self) -> Result<Command> {
        let mut alternatives = Vec::new();
        let mut stages = Vec::new();
        loop {
            stages.push(self.stage()?);
            if self.joiner(|cursor| cursor.eat("|"))? {
                continue;
            }
            alternatives.push(chain(std::mem::take(&mut stages), CommandKind::Pipeline));
            if !self.joiner(|cursor| cursor.eat_word("?"))? {
                return Ok(chain(alternatives, CommandKind::Fallback));
            }
        }
    }

    /// Takes a `|` or `?`, which may end a line or start the next.
    fn joiner(&mut self, eat: impl Fn(&mut Cursor<'a>) -> bool) -> Result<bool> {
        let mut ahead = self.cursor;
        ahead.skip_to_argument();
        ahead.skip_lines();
        if ahead.sees("||") {
            return Err(self
                .error(ahead.ahead(2), "`||` works only inside $[…]")
                .help(advice::OR));
        }
        if ahead.sees("|&") {
            return Err(self
                .error(ahead.ahead(2), "there is no `|&`")
                .help("write `2>&1 |`"));
        }
        let joined = eat(&mut ahead);
        if joined {
            ahead.skip_to_argument();
            ahead.skip_lines();
            self.cursor = ahead;
        }
        Ok(joined)
    }

    fn stage(&mut self) -> Result<Command> {
        self.count_part()?;
        let start = self.cursor;
        let mut redirects = Vec::new();
        self.redirects(&mut redirects)?;
        let kind = match self.form()? {
            Some(form) => form,
            None => self.simple(&mut redirects, false)?,
        };
        self.finish_stage(kind, start, redirects)
    }

    fn finish_stage(
        &mut self,
        kind: CommandKind,
        start: Cursor<'a>,
        mut redirects: Vec<Redirect>,
    ) -> Result<Command> {
        self.redirects(&mut redirects)?;
        let span = self.cursor.since(start);
        let mut command = Command::new(kind, span);
        if redirects.is_empty() {
            return Ok(command);
        }
        make_program(&mut command);
        Ok(Command::new(
            CommandKind::Redirected(Box::new(command), redirects),
            span,
        ))
    }

    /// A head and its arguments, or a lone atom. In a `condition`, a block ends the arguments.
    pub(super) fn simple(
        &mut self,
        redirects: &mut Vec<Redirect>,
        condition: bool,
    ) -> Result<CommandKind> {
        self.cursor.skip_spaces();
        let start = self.cursor;
        let head = self.head()?;
        let head_span = self.cursor.since(start);
        let mut args = Vec::new();
        if condition && self.needs_this_block(&head) {
            self.cursor.skip_spaces();
            args.push(Item::One(self.atom(WordContext::Command)?));
        }
        args.extend(self.arguments(redirects, condition)?);
        Ok(call_or_value(head, head_span, args))
    }

    /// Whether a block comes next that is a builtin's first argument, as in `if succeeds { … } { … }`.
    fn needs_this_block(&self, head: &Head) -> bool {
        let mut ahead = self.cursor;
        ahead.skip_spaces();
        let takes_block = |builtin: &Builtin| builtin.signature().starts_with(['(', '{']);
        ahead.sees("{")
            && matches!(head, Head::Name(name, Some(it)) if takes_block(it) && !self.is_bound(name))
    }

    fn head(&mut self) -> Result<Head> {
        if self.cursor.eat("^") {
            return Ok(Head::Program(self.atom(WordContext::Command)?));
        }
        if !self.at_atom(WordContext::Command) {
            return Err(self.unexpected("a command"));
        }
        if self.cursor.sees("...$") {
            return Err(self
                .error(self.cursor.ahead(3), "a command cannot start with a splice")
                .help("write `let [program, ...rest] = $list`, and then `^$program ...$rest`"));
        }
        let word = self.cursor.peek_word(WordContext::Command);
        let is_value = word.is_empty()
            || word.starts_with('#')
            || matches!(word, "true" | "false")
            || anchored(word).is_some();
        if is_value || numeral(word).is_some() {
            return Ok(Head::Value(self.atom(WordContext::Command)?));
        }
        self.named_head(word)
    }

    fn named_head(&mut self, word: &'a str) -> Result<Head> {
        self.count_part()?;
        self.refuse_operator()?;
        let start = self.cursor;
        self.cursor.take(word.len());
        self.refuse_habit(word, self.cursor.since(start))?;
        self.refuse_touching(start, WordContext::Command)?;
        let (name, builtin) = self.mention(word);
        Ok(Head::Name(name, builtin))
    }

    pub(super) fn mention(&mut self, word: &str) -> (Name, Option<Builtin>) {
        let (name, builtin) = (Name::from(word), Builtin::named(word));
        // A script that is older than a builtin may give that name to a block further down.
        let known = builtin.is_some_and(|it| !it.is_later()) || self.is_bound(word);
        self.mentions.push(Mention {
            name: name.clone(),
            known,
        });
        (name, builtin)
    }

    /// Refuses the command that starts with `head`, if it is written for another shell.
    fn refuse_habit(&self, head: &str, span: Span) -> Result<()> {
        let mut ahead = self.cursor;
        ahead.skip_spaces();
        let second = ahead.word(WordContext::Command);
        let defines =
            second.is_empty() && ahead.eat("()") && ahead.rest().trim_start().starts_with('{');
        ahead.skip_spaces();
        let refuse = |message: &str, advice: &str| Err(self.error(span, message).help(advice));
        if let Some(advice) = advice::for_assignment(head) {
            return refuse("there is no assignment with `=`", &advice);
        }
        if head == "for" && is_name(second) && ahead.eat_word("in") {
            return refuse("`for` takes a list and a function", advice::FOR);
        }
        if self.is_bound(head) {
            return Ok(());
        }
        if defines {
            return refuse("a function is a named block", advice::FUNCTION);
        }
        match advice::for_head(head) {
            Some(advice) => refuse(&format!("firn has no `{head}`"), advice),
            None => Ok(()),
        }
    }

    pub(super) fn refuse_operator(&self) -> Result<()> {
        let word = self.cursor.peek_word(WordContext::Command);
        let span = self.cursor.ahead(word.len());
        if let Some(advice) = advice::for_operator(word) {
            let message = if word == "&" {
                "there is no `&`"
            } else {
                "`&&` works only inside $[…]"
            };
            return Err(self.error(span, message).help(advice));
        }
        if self.cursor.continuation().is_some() {
            let error = self.error(span, "a backslash continues only a command's arguments");
            return Err(error.help("a line may break without one inside […], and before a block; write '\\' for a backslash"));
        }
        Ok(())
    }

    pub(super) fn arguments(
        &mut self,
        redirects: &mut Vec<Redirect>,
        condition: bool,
    ) -> Result<Vec<Item>> {
        let mut args = Vec::new();
        loop {
            self.redirects(redirects)?;
            let before = self.cursor;
            self.cursor.skip_to_argument();
            if !self.at_atom(WordContext::Command) || (condition && self.cursor.sees("{")) {
                self.cursor = before;
                return Ok(args);
            }
            self.refuse_operator()?;
            args.push(self.item(WordContext::Command)?);
        }
    }
}

fn call(head: Head, head_span: Span, args: Vec<Item>) -> CommandKind {
    CommandKind::Call(Call {
        head,
        head_span,
        args,
        shape: Arc::default(),
    })
}

fn call_or_value(head: Head, span: Span, args: Vec<Item>) -> CommandKind {
    let Head::Value(atom) = head else {
        return call(head, span, args);
    };
    match (atom.kind, args.is_empty()) {
        (ExprKind::Bool(truth), true) => CommandKind::Truth(truth),
        (ExprKind::Bool(truth), false) => call(truth_program(truth, span), span, args),
        (ExprKind::Force(block), true) => CommandKind::Force(*block),
        (ExprKind::Block(block), true) if block.params.is_empty() => CommandKind::Force(Expr {
            kind: ExprKind::Block(block),
            span,
        }),
        (ExprKind::Anchored(anchor, rest), _) if !rest.is_empty() => {
            let kind = ExprKind::Anchored(anchor, rest);
            call(Head::Program(Expr { kind, span }), span, args)
        }
        (kind, true) => CommandKind::Value(Expr { kind, span }),
        (kind @ (ExprKind::String(_) | ExprKind::Interpolation(_)), false) => {
            call(Head::Program(Expr { kind, span }), span, args)
        }
        (kind, false) => call(Head::Value(Expr { kind, span }), span, args),
    }
}

fn truth_program(truth: bool, span: Span) -> Head {
    Head::Program(Expr {
        kind: ExprKind::String(truth.to_string().into()),
        span,
    })
}

/// Where only a program makes sense, `true` and `false` are the programs.
fn make_program(command: &mut Command) {
    if let CommandKind::Truth(truth) = command.kind {
        command.kind = call(truth_program(truth, command.span), command.span, Vec::new());
    }
}

/// Joins one or more commands.
fn chain(mut commands: Vec<Command>, join: fn(Vec<Command>) -> CommandKind) -> Command {
    let last = commands.len() - 1;
    if last == 0 {
        return commands.remove(0);
    }
    commands[..last].iter_mut().for_each(make_program);
    let span = commands[0].span.to(commands[last].span);
    Command::new(join(commands), span)
}
