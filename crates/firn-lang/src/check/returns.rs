//! The warning for a `return` whose value is discarded. Other shells' `return` jumps, and ours does not.

use super::Checker;
use crate::ast::{Block, Command, CommandKind, Expr, ExprKind, Number, Statement};
use crate::{Diagnostic, MAX_REPORTS};

/// Why the value of a command goes nowhere.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    /// More statements follow.
    Followed,
    /// It ends a block that is run for its effect, such as the body of `for`.
    Looped,
    /// It ends a script.
    Final,
    WithoutElse,
    CleanUp,
    /// Another arm has no value, so the whole has none.
    Outvoted,
}

impl Fate {
    /// The reason and the remedy.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Followed => (
                "`return` gives a value and does not jump, so the statements after it still run",
                "put the rest in an `else`, or stop with `fail` or `exit`",
            ),
            Self::Looped => (
                "`return` gives a value and does not jump, and nothing uses the value of this block",
                "collect values with map, filter or fold, or stop with `fail` or `exit`",
            ),
            Self::Final => (
                "the value of a script is not its exit status",
                "write `exit` with the status",
            ),
            Self::WithoutElse => (
                "an `if` without `else` has no value",
                "add else { … } with the other value, or stop with `fail` or `exit`",
            ),
            Self::CleanUp => (
                "`guard` gives the value of its body, not of its clean-up",
                "return the value from the body",
            ),
            Self::Outvoted => (
                "another arm gives no such value, so the whole command gives none",
                "return a value from every arm, or stop with `fail` or `exit`",
            ),
        }
    }
}

/// Whether a command is one of several arms, where `return ()` is the way to do nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Alone,
    Arm,
}

impl Checker<'_> {
    /// Warns of each `return` that would give `command` its value.
    pub(super) fn discard(&mut self, command: &Command, fate: Fate) {
        self.discard_as(command, fate, Standing::Alone);
    }

    pub(super) fn discard_block(&mut self, block: &Block, fate: Fate) {
        if let Some(Statement::Run(last)) = block.statements.last() {
            self.discard_as(last, fate, Standing::Arm);
        }
    }

    /// For a command whose own value is used, and which may still lose that of a part.
    pub(super) fn discard_parts(&mut self, command: &Command) {
        match &command.kind {
            _ if command.discards() => self.discard(command, Fate::Outvoted),
            CommandKind::If {
                otherwise: None, ..
            } => self.discard(command, Fate::WithoutElse),
            CommandKind::Guard { cleanup, .. } => {
                self.discard_body(cleanup, Fate::CleanUp, Standing::Arm);
            }
            CommandKind::Fallback(parts) | CommandKind::Pipeline(parts) => {
                parts.iter().for_each(|part| self.discard_parts(part));
            }
            CommandKind::Redirected(inner, _) => self.discard_parts(inner),
            _ => {}
        }
    }

    fn discard_body(&mut self, body: &Expr, fate: Fate, standing: Standing) {
        if let ExprKind::Block(block) = &body.kind
            && let Some(Statement::Run(last)) = block.statements.last()
            // Such a command has had its own turn.
            && !(fate == Fate::Outvoted && last.discards())
        {
            self.discard_as(last, fate, standing);
        }
    }

    fn discard_as(&mut self, command: &Command, fate: Fate, standing: Standing) {
        let mut arm = |body| self.discard_body(body, fate, Standing::Arm);
        match &command.kind {
            CommandKind::Value(value) => self.discard_value(command, value, fate, standing),
            CommandKind::If {
                arms,
                otherwise: None,
            } if arms.len() == 1 => self.discard_body(&arms[0].1, fate, Standing::Alone),
            CommandKind::If { arms, otherwise } => {
                (arms.iter().map(|(_, body)| body).chain(otherwise)).for_each(arm);
            }
            CommandKind::Case {
                arms, otherwise, ..
            } => (arms.iter().map(|arm| &arm.value).chain(otherwise)).for_each(arm),
            CommandKind::Try { body, handler } => [body, handler].into_iter().for_each(arm),
            CommandKind::Guard { body, cleanup } => {
                arm(body);
                self.discard_body(cleanup, Fate::CleanUp, Standing::Arm);
            }
            CommandKind::Force(body) | CommandKind::Grant { body, .. } => {
                self.discard_body(body, fate, standing);
            }
            CommandKind::Within(within) => self.discard_body(&within.body, fate, standing),
            CommandKind::Fallback(parts) | CommandKind::Pipeline(parts) => {
                (parts.iter()).for_each(|part| self.discard_as(part, fate, Standing::Arm));
            }
            CommandKind::Redirected(inner, _) => self.discard_as(inner, fate, standing),
            _ => {}
        }
    }

    fn discard_value(&mut self, command: &Command, value: &Expr, fate: Fate, standing: Standing) {
        let is_bare = value.span.start == value.span.end;
        let would_jump = matches!(fate, Fate::Followed | Fate::Looped);
        let is_a_mistake = match value.kind {
            ExprKind::Unit => would_jump && (is_bare || standing == Standing::Alone),
            ExprKind::Numeral(Number::Int(status), _) if fate == Fate::Final => status != 0,
            // The script may be a profile, or its caller may show its value.
            _ => fate != Fate::Final,
        };
        let is_return = self.source.slice(command.span).starts_with("return");
        if !is_a_mistake || !is_return || self.is_flawed(command.span) {
            return;
        }
        let message = match value.kind {
            ExprKind::Unit => "this `return` does nothing",
            _ => "the value of this `return` is discarded",
        };
        let (reason, remedy) = fate.words();
        let warning = Diagnostic::warning(message).at(self.source, command.span);
        self.returns
            .insert(command.span.start, warning.note(reason).help(remedy));
        if self.returns.len() > MAX_REPORTS + 1 {
            self.returns.pop_last();
        }
    }
}
