//! Words, variables, tags and forces.

use std::sync::Arc;

use super::lexer::{Cursor, WordContext, anchored, numeral};
use super::redirect::starts_redirect;
use super::{Parser, advice};
use crate::ast::{Expr, ExprKind, Item};
use crate::diagnostic::Result;
use crate::{Diagnostic, Span};

impl<'a> Parser<'a> {
    pub(super) fn at_atom(&self, setting: WordContext) -> bool {
        let mut cursor = self.cursor;
        match cursor.peek() {
            Some('{' | '[' | '$' | '"' | '\'' | '`') => true,
            Some('!') => !cursor.sees("!="),
            Some('(') => cursor.sees("()"),
            _ if setting == WordContext::Command
                && (starts_redirect(cursor) || cursor.eat_word("?")) =>
            {
                false
            }
            _ => !cursor.peek_word(setting).is_empty(),
        }
    }

    /// An atom, or `...` and an atom. Before a word, as in `./...`, the dots are text.
    pub(super) fn item(&mut self, setting: WordContext) -> Result<Item> {
        if ["...$", "...[", "...!"]
            .iter()
            .any(|splice| self.cursor.sees(splice))
        {
            self.cursor.eat("...");
            return self.atom(setting).map(Item::Splice);
        }
        self.atom(setting).map(Item::One)
    }

    /// An atom that touches no other.
    pub(super) fn atom(&mut self, setting: WordContext) -> Result<Expr> {
        let start = self.cursor;
        let atom = self.lone_atom(setting)?;
        self.refuse_touching(start, setting)?;
        Ok(atom)
    }

    pub(super) fn lone_atom(&mut self, setting: WordContext) -> Result<Expr> {
        self.count_part()?;
        let start = self.cursor;
        let kind = match self.cursor.peek() {
            Some('{') => self.block().map(|block| ExprKind::Block(Arc::new(block))),
            Some('[') => self.nested(Self::brackets),
            Some('$') => self.dollar(),
            Some('!') => self.force(),
            Some('"') => self.quoted(),
            Some('`') => self.tag(setting),
            _ => self.plain(setting),
        }?;
        let atom = Expr {
            kind,
            span: self.cursor.since(start),
        };
        if start.sees("$") || start.sees("!") {
            self.indexed(atom)
        } else {
            Ok(atom)
        }
    }

    fn plain(&mut self, setting: WordContext) -> Result<ExprKind> {
        if let Some(fence) = self.cursor.fence() {
            return self.raw(fence);
        }
        if self.cursor.eat("()") {
            return Ok(ExprKind::Unit);
        }
        Ok(match self.cursor.word(setting) {
            "" => return Err(self.unexpected("a value")),
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            word => match (anchored(word), numeral(word)) {
                (Some((anchor, rest)), _) => ExprKind::Anchored(anchor, rest.into()),
                (_, Some(number)) => ExprKind::Numeral(number, word.into()),
                _ => ExprKind::String(word.into()),
            },
        })
    }

    /// `$name`, `$(name)` or `$[…]`.
    pub(super) fn dollar(&mut self) -> Result<ExprKind> {
        if self.cursor.sees("$[") {
            return self.nested(Self::operation);
        }
        let start = self.cursor;
        self.cursor.bump();
        let enclosed = self.cursor.eat("(");
        let word = self.cursor.name();
        if word.is_empty() || (enclosed && !self.cursor.eat(")")) {
            return Err(self.bad_dollar(start));
        }
        let (name, builtin) = self.mention(word);
        Ok(ExprKind::Variable(name, builtin))
    }

    fn bad_dollar(&self, start: Cursor<'a>) -> Diagnostic {
        if start.sees("$((") {
            return self
                .error(start.ahead(3), "arithmetic is not written $((…))")
                .help("write $[$a + 1]");
        }
        if start.sees("$(") {
            return self
                .error(
                    start.ahead(2),
                    "$(…) holds a variable's name, not a command",
                )
                .help(advice::CAPTURE);
        }
        self.error(start.ahead(1), "`$` is not followed by a name")
            .maybe_help(self.cursor.peek().and_then(advice::for_dollar))
            .help("for a dollar sign, use single quotes, or \\$ in double quotes")
    }

    /// `!{…}` or `!$block`.
    pub(super) fn force(&mut self) -> Result<ExprKind> {
        let bang = self.cursor.ahead(1);
        self.cursor.bump();
        let start = self.cursor;
        let kind = match self.cursor.peek() {
            Some('{') => ExprKind::Block(Arc::new(self.block()?)),
            Some('$') => self.dollar()?,
            _ => return Err(self.bad_bang(bang)),
        };
        let block = Expr {
            kind,
            span: self.cursor.since(start),
        };
        let block = if start.sees("$") {
            self.indexed(block)?
        } else {
            block
        };
        Ok(ExprKind::Force(Box::new(block)))
    }

