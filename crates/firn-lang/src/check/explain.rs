//! Wording a clash of types.

use firn_grant::internal::messages::nearest;

use super::Checker;
use crate::ast::Name;
use crate::types::{Clash, Class, MAX_DEPTH, Node, RowKind, TooLarge, Ty};
use crate::{Builtin, Diagnostic, Span};

/// Why two types had to agree.
#[derive(Clone, Copy)]
pub(super) enum Why<'a> {
    /// The rule that applies, as a sentence.
    Rule(&'static str),
    /// It is passed to the function that is written so.
    Argument(&'a str, Option<Builtin>),
    ProgramArgument,
    Condition,
    Splice,
    Case,
    /// It is indexed, or matched against a pattern.
    Access,
}

impl From<TooLarge> for Diagnostic {
    fn from(what: TooLarge) -> Self {
        match what {
        TooLarge::WholeCheck => Self::fatal("checking the types passed the limit of 50 million steps")
            .help("look for a very large record or function that is used thousands of times, and use a map or a loop"),
        TooLarge::OneType => Self::fatal("a type here is too large: it passes the checker's limit")
            .note(format!(
                "a type may nest {MAX_DEPTH} deep, and have about 100,000 parts"
            ))
            .help("look for a value or function that is built from two copies of the one before it"),
}
    }
}

impl Checker<'_> {
    pub(super) fn explain(
        &self,
        clash: Clash,
        whole: (Ty, Ty),
        span: Span,
        why: Why<'_>,
    ) -> Diagnostic {
        let error = match clash {
            Clash::TooLarge(what) => return Diagnostic::from(what).at(self.source, span),
            Clash::Infinite => self
                .error(span, "this value would have to contain itself")
                .help("a type cannot be recursive; check for a missing or extra argument"),
            Clash::Lacks {
                closed,
                label,
                closed_is_expected,
            } => self.lacks(closed, &label, closed_is_expected, span, why),
            Clash::Different { expected, found } => {
                let describe = |ty| self.types.describe(ty);
                let mut error = self.error(
                    span,
                    format!(
                        "expected {}, found {}",
                        describe(whole.0),
                        describe(whole.1)
                    ),
                );
                if self.types.resolve(whole.0) != self.types.resolve(expected) {
                    error = error.note(format!(
                        "inside it, {} meets {}",
                        describe(expected),
                        describe(found)
                    ));
                }
                error.maybe_help(self.remedy(expected, found, span, why))
            }
        };
        match why {
            Why::Rule(rule) => error.note(rule),
            Why::Argument(_, Some(builtin)) => error.note(format!(
                "the builtin {} is {}",
                builtin.name(),
                builtin.signature()
            )),
            Why::Argument(function, None) => error.note(format!("it is an argument of {function}")),
            Why::ProgramArgument => {
                error.note("a program's arguments are text, so only scalars can be passed")
            }
            Why::Condition => error.note("a condition is a Bool"),
            Why::Splice => error.note("only scalars splice into a string"),
            Why::Case | Why::Access => error,
        }
    }

    fn lacks(
        &self,
        closed: Ty,
        label: &Name,
        closed_is_expected: bool,
        span: Span,
        why: Why<'_>,
    ) -> Diagnostic {
        const LISTED: usize = 40;
        let fields = self.types.flatten(closed).fields;
        let labels = fields.iter().map(|(name, _)| &**name);
        let is_record = self.types.row_kind(closed) == Some(RowKind::Record);
        let (message, noun, mark) = match (is_record, closed_is_expected, why) {
            (true, true, _) => (
                format!("the field `{label}` is not expected here"),
                "fields",
                "",
            ),
            (true, false, _) => (format!("this record has no field `{label}`"), "fields", ""),
            (false, true, Why::Case) => (format!("this case has no arm for `{label}"), "arms", "`"),
            (false, true, _) => (
                format!("the tag `{label} is not one that is taken here"),
                "tags",
                "`",
            ),
            (false, false, _) => (format!("this value can never be `{label}"), "tags", "`"),
        };
        let mut listed: Vec<_> = labels
            .clone()
            .take(LISTED)
            .map(|name| format!("{mark}{name}"))
            .collect();
        listed.extend((fields.len() > LISTED).then(|| "…".to_owned()));
        let listed = if listed.is_empty() {
            format!("it has no {noun}")
        } else {
            format!("the {noun} are {}", listed.join(", "))
        };
        let near = nearest(label, labels)
            .map(|near| format!("did you mean `{near}{}?", if is_record { "`" } else { "" }));
        self.error(span, message).note(listed).maybe_help(near)
    }

    /// What most likely mends it, where `found` stands and `expected` was wanted.
    fn remedy(&self, expected: Ty, found: Ty, span: Span, why: Why<'_>) -> Option<String> {
        let text = self.source.slice(span);
        let is_numeral = text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(' ');
        let is_record = |ty| self.types.row_kind(ty) == Some(RowKind::Record);
        let is_map = |ty| self.types.element(ty, Ty::STRING).is_some();
        let is_list = self.types.element(found, Ty::INT).is_some();
        let wants = self.types.node(expected).class();
        let remedy = match (self.types.node(expected), self.types.node(found), why) {
            (_, _, Why::Argument(name, Some(_))) if text.starts_with('-') => {
                return Some(format!("write ^{name} to run the program of that name"));
            }
            (_, _, Why::ProgramArgument) if is_list => {
                "write ...$list to pass each element as an argument"
            }
            (_, Node::Block(_), Why::ProgramArgument) => {
                "put braces in quotes if they are text, or write !{…} for a command's output"
            }
            (_, _, Why::Splice) if is_list => "join a list with !{intercalate ' ' $list}",
            (_, _, Why::Splice) => "write !{str $value} for any value as text",
            (Node::Bool, Node::String, Why::Condition) => {
                "to compare text, write $[$a == 'b']; to test a program, write try { cmd; … } { |_| … }"
            }
            (Node::Function(..), Node::Block(_), _) => "a function needs a parameter: { |x| … }",
            (Node::Function(..), Node::String, _) => {
                "a function is passed with its `$`, as in map $upper $list"
            }
            (Node::Block(_), Node::Function(..), _) => {
                "this takes a block without parameters: { … }"
            }
            (Node::Block(_), Node::Bool, _) => "`!` forces a block; negate a Bool with $[not …]",
            (Node::Block(_), ..) => "a block is written in braces: { … }",
            (_, Node::Block(_), _) => "force a block for its value: !{…} or !$block",
            (Node::String, Node::Int | Node::Float | Node::Bool, _)
                if is_numeral || matches!(text, "true" | "false") =>
            {
                return Some(format!("write '{text}' for text"));
            }
            (Node::String, Node::Int | Node::Float, _) => "turn a number into text with \"$n\"",
            (Node::Int, Node::Float, _) | (Node::Float, Node::Int, _) => {
                "Int and Float do not mix: convert with !{float $n} or !{int $x}"
            }
            (_, Node::String, _) if Class::NUMBER.meet(wants) == Some(wants) => {
                "read a number from text with !{int $s} or !{float $s}; join text with \"$a$b\""
            }
            _ if (is_record(expected) && is_map(found))
                || (is_map(expected) && is_record(found)) =>
            {
                "records and maps differ: a record has bare keys, as in [a: 1] and $r[a]; a map has quoted ones, as in [\"a\": 1] and $m[\"a\"]"
            }
            (Node::Collection { .. }, Node::String, _) => {
                "text is never split by itself: use !{lines $s}, !{words $s} or !{glob '*.txt'}"
            }
            _ => return None,
        };
        Some(remedy.to_owned())
    }

    pub(super) fn unbound(&self, name: &str, span: Span) -> Diagnostic {
        let error = self.error(span, format!("nothing is bound to `${name}`"));
        if let Some((before, after)) = name.split_once('-')
            && self.scope.get(before).is_some()
        {
            return error
                .note("a name may contain hyphens")
                .help(format!("write $({before})-{after}"));
        }
        let bound = self.scope.since(0).map(|(name, _)| &**name);
        let is_upper = name.chars().all(|c| !c.is_lowercase());
        let builtins = Builtin::ALL
            .iter()
            .map(|builtin| builtin.name())
            .filter(|_| !is_upper && name.len() > 3);
        match nearest(name, bound).or_else(|| nearest(name, builtins)) {
            Some(near) if !is_upper || near.chars().all(|c| !c.is_lowercase()) => {
                error.help(format!("did you mean ${near}?"))
            }
            _ if is_upper => error.help(format!("an environment variable is !{{env}}[{name}]")),
            _ => error.help(format!(
                "bind it first, with let {name} = …; single quotes keep a `$` as text"
            )),
        }
    }
}
