//! Statements, blocks and patterns.

use std::sync::Arc;

use foldhash::HashSet;

use super::groups::{Definition, group};
use super::lexer::{WordContext, is_name};
use super::{KEYWORDS, Parser, advice};
use crate::ast::{
    Block, Command, CommandKind, Expr, ExprKind, Function, Name, Pattern, PatternKind, Statement,
};
use crate::diagnostic::Result;
use crate::{MAX_NESTING, MAX_REPORTS, Span};

impl Parser<'_> {
    /// Statements up to a `}` or the end of the input.
    pub(super) fn statements(&mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        let mut definitions = Vec::new();
        while self.at_statement() {
            let start = self.cursor;
            let statement = match self.statement(&mut definitions) {
                Ok(statement) => statement,
                Err(error) => self.recover(start, error, &mut definitions),
            };
            if let Some(statement) = statement {
                self.flush(&mut definitions, &mut statements);
                statements.push(statement);
            }
        }
        self.flush(&mut definitions, &mut statements);
        statements
    }

    fn statement(&mut self, definitions: &mut Vec<Definition>) -> Result<Option<Statement>> {
        if self.cursor.eat_word("let") {
            return self.binding(definitions);
        }
        let command = self.command()?;
        self.end_statement()?;
        Ok(Some(Statement::Run(command)))
    }

    fn at_statement(&mut self) -> bool {
        self.cursor.skip_lines();
        while self.cursor.eat(";") {
            self.cursor.skip_lines();
        }
        !matches!(self.cursor.peek(), None | Some('}'))
    }

    fn end_statement(&mut self) -> Result<()> {
        self.cursor.skip_spaces();
        match self.cursor.peek() {
            None | Some('\n' | ';' | '}') => Ok(()),
            _ => {
                self.refuse_operator()?;
                Err(self.unexpected("the end of the statement"))
            }
        }
    }

    fn flush(&mut self, definitions: &mut Vec<Definition>, statements: &mut Vec<Statement>) {
        let Some(first) = definitions.first() else {
            return;
        };
        let mentions = definitions.iter().map(|it| it.mentions.len()).sum();
        if let Err(error) = self.budget.take_second_looks(mentions) {
            return self.report(error.at(self.source, first.function.name_span));
        }
        let ambiguous = group(std::mem::take(definitions), &self.mentions, statements);
        for span in ambiguous.into_iter().take(MAX_REPORTS + 1) {
            let name = self.source.slice(span);
            let message =
                format!("`{name}` is defined twice among blocks that call ahead to each other");
            self.report(
                self.error(span, message)
                    .help("give one of them another name"),
            );
        }
    }

    /// What follows `let`. A named block joins `definitions` instead of being returned.
    fn binding(&mut self, definitions: &mut Vec<Definition>) -> Result<Option<Statement>> {
        let pattern = self.bound_pattern()?;
        let first_mention = self.mentions.len();
        let is_block = self.cursor.sees("{");
        let command = self.command()?;
        let command = if is_block { unforced(command) } else { command };
        self.declare(std::slice::from_ref(&pattern))?;
        self.end_statement()?;
        match (&pattern.kind, &command.kind) {
            (
                PatternKind::Bind(name),
                CommandKind::Value(Expr {
                    kind: ExprKind::Block(block),
                    ..
                }),
            ) if is_block => {
                let function = self.function(name, pattern.span, block)?;
                definitions.push(Definition {
                    function,
                    mentions: first_mention..self.mentions.len(),
                });
                Ok(None)
            }
            _ => Ok(Some(Statement::Let(pattern, command))),
        }
    }

    fn function(&self, name: &Name, name_span: Span, block: &Arc<Block>) -> Result<Function> {
        if KEYWORDS.contains(&&**name) {
            let message =
                format!("`{name}` is a keyword, so a block of that name could not be called");
            return Err(self.error(name_span, message).help("choose another name"));
        }
        Ok(Function {
            name: name.clone(),
            name_span,
            block: Arc::clone(block),
        })
    }

    /// The pattern of a `let`, and its `=`.
    fn bound_pattern(&mut self) -> Result<Pattern> {
        self.cursor.skip_spaces();
        if let Some(advice) = advice::for_assignment(self.cursor.peek_word(WordContext::Command)) {
            return Err(self
                .error(self.cursor.next_token(), "`=` needs a space on each side")
                .help(advice));
        }
        let pattern = self.pattern(WordContext::Command)?;
        self.cursor.skip_spaces();
        if !self.cursor.eat_word("=") {
            return Err(self
                .unexpected("`=`")
                .incomplete(false)
                .help("write let name = COMMAND"));
        }
        self.cursor.skip_lines();
        Ok(pattern)
    }

    pub(super) fn block(&mut self) -> Result<Block> {
        self.nested(|parser| {
            let start = parser.cursor;
            let scope = parser.bound.mark();
            parser.cursor.bump();
            let params = parser.params()?;
            let mut statements = parser.statements();
            parser.close_block(start, &mut statements);
            statements.shrink_to_fit();
            parser.bound.leave(scope);
            let (source, span) = (Arc::clone(parser.source), parser.cursor.since(start));
            Ok(Block {
                params,
                statements,
                source,
                span,
            })
        })
    }

    fn params(&mut self) -> Result<Vec<Pattern>> {
        let mut params = Vec::new();
        self.cursor.skip_lines();
        if !self.cursor.eat("|") {
            return Ok(params);
        }
        loop {
            self.cursor.skip_lines();
            if self.cursor.eat("|") {
                self.declare(&params)?;
                return Ok(params);
            }
            if params.len() == MAX_NESTING {
                let message = format!("a function takes at most {MAX_NESTING} parameters");
                return Err(self
                    .error(self.cursor.next_token(), message)
                    .help("pass a list or a record"));
            }
            params.push(self.pattern(WordContext::Command)?);
        }
    }

    fn pattern(&mut self, setting: WordContext) -> Result<Pattern> {
        self.count_part()?;
        let start = self.cursor;
        let kind = if self.cursor.sees("[") {
            self.nested(Self::bracket_pattern)?
        } else {
            match self.cursor.word(setting) {
                "" => {
                    let advice = self
                        .cursor
                        .sees("$")
                        .then_some("a name is bound without its `$`");
                    return Err(self.unexpected("a name or a pattern").maybe_help(advice));
                }
                "_" => PatternKind::Ignore,
                word if is_name(word) && !matches!(word, "true" | "false") => {
                    PatternKind::Bind(word.into())
                }
                word => {
                    let advice = match word.contains(',') {
                        true => "parameters are separated by spaces: { |a b| … }",
                        false => {
                            "a name starts with a letter or `_`, and goes on with letters, digits, `_` and `-`"
                        }
                    };
                    return Err(self
                        .error(
                            self.cursor.since(start),
                            format!("`{word}` cannot be a name"),
                        )
                        .help(advice));
                }
            }
        };
        Ok(Pattern {
            kind,
            span: self.cursor.since(start),
        })
    }

    fn bracket_pattern(&mut self) -> Result<PatternKind> {
        let (mut items, mut rest, mut fields) = (Vec::new(), None, Vec::new());
        let mut keys = HashSet::default();
        self.separated(|parser| {
            let start = parser.cursor;
            if rest.is_some() {
                return Err(parser.error(start.next_token(), "nothing may follow `...rest` in a pattern"));
            }
            if let Some((key, key_span)) = parser.label() {
                parser.refuse_repeat(&mut keys, &key, key_span)?;
                fields.push((key, parser.pattern(WordContext::Brackets)?));
            } else if parser.cursor.eat("...") {
                rest = Some(Box::new(parser.pattern(WordContext::Brackets)?));
            } else {
                items.push(parser.pattern(WordContext::Brackets)?);
            }
            if !fields.is_empty() && (rest.is_some() || !items.is_empty()) {
                let error = parser.error(start.next_token(), "this pattern mixes fields with list elements");
                return Err(error.help("write [a, ...rest] for a list, or [key: a] for a record, which may have more fields"));
            }
            Ok(())
        })?;
        Ok(if fields.is_empty() {
            PatternKind::List { items, rest }
        } else {
            PatternKind::Record(fields)
        })
    }

    /// Brings the names that `patterns` bind into scope.
    fn declare(&mut self, patterns: &[Pattern]) -> Result<()> {
        let mut names = HashSet::default();
        let mut pending: Vec<_> = patterns.iter().rev().collect();
        while let Some(pattern) = pending.pop() {
            match &pattern.kind {
                PatternKind::Ignore => {}
                PatternKind::Bind(name) if names.insert(name) => self.bound.bind(name, ()),
                PatternKind::Bind(name) => {
                    let error = self.error(pattern.span, format!("`{name}` is bound twice here"));
                    return Err(error.help("write `_` for a value that you do not need"));
                }
                PatternKind::List { items, rest } => {
                    pending.extend(items.iter().chain(rest.as_deref()).rev())
                }
                PatternKind::Record(fields) => {
                    pending.extend(fields.iter().rev().map(|(_, inner)| inner))
                }
            }
        }
        Ok(())
    }
}

/// A lone block runs, except as the whole right side of `let`.
fn unforced(mut command: Command) -> Command {
    command.kind = match command.kind {
        CommandKind::Force(block) => CommandKind::Value(block),
        other => other,
    };
    command
}
