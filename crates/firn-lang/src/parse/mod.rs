//! Text to syntax tree. What ends a word depends on where it stands, so the parser drives the
//! lexer's [`Cursor`] directly.

mod advice;
mod atom;
mod brackets;
mod command;
mod forms;
mod groups;
mod lexer;
mod operation;
mod quoted;
mod recovery;
mod redirect;
mod skim;
mod statement;

use std::sync::Arc;

use crate::ast::{Name, Note, Script};
use crate::budget::Budget;
use crate::diagnostic::Result;
use crate::readable::check_size;
use crate::scope::Scope;
use crate::{Diagnostic, MAX_NESTING, Source, Span};
pub(crate) use forms::WITHIN_OPTIONS;
use groups::Mention;
pub(crate) use lexer::{Cursor, WordContext, is_name};
pub(crate) use recovery::Damage;

/// The words that start a form of their own.
pub const KEYWORDS: &[&str] = &[
    "case", "detach", "else", "elsif", "grant", "guard", "if", "let", "return", "try", "use",
    "within",
];

pub(crate) struct Parsed {
    pub(crate) script: Script,
    pub(crate) imports: Vec<Import>,
    pub(crate) damage: Damage,
}

/// A `use` whose module is yet to be loaded.
pub(crate) struct Import {
    pub(crate) path: Name,
    pub(crate) span: Span,
    pub(crate) module: Arc<Note<Arc<Script>>>,
}

struct Parser<'a> {
    source: &'a Arc<Source>,
    cursor: Cursor<'a>,
    depth: usize,
    budget: &'a mut Budget,
    bound: Scope<()>,
    bound_outside: &'a dyn Fn(&str) -> bool,
    mentions: Vec<Mention>,
    imports: Vec<Import>,
    damage: Damage,
}

/// Fails only if the source is too large. `bound_outside` knows the names that earlier lines at the prompt have bound.
pub(crate) fn parse(
    source: &Arc<Source>,
    bound_outside: &dyn Fn(&str) -> bool,
    budget: &mut Budget,
) -> Result<Parsed> {
    check_size(source.name(), source.text().len())?;
    (budget.take_text(source.text())).map_err(|error| error.at(source, Span::default()))?;
    let mut parser = Parser {
        source,
        cursor: Cursor::new(source.text()),
        depth: 0,
        budget,
        bound: Scope::default(),
        bound_outside,
        mentions: Vec::new(),
        imports: Vec::new(),
        damage: Damage::default(),
    };
    let mut statements = parser.statements();
    while !parser.cursor.at_end() {
        parser.skip_stray_closer();
        statements.append(&mut parser.statements());
    }
    Ok(Parsed {
        script: Script::new(source, statements),
        imports: parser.imports,
        damage: parser.damage,
    })
}

/// Whether `text` stops in the middle of something, so that a prompt should ask for another line.
pub fn is_incomplete(text: &str) -> bool {
    parse(&Source::new("", text), &|_| true, &mut Budget::default())
        .is_ok_and(|parsed| (parsed.damage.errors.first()).is_some_and(Diagnostic::is_incomplete))
}

impl Parser<'_> {
    fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.source, span)
    }

    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let span = self.cursor.next_token();
        let found = match self.source.slice(span) {
            "" => "the end of the input".to_owned(),
            "\n" => "the end of the line".to_owned(),
            token => format!("`{token}`"),
        };
        let span = if self.cursor.at_end() {
            self.cursor.end_of_text()
        } else {
            span
        };
        self.error(span, format!("expected {wanted}, found {found}"))
            .maybe_help(advice::for_token(self.cursor.rest()))
            .incomplete(self.cursor.at_end())
    }

    fn unclosed(&self, open: Span) -> Diagnostic {
        let opener = self.source.slice(open);
        self.error(open, format!("this `{opener}` is never closed"))
            .incomplete(true)
    }

    fn close(&mut self, closer: &str, open: Span) -> Result<()> {
        if self.cursor.eat(closer) {
            Ok(())
        } else if self.cursor.at_end() {
            Err(self.unclosed(open))
        } else {
            Err(self.unexpected(&format!("`{closer}`")))
        }
    }

    /// Every cycle in the grammar passes through here, which is what bounds the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Whatever the tree can hold any number of passes through here, which is what bounds its size.
    fn count_part(&mut self) -> Result<()> {
        let taken = self.budget.take_parts(1);
        taken.map_err(|error| error.at(self.source, self.cursor.next_token()))
    }

    fn too_deep(&self) -> Diagnostic {
        let message = format!("nesting is deeper than the limit of {MAX_NESTING}");
        Diagnostic::fatal(message)
            .at(self.source, self.cursor.next_token())
            .help("name the inner parts with let")
    }

    fn is_bound(&self, name: &str) -> bool {
        self.bound.get(name).is_some() || (self.bound_outside)(name)
    }
}
