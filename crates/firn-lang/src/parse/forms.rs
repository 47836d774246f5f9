//! The commands that start with a keyword.

use std::sync::Arc;

use firn_grant::internal::messages::nearest;
use foldhash::HashSet;

use super::lexer::WordContext;
use super::{Import, Parser, advice};
use crate::ast::{
    Block, Command, CommandKind, Expr, ExprKind, Field, Name, Pattern, PatternKind, Statement,
    Within,
};
use crate::diagnostic::Result;
use crate::{Diagnostic, Span};

const CASE: &str = "write case $v [`some: { |x| … }, `none: { |_| … }]";
const TRY: &str = "write try { … } { |error| … }";
const GUARD: &str = "write guard { body } { cleanup }";
const GRANT: &str = "write grant [fs: …, net: `offline] { … }, or grant $policy { … }";
const WITHIN: &str = "write within [dir: D, env: [NAME: value]] { … }";
const DETACH: &str = "write detach 'label' program arg…";
const USE: &str = "write let lib = use 'file.ral'";

/// Each with a line of help.
pub(crate) const WITHIN_OPTIONS: [(&str, &str); 5] = [
    ("dir", "The working directory"),
    ("env", "Variables to set"),
    ("handlers", "Functions that stand in for programs, by name"),
    (
        "handler",
        "A function that stands in for every other program",
    ),
    ("jobs", "How many elements par may run at once"),
];