    fn bad_bang(&self, span: Span) -> Diagnostic {
        self.error(span, "`!` forces a block, as in !{cmd} or !$block")
            .help("put it in quotes if it is text; negate a Bool with $[not …]")
    }

    /// `target`, with the keys in the brackets that touch it.
    pub(super) fn indexed(&mut self, target: Expr) -> Result<Expr> {
        let mut keys = Vec::new();
        while self.cursor.sees("[") {
            let open = self.cursor.ahead(1);
            self.cursor.bump();
            self.cursor.skip_lines();
            keys.push(self.nested(|parser| parser.atom(WordContext::Brackets))?);
            self.cursor.skip_lines();
            self.close("]", open)?;
        }
        if keys.is_empty() {
            return Ok(target);
        }
        let span = target.span.to(self.cursor.ahead(0));
        Ok(Expr {
            kind: ExprKind::Index(Box::new(target), keys),
            span,
        })
    }

    fn tag(&mut self, setting: WordContext) -> Result<ExprKind> {
        let start = self.cursor;
        self.cursor.bump();
        let name = self.cursor.name();
        if name.is_empty() || (setting != WordContext::Operation && self.touches(setting)) {
            return Err(self.bad_tag(start));
        }
        let after = self.cursor;
        match setting {
            WordContext::Command => self.cursor.skip_spaces(),
            _ => self.cursor.skip_lines(),
        }
        let is_operator = setting == WordContext::Operation && self.at_operator();
        if is_operator || !self.at_atom(setting) || self.at_arms() {
            self.cursor = after;
            return Ok(ExprKind::Tag(name.into(), None));
        }
        let mut payload = self.nested(|parser| parser.lone_atom(setting))?;
        if let ExprKind::Anchored(..) = payload.kind {
            payload.kind = ExprKind::String(self.source.slice(payload.span).into());
        }
        Ok(ExprKind::Tag(name.into(), Some(Box::new(payload))))
    }

    /// The arms of a `case` are no atom, so they are never the payload of its subject.
    fn at_arms(&self) -> bool {
        let mut ahead = self.cursor;
        let opens = ahead.eat("[");
        ahead.skip_lines();
        opens && ahead.eat("`") && !ahead.name().is_empty() && ahead.sees(":")
    }

    fn bad_tag(&self, start: Cursor<'a>) -> Diagnostic {
        if self.cursor.sees("`") {
            return self.backquotes(start);
        }
        let span = start.ahead(0).to(self.cursor.next_token());
        self.error(span, "a tag is a backquote and a name")
            .help("leave a space before its payload, as in `cwd src")
    }

    fn backquotes(&self, start: Cursor<'a>) -> Diagnostic {
        let span = start.ahead(0).to(self.cursor.ahead(1));
        self.error(span, "a backquote starts a tag, and runs no command")
            .help(advice::CAPTURE)
    }

    fn touches(&self, setting: WordContext) -> bool {
        match self.cursor.peek() {
            Some('{' | '[' | '$' | '"' | '\'' | '`' | '!' | '^' | '(') => true,
            Some(':') if setting == WordContext::Brackets => false,
            _ => !self.cursor.peek_word(setting).is_empty(),
        }
    }

    /// Refuses whatever directly follows the atom that began at `start`.
    pub(super) fn refuse_touching(&self, start: Cursor<'a>, setting: WordContext) -> Result<()> {
        if !self.touches(setting) {
            return Ok(());
        }
        self.refuse_operator()?;
        if start.sees("`") && self.cursor.sees("`") {
            return Err(self.backquotes(start));
        }
        let end = end_of_run(self.cursor, setting);
        let run = self.source.slice(end.since(start));
        let advice = match run.chars().next() {
            Some('{' | '[' | '`') => {
                "leave a space between them, or put the text in quotes".to_owned()
            }
            _ if !run.contains(['$', '"', '\'']) && !run.contains("!{") => {
                format!("write '{run}', or leave a space between them")
            }
            _ => format!("join them in quotes: {}", advice::joined(run)),
        };
        Err(self
            .error(
                end.since(start),
                "two atoms touch here, and are not joined into one word",
            )
            .help(advice))
    }
}

/// Where another shell would take the word to end.
fn end_of_run(mut cursor: Cursor<'_>, setting: WordContext) -> Cursor<'_> {
    let (mut quote, mut depth) = (None, 0_usize);
    while let Some(c) = cursor.peek() {
        match (quote, c) {
            (_, '\n') => break,
            (Some(open), _) => quote = quote.filter(|_| open != c),
            (None, '\'' | '"') => quote = Some(c),
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            (None, ',') if setting == WordContext::Brackets => break,
            _ if c.is_whitespace() || matches!(c, ';' | '|' | ']' | '}') => break,
            _ => {}
        }
        cursor.bump();
    }
    cursor
}
