//! Going on after a syntax error, at the next statement.

use std::sync::Arc;

use super::groups::Definition;
use super::lexer::{Cursor, WordContext, is_name};
use super::skim::{Extent, extent};
use super::{Parser, advice};
use crate::ast::{Block, Command, CommandKind, Expr, ExprKind, Function, Name, Statement};
use crate::{Diagnostic, MAX_REPORTS, Span};

/// The words that carry on a construct, here or in another shell. After an error they are its remains.
const SEQUELS: [&str; 8] = ["then", "do", "done", "fi", "elif", "esac", "else", "elsif"];

/// An error that is not reported, such as a stray `fi`, still costs about this much.
const PARTS_PER_ERROR: usize = 10;

/// How many names a broken statement is taken to bind.
const MOST_NAMES_MEANT: usize = 256;

/// What could not be parsed.
#[derive(Default)]
pub(crate) struct Damage {
    /// In the order in which they were met.
    pub(crate) errors: Vec<Diagnostic>,
    /// The stand-ins for skipped text, and the blocks that are never closed. Their types are unknown.
    pub(crate) spans: Vec<Span>,
    /// Some bracket or quote has no partner, so that the others may be paired wrongly.
    is_unbalanced: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn report(&mut self, error: Diagnostic) {
        if self.has_given_up() {
            return self.skip_the_rest();
        }
        if !(error.is_incomplete() && self.damage.is_unbalanced) {
            self.damage.is_unbalanced |= error.is_incomplete();
            self.damage.errors.push(error);
        }
        if self.has_given_up() {
            self.skip_the_rest();
        }
    }

    fn has_given_up(&self) -> bool {
        let errors = &self.damage.errors;
        errors.len() > MAX_REPORTS || errors.last().is_some_and(Diagnostic::is_fatal)
    }

    fn skip_the_rest(&mut self) {
        self.damage.is_unbalanced = true;
        self.cursor.take(self.cursor.rest().len());
    }

    /// Skips the statement at `start`, which `error` stopped. The names that it was meant to bind
    /// join `definitions`. Unless it is a `let`, it leaves a stand-in.
    pub(super) fn recover(
        &mut self,
        start: Cursor<'a>,
        error: Diagnostic,
        definitions: &mut Vec<Definition>,
    ) -> Option<Statement> {
        if error.is_fatal() {
            self.report(error);
            return None;
        }
        let from = start.ahead(0).start as usize;
        let stopped = error.location().map_or(from, |(_, at)| at.start as usize);
        // Only what is reported counts towards the limit, so nothing else may be read twice.
        let Extent {
            end,
            is_balanced,
            stray_quote,
        } = match error.is_incomplete() && self.damage.is_unbalanced {
            true => Extent {
                end: self.source.text().len(),
                is_balanced: false,
                stray_quote: None,
            },
            false => extent(self.source.text(), from, stopped),
        };
        let error = match stray_quote {
            Some(quote) => self.stray_quote(quote).incomplete(error.is_incomplete()),
            None => error,
        };
        self.cursor = start;
        let skipped = self.cursor.take(end - from);
        let span = self.cursor.since(start);
        let first_word = start.peek_word(WordContext::Command);
        if self.damage.errors.is_empty() || !is_balanced || !SEQUELS.contains(&first_word) {
            self.report(error);
        }
        self.damage.is_unbalanced |= !is_balanced;
        let earlier = definitions.len();
        for name in names_meant(skipped, first_word).take(MOST_NAMES_MEANT) {
            let offset = from + (name.as_ptr() as usize - skipped.as_ptr() as usize);
            let name_span = Span::new(offset, offset + name.len());
            definitions.push(self.unknown_definition(name.into(), name_span, span));
        }
        let taken = (self.budget).take_parts(PARTS_PER_ERROR + definitions.len() - earlier);
        if let Err(error) = taken.and_then(|()| self.budget.take_second_looks(skipped.len())) {
            self.report(error.at(self.source, span));
        }
        let stand_in = self.stand_in(span);
        (first_word != "let").then_some(stand_in)
    }

    fn stray_quote(&self, at: usize) -> Diagnostic {
        self.error(Span::new(at, at + 1), "this quote is not closed")
            .note("the next one is on a later line, and seems to open another string")
    }

    /// A definition, so that the named blocks around it can still call each other.
    fn unknown_definition(&mut self, name: Name, name_span: Span, span: Span) -> Definition {
        self.bound.bind(&name, ());
        let block = Arc::new(Block {
            params: Vec::new(),
            statements: Vec::new(),
            source: Arc::clone(self.source),
            span,
        });
        Definition {
            function: Function {
                name,
                name_span,
                block,
            },
            mentions: 0..0,
        }
    }

    fn stand_in(&mut self, span: Span) -> Statement {
        self.damage.spans.push(span);
        let kind = ExprKind::Unit;
        Statement::Run(Command::new(CommandKind::Value(Expr { kind, span }), span))
    }

    /// Takes the `}` of the block at `start`. Without one, the block runs to the end of the input.
    pub(super) fn close_block(&mut self, start: Cursor<'a>, statements: &mut Vec<Statement>) {
        if !self.cursor.eat("}") {
            self.report(self.unclosed(start.ahead(1)));
            self.damage.spans.push(self.cursor.since(start));
            statements.push(self.stand_in(self.cursor.ahead(0)));
        }
    }

    /// Skips a `}` that closes nothing.
    pub(super) fn skip_stray_closer(&mut self) {
        let is_news = !std::mem::replace(&mut self.damage.is_unbalanced, true);
        let error = is_news.then(|| self.unexpected("a statement"));
        self.cursor.bump();
        if let Some(error) = error {
            self.report(error);
        }
    }
}

/// The names that a broken `let`, or another shell's assignment or loop, would have bound.
fn names_meant<'t>(statement: &'t str, first_word: &str) -> impl Iterator<Item = &'t str> {
    let rest = &statement[first_word.len().min(statement.len())..];
    let before = |text: &'t str, stop| text.split_once(stop).map(|(names, _)| names);
    let names = match first_word {
        "for" => before(rest, " in "),
        "let" => before(rest, "=").or(rest.lines().next()),
        _ if advice::for_assignment(first_word).is_some() => before(statement, "="),
        _ if advice::for_head(first_word).is_some() => before(rest, "="),
        _ => None,
    };
    let names = names.and_then(|names| names.split('{').next());
    let words = (names.into_iter())
        .flat_map(|names| names.split(|c: char| c.is_whitespace() || "[],.$".contains(c)));
    words.filter(|word| is_name(word))
}
