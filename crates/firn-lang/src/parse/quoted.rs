//! Quoted strings.

use super::{Parser, advice, lexer::starts_name};
use crate::ast::{Expr, ExprKind};
use crate::diagnostic::Result;

impl Parser<'_> {
    /// `'text'`, between the hashes of `fence` if it has any.
    pub(super) fn raw(&mut self, fence: &str) -> Result<ExprKind> {
        let open = self.cursor.ahead(fence.len() + 1);
        self.cursor.take(fence.len() + 1);
        let closer = format!("'{fence}");
        let length = self
            .cursor
            .rest()
            .find(&closer)
            .ok_or_else(|| self.unclosed(open))?;
        let text = self.cursor.take(length);
        self.cursor.take(closer.len());
        Ok(ExprKind::String(text.into()))
    }

    /// `"text $x"`.
    pub(super) fn quoted(&mut self) -> Result<ExprKind> {
        let open = self.cursor.ahead(1);
        self.cursor.bump();
        let mut parts = Vec::new();
        loop {
            let start = self.cursor;
            let text = self.literal_text()?;
            let kind = ExprKind::String(text.as_str().into());
            let span = self.cursor.since(start);
            let ends = self.cursor.eat("\"");
            if ends && parts.is_empty() {
                return Ok(kind);
            }
            if !text.is_empty() {
                parts.push(Expr { kind, span });
            }
            if ends {
                return Ok(ExprKind::Interpolation(parts));
            }
            if self.cursor.at_end() {
                return Err(self.unclosed(open));
            }
            parts.push(self.splice()?);
        }
    }

    /// The text up to a splice or the closing quote.
    fn literal_text(&mut self) -> Result<String> {
        let mut text = String::new();
        loop {
            text += self
                .cursor
                .take_while(|c| !matches!(c, '"' | '\\' | '$' | '!'));
            let mut ahead = self.cursor;
            match (ahead.bump(), ahead.peek()) {
                (None | Some('"'), _) | (Some('!'), Some('{')) => return Ok(text),
                (Some('$'), Some(next)) if starts_splice(next) => return Ok(text),
                (Some('\\'), Some(_)) => text.push(self.escape()?),
                _ => text.extend(self.cursor.bump()),
            }
        }
    }

    fn splice(&mut self) -> Result<Expr> {
        self.count_part()?;
        let start = self.cursor;
        let kind = if self.cursor.sees("!") {
            self.force()
        } else {
            self.dollar()
        }?;
        let value = Expr {
            kind,
            span: self.cursor.since(start),
        };
        if start.sees("$(") || start.sees("$[") {
            Ok(value)
        } else {
            self.indexed(value)
        }
    }

    fn escape(&mut self) -> Result<char> {
        let start = self.cursor;
        self.cursor.bump();
        let escaped = match self.cursor.bump() {
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('r') => Some('\r'),
            Some('e') => Some('\x1b'),
            Some(c @ ('\\' | '"' | '$' | '!')) => Some(c),
            Some('u') if self.cursor.eat("{") => {
                let digits = self.cursor.take_while(|c| c.is_ascii_hexdigit());
                let closed = self.cursor.eat("}");
                u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|_| closed)
                    .and_then(char::from_u32)
            }
            _ => None,
        };
        escaped.ok_or_else(|| {
            let span = self.cursor.since(start);
            self.error(
                span,
                format!("`{}` is not an escape", self.source.slice(span).trim_end()),
            )
            .note(r#"the escapes are \n \t \r \e \\ \" \$ \! and \u{1F600}"#)
            .help("single quotes keep every backslash")
        })
    }
}

/// Other shells' `$1` and `${x}` count, so that they are refused and not taken for text.
fn starts_splice(next: char) -> bool {
    starts_name(next) || matches!(next, '(' | '[') || advice::for_dollar(next).is_some()
}