impl Parser<'_> {
    /// The form that starts here, if one does.
    pub(super) fn form(&mut self) -> Result<Option<CommandKind>> {
        self.cursor.skip_spaces();
        let keyword = self.cursor.peek_word(WordContext::Command);
        let span = self.cursor.ahead(keyword.len());
        let parse = match keyword {
            "return" => Self::return_form,
            "if" => Self::if_form,
            "case" => Self::case_form,
            "try" => Self::try_form,
            "guard" => Self::guard_form,
            "grant" => Self::grant_form,
            "within" => Self::within_form,
            "detach" => Self::detach_form,
            "use" => Self::use_form,
            "let" | "else" | "elsif" => return Err(self.misplaced(keyword, span)),
            _ => return Ok(None),
        };
        self.cursor.take(keyword.len());
        parse(self).map(Some)
    }

    fn misplaced(&self, keyword: &str, span: Span) -> Diagnostic {
        match keyword {
            "let" => self
                .error(span, "`let` only starts a statement")
                .help("put it first: let x = a | b"),
            _ => self
                .error(span, format!("this `{keyword}` follows no `if`"))
                .help(advice::IF),
        }
    }

    /// An atom that the form cannot do without, so it may stand on the next line.
    fn part(&mut self, wanted: &str, usage: &str) -> Result<Expr> {
        let mut next_line = self.cursor;
        next_line.skip_lines();
        self.cursor.skip_to_argument();
        if next_line.sees("{") || next_line.at_end() {
            self.cursor = next_line;
        }
        if !self.at_atom(WordContext::Command) {
            return Err(self.unexpected(wanted).help(usage));
        }
        self.atom(WordContext::Command)
    }

    fn return_form(&mut self) -> Result<CommandKind> {
        let span = self.cursor.ahead(0);
        self.cursor.skip_spaces();
        if !self.at_atom(WordContext::Command) {
            return Ok(CommandKind::Value(Expr {
                kind: ExprKind::Unit,
                span,
            }));
        }
        let value = self.atom(WordContext::Command)?;
        let after = self.cursor;
        self.cursor.skip_spaces();
        if self.at_atom(WordContext::Command) {
            self.refuse_operator()?;
            let error = self.error(self.cursor.next_token(), "`return` takes one value");
            return Err(error.help("a block's value is its last command's, so drop the `return`; write $[…] for arithmetic"));
        }
        self.cursor = after;
        Ok(CommandKind::Value(value))
    }

    fn if_form(&mut self) -> Result<CommandKind> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.condition()?, self.part("a block", advice::IF)?));
            let after = self.cursor;
            self.cursor.skip_lines();
            if self.cursor.eat_word("elsif") {
                continue;
            }
            self.refuse_else_if()?;
            if !self.cursor.eat_word("else") {
                self.cursor = after;
                return Ok(CommandKind::If {
                    arms,
                    otherwise: None,
                });
            }
            let otherwise = Some(self.part("a block", advice::IF)?);
            return Ok(CommandKind::If { arms, otherwise });
        }
    }

    fn refuse_else_if(&self) -> Result<()> {
        let mut ahead = self.cursor;
        let is_else = ahead.eat_word("else");
        ahead.skip_spaces();
        if ahead.eat_word(if is_else { "if" } else { "elif" }) {
            return Err(self
                .error(
                    ahead.since(self.cursor),
                    "a further condition is spelled `elsif`",
                )
                .help(advice::IF));
        }
        Ok(())
    }

    /// An atom, or a call such as `exists f`, which is short for `!{exists f}`. Either may follow `not`.
    fn condition(&mut self) -> Result<Expr> {
        self.cursor.skip_spaces();
        self.count_part()?;
        let start = self.cursor;
        if !self.is_bound("not") && self.cursor.eat_word("not") {
            let kind = ExprKind::Not(Box::new(self.nested(Self::condition)?));
            let span = self.cursor.since(start);
            return Ok(Expr { kind, span });
        }
        if self.cursor.sees("[") || self.cursor.sees("! ") {
            let error = self.error(self.cursor.ahead(1), "a condition is a Bool");
            return Err(error.help(advice::IF).help("negate one with `if not …`"));
        }
        let word = self.cursor.peek_word(WordContext::Command);
        if !word.starts_with(super::lexer::starts_name) || matches!(word, "true" | "false") {
            return self.part("a condition", advice::IF);
        }
        self.nested(Self::call_as_condition)
    }

    fn call_as_condition(&mut self) -> Result<Expr> {
        let start = self.cursor;
        let mut redirects = Vec::new();
        let call = self.simple(&mut redirects, true)?;
        let span = self.cursor.since(start);
        let mut command = Command::new(call, span);
        if !redirects.is_empty() {
            command = Command::new(CommandKind::Redirected(Box::new(command), redirects), span);
        }
        let (statements, source) = (vec![Statement::Run(command)], Arc::clone(self.source));
        let block = Arc::new(Block {
            params: Vec::new(),
            statements,
            source,
            span,
        });
        Ok(Expr {
            kind: ExprKind::Force(Box::new(Expr {
                kind: ExprKind::Block(block),
                span,
            })),
            span,
        })
    }

    fn case_form(&mut self) -> Result<CommandKind> {
        let subject = self.part("a value", CASE)?;
        self.cursor.skip_lines();
        if !self.cursor.sees("[") {
            return Err(self.unexpected("the arms, in brackets").help(CASE));
        }
        let (mut arms, mut otherwise, mut tags) = (Vec::new(), None, HashSet::default());
        self.nested(|parser| {
            parser.separated(|parser| {
                let (name, name_span) = parser.arm_label()?;
                parser.refuse_repeat(&mut tags, &name, name_span)?;
                let value = with_parameter(parser.atom(WordContext::Brackets)?);
                match name.strip_prefix('`') {
                    Some(tag) => arms.push(Field::new(tag.into(), name_span, value)),
                    None => otherwise = Some(value),
                }
                Ok(())
            })
        })?;
        Ok(CommandKind::Case {
            subject,
            arms,
            otherwise,
        })
    }

    /// `` `tag: `` or `_:`, with its backquote and without its colon.
    fn arm_label(&mut self) -> Result<(Name, Span)> {
        let start = self.cursor;
        let is_label =
            self.cursor.eat("_") || (self.cursor.eat("`") && !self.cursor.name().is_empty());
        let span = self.cursor.since(start);
        if !is_label || !self.cursor.eat(":") {
            self.cursor = start;
            return Err(self.unexpected("a tag and a colon").help(CASE));
        }
        self.cursor.skip_lines();
        Ok((self.source.slice(span).into(), span))
    }

    fn try_form(&mut self) -> Result<CommandKind> {
        let body = self.part("a block", TRY)?;
        let handler = with_parameter(self.part("a handler", TRY)?);
        if let ExprKind::String(word) = &handler.kind {
            return Err(self
                .error(handler.span, format!("expected a handler, found `{word}`"))
                .help(TRY));
        }
        Ok(CommandKind::Try { body, handler })
    }

    fn guard_form(&mut self) -> Result<CommandKind> {
        let body = self.part("a block", GUARD)?;
        Ok(CommandKind::Guard {
            body,
            cleanup: self.part("a clean-up block", GUARD)?,
        })
    }

    /// An atom, in which `[]` and `[:]` are the empty record.
    fn options(&mut self, usage: &str) -> Result<Expr> {
        let mut options = self.part("options", usage)?;
        let is_empty = match &options.kind {
            ExprKind::List(items) => items.is_empty(),
            ExprKind::Map(entries) => entries.is_empty(),
            ExprKind::Block(_) => {
                let error = self.error(options.span, "expected options before this block");
                return Err(error.help(usage));
            }
            _ => false,
        };
        if is_empty {
            let (base, fields) = (None, Vec::new());
            options.kind = ExprKind::Record { base, fields };
        }
        Ok(options)
    }

    fn grant_form(&mut self) -> Result<CommandKind> {
        Ok(CommandKind::Grant {
            policy: self.options(GRANT)?,
            body: self.part("a block", GRANT)?,
        })
    }

    fn within_form(&mut self) -> Result<CommandKind> {
        let names = WITHIN_OPTIONS.map(|(name, _)| name);
        let mut values = [None, None, None, None, None];
        let options = self.options(WITHIN)?;
        let ExprKind::Record { base: None, fields } = options.kind else {
            let message = "the options are a record written in place, with bare names";
            return Err(self
                .error(options.span, message)
                .note("only their values may be computed, as in [env: $variables]")
                .help(WITHIN));
        };
        for option in fields {
            let Some(index) = names.iter().position(|name| **name == *option.name) else {
                let error = self.error(
                    option.name_span,
                    format!("within has no option `{}`", option.name),
                );
                let near =
                    nearest(&option.name, names).map(|near| format!("did you mean `{near}`?"));
                return Err(error
                    .note(format!("the options are {}", names.join(", ")))
                    .maybe_help(near));
            };
            values[index] = Some(option.value);
        }
        let [dir, env, handlers, handler, jobs] = values;
        let body = self.part("a block", WITHIN)?;
        Ok(CommandKind::Within(Box::new(Within {
            dir,
            env,
            handlers,
            handler,
            jobs,
            body,
        })))
    }

    fn detach_form(&mut self) -> Result<CommandKind> {
        let label = self.part("a label", DETACH)?;
        self.cursor.skip_spaces();
        self.cursor.eat("^");
        let program = self.part("a program", DETACH)?;
        let mut redirects = Vec::new();
        let args = self.arguments(&mut redirects, false)?;
        let span = label.span.to(self.cursor.ahead(0));
        let detach = CommandKind::Detach {
            label,
            program,
            args,
        };
        if redirects.is_empty() {
            return Ok(detach);
        }
        Ok(CommandKind::Redirected(
            Box::new(Command::new(detach, span)),
            redirects,
        ))
    }

    fn use_form(&mut self) -> Result<CommandKind> {
        let Expr { kind, span } = self.part("a path", USE)?;
        let path: Name = match kind {
            ExprKind::String(path) => path,
            ExprKind::Anchored(..) => self.source.slice(span).into(),
            _ => {
                let error = self.error(span, "the path of a module cannot be computed");
                return Err(error
                    .note("modules are checked before anything runs")
                    .help(USE));
            }
        };
        (self.budget.take_use(&path)).map_err(|error| error.at(self.source, span))?;
        let module = Arc::default();
        self.imports.push(Import {
            path: path.clone(),
            span,
            module: Arc::clone(&module),
        });
        Ok(CommandKind::Use { path, module })
    }
}

/// Lets a handler or an arm that ignores its argument leave out the `|_|`.
fn with_parameter(mut function: Expr) -> Expr {
    if let ExprKind::Block(block) = &mut function.kind
        && let Some(block) = Arc::get_mut(block)
        && block.params.is_empty()
    {
        block.params.push(Pattern {
            kind: PatternKind::Ignore,
            span: block.span,
        });
    }
    function
}
