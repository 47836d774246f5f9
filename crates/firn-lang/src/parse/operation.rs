//! The operators of `$[…]`.

use super::Parser;
use super::lexer::{WordContext, numeral};
use crate::Diagnostic;
use crate::ast::{Expr, ExprKind, Number, Operator};
use crate::diagnostic::Result;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
}

const OPERATORS: [(&str, Operator, Precedence); 13] = [
    ("||", Operator::Or, Precedence::Or),
    ("&&", Operator::And, Precedence::And),
    ("==", Operator::Equal, Precedence::Comparison),
    ("!=", Operator::NotEqual, Precedence::Comparison),
    ("<=", Operator::LessOrEqual, Precedence::Comparison),
    (">=", Operator::GreaterOrEqual, Precedence::Comparison),
    ("<", Operator::Less, Precedence::Comparison),
    (">", Operator::Greater, Precedence::Comparison),
    ("+", Operator::Add, Precedence::Sum),
    ("-", Operator::Subtract, Precedence::Sum),
    ("*", Operator::Multiply, Precedence::Product),
    ("/", Operator::Divide, Precedence::Product),
    ("%", Operator::Remainder, Precedence::Product),
];

impl Parser<'_> {
    pub(super) fn operation(&mut self) -> Result<ExprKind> {
        let kind = self.enclosed("$[", "]")?;
        // `$[007]` is the number, and has no spelling of its own to keep.
        let ExprKind::Numeral(number, _) = kind else {
            return Ok(kind);
        };
        Ok(match number {
            Number::Int(value) => ExprKind::Numeral(number, value.to_string().into()),
            Number::Float(value) => ExprKind::Numeral(number, format!("{value:?}").into()),
            Number::Oversized => kind,
        })
    }

    fn enclosed(&mut self, opener: &str, closer: &str) -> Result<ExprKind> {
        let open = self.cursor.ahead(opener.len());
        self.cursor.take(opener.len());
        let inner = self.operand_chain(None)?;
        self.cursor.skip_lines();
        if self.cursor.sees("=") {
            return Err(self.unexpected("an operator").help("equality is `==`"));
        }
        self.close(closer, open)?;
        Ok(inner.kind)
    }

    pub(super) fn at_operator(&self) -> bool {
        self.next_operator().is_some()
    }

    fn next_operator(&self) -> Option<(&'static str, Operator, Precedence)> {
        OPERATORS
            .into_iter()
            .find(|(spelling, ..)| self.cursor.sees(spelling))
    }

    /// An operand, with the operators after it that bind tighter than `outer`.
    fn operand_chain(&mut self, outer: Option<Precedence>) -> Result<Expr> {
        let mut left = self.operand()?;
        self.cursor.skip_lines();
        while let Some((_, _, precedence)) = self.next_operator()
            && Some(precedence) > outer
        {
            left = self.run_of(precedence, left)?;
        }
        Ok(left)
    }

    fn run_of(&mut self, precedence: Precedence, first: Expr) -> Result<Expr> {
        let mut span = first.span;
        let mut rest = Vec::new();
        while let Some((spelling, operator, next)) = self.next_operator()
            && next == precedence
        {
            if precedence == Precedence::Comparison && !rest.is_empty() {
                let error = self.error(
                    self.cursor.ahead(spelling.len()),
                    "comparisons do not chain",
                );
                return Err(error.help("write $a < $b && $b < $c"));
            }
            self.cursor.take(spelling.len());
            let operand = self.operand_chain(Some(precedence))?;
            span = span.to(operand.span);
            rest.push((operator, operand));
        }
        Ok(Expr {
            kind: ExprKind::Operation(Box::new(first), rest),
            span,
        })
    }

    fn operand(&mut self) -> Result<Expr> {
        self.cursor.skip_lines();
        self.count_part()?;
        let start = self.cursor;
        let kind = if let Some(literal) = self.literal() {
            literal
        } else if self.cursor.eat_word("not") {
            ExprKind::Not(Box::new(
                self.nested(|parser| parser.operand_chain(Some(Precedence::Not)))?,
            ))
        } else if self.cursor.eat("-") {
            ExprKind::Negate(Box::new(
                self.nested(|parser| parser.operand_chain(Some(Precedence::Sign)))?,
            ))
        } else if self.cursor.sees("(") && !self.cursor.sees("()") {
            self.nested(|parser| parser.enclosed("(", ")"))?
        } else if self.cursor.fence().is_none()
            && !self.cursor.peek_word(WordContext::Operation).is_empty()
        {
            return Err(self.bare_operand());
        } else {
            return self.lone_atom(WordContext::Operation);
        };
        Ok(Expr {
            kind,
            span: self.cursor.since(start),
        })
    }

    /// A numeral or a Bool, which an operator may touch.
    fn literal(&mut self) -> Option<ExprKind> {
        let mut ahead = self.cursor;
        ahead.eat("-");
        ahead.take_while(|c| c.is_alphanumeric() || matches!(c, '.' | '_'));
        let kind = match self.source.slice(ahead.since(self.cursor)) {
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            word => ExprKind::Numeral(numeral(word)?, word.into()),
        };
        self.cursor = ahead;
        Some(kind)
    }

    fn bare_operand(&self) -> Diagnostic {
        let mut ahead = self.cursor;
        match ahead.name() {
            "" => self.unexpected("a value"),
            name => self
                .error(ahead.since(self.cursor), "a bare word means nothing inside $[…]")
                .help(format!("write ${name} for a variable, '{name}' for text, or !{{{name} …}} for a command's value")),
        }
    }
}
