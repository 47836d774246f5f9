//! Redirects.

use super::Parser;
use super::lexer::{Cursor, WordContext};
use crate::ast::{Expr, ExprKind, Redirect, RedirectKind, WriteMode};
use crate::diagnostic::Result;

impl Parser<'_> {
    pub(super) fn redirects(&mut self, redirects: &mut Vec<Redirect>) -> Result<()> {
        loop {
            let mut start = self.cursor;
            start.skip_to_argument();
            if !starts_redirect(start) {
                return Ok(());
            }
            self.cursor = start;
            let kind = self.redirect()?;
            redirects.push(Redirect {
                kind,
                span: self.cursor.since(start),
            });
        }
    }

    fn redirect(&mut self) -> Result<RedirectKind> {
        self.count_part()?;
        let start = self.cursor;
        if self.cursor.eat_word("2>&1") {
            return Ok(RedirectKind::ErrorToOutput);
        }
        if self.cursor.eat_word(">&2") || self.cursor.eat_word("1>&2") {
            let errors = Expr {
                kind: ExprKind::String("/dev/stderr".into()),
                span: self.cursor.since(start),
            };
            return Ok(RedirectKind::Output(WriteMode::Stream, errors));
        }
        self.cursor.take_while(|c| c.is_ascii_digit());
        self.cursor.take_while(|c| matches!(c, '<' | '>' | '&'));
        if !self.cursor.sees("~/") {
            self.cursor.eat("~");
        }
        let span = self.cursor.since(start);
        let kind: fn(Expr) -> RedirectKind = match self.source.slice(span) {
            "<" => RedirectKind::Input,
            "<<" => RedirectKind::Text,
            ">" => |file| RedirectKind::Output(WriteMode::Replace, file),
            ">>" => |file| RedirectKind::Output(WriteMode::Append, file),
            ">~" => |file| RedirectKind::Output(WriteMode::Stream, file),
            "2>" => |file| RedirectKind::Error(WriteMode::Stream, file),
            "2>>" => |file| RedirectKind::Error(WriteMode::Append, file),
            other => {
                let advice = match other {
                    ">&" | "1>&" => "write >&2, with no space, to send output where errors go",
                    "<<<" => "write << 'text'",
                    _ => "the redirects are <, <<, >, >>, >~, 2>, 2>>, 2>&1 and >&2",
                };
                return Err(self
                    .error(span, format!("there is no redirect `{other}`"))
                    .help(advice));
            }
        };
        self.cursor.skip_spaces();
        let is_text = self.source.slice(span) == "<<";
        if is_text
            && self.cursor.fence().is_none()
            && !self.cursor.peek_word(WordContext::Command).is_empty()
        {
            return Err(self
                .error(span, "there are no here-documents")
                .help("write << 'text'; a quoted string may span lines"));
        }
        if !self.at_atom(WordContext::Command) {
            return Err(self
                .unexpected(if is_text { "text" } else { "a file" })
                .incomplete(false));
        }
        Ok(kind(self.atom(WordContext::Command)?))
    }
}

pub(super) fn starts_redirect(mut cursor: Cursor<'_>) -> bool {
    let digits = cursor.take_while(|c| c.is_ascii_digit());
    cursor.sees(">") || (cursor.sees("<") && digits.is_empty())
}
