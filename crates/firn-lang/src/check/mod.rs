//! Type inference.

mod builtin_call;
mod call;
mod command;
mod contract;
mod explain;
mod expr;
mod index;
mod literal;
mod misfit;
mod naming;
mod numerals;
mod recovery;
mod returns;
mod settings;
mod statement;
mod within;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::ast::{Note, Script, Statement};
use crate::diagnostic::Result;
use crate::scope::Scope;
use crate::types::{RowKind, TooLarge, Ty, Types};
use crate::{Diagnostic, MAX_REPORTS, Names, Shape, Source, Span};
use explain::Why;
use misfit::DeferredCheck;
use numerals::Respelled;
use recovery::Clashed;
use returns::Fate;
pub(crate) use settings::RETRY_SETTINGS;

const STEPS_PER_DEFERRED_CHECK: usize = 100;

/// What a source is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Script,
    Module,
    Profile,
    /// Typed at the prompt, which shows its value.
    Line,
}

/// What becomes of a command's value, as far as the text around it tells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueUse {
    Needed,
    /// It is a block's value, so that is up to the caller.
    Returned,
    /// The prompt shows it, whatever its type.
    Shown,
    Dropped,
}

/// What outlives the checking of one source.
#[derive(Default)]
pub(crate) struct Pending {
    /// The record of each module's bindings, by the name of its source.
    modules: HashMap<String, Ty>,
    deferred: Vec<DeferredCheck>,
    shapes: Vec<(Arc<Note<Shape>>, Ty)>,
    /// The record that a profile's value is a copy of, which may be given axes that it omits.
    derived_from: Option<Span>,
    pub(crate) review: Review,
    /// The places and programs that could never load.
    pub(crate) unloadable: Vec<Diagnostic>,
    pub(crate) errors: Vec<Diagnostic>,
    pub(crate) warnings: Vec<Diagnostic>,
    respelled: Vec<Respelled>,
    /// Kept only when somebody will ask.
    pub(crate) names: Option<Names>,
    pub(crate) gives_a_grant: bool,
    /// A limit has been passed, so nothing more is checked.
    has_halted: bool,
}

/// What checking noticed about the grants that are written out in a script that it accepts.
#[derive(Default)]
pub struct Review {
    /// The keys and tags that the first release did not know.
    pub later_words: BTreeSet<&'static str>,
    /// The first builtin or form that the first release did not have.
    pub later_feature: Option<&'static str>,
}

impl Pending {
    /// Does what had to wait until inference was over.
    pub(crate) fn settle(&mut self, types: &mut Types) -> Result<()> {
        self.warn_of_numerals(types);
        for check in std::mem::take(&mut self.deferred) {
            types.count_steps(STEPS_PER_DEFERRED_CHECK);
            types.allow_for_piece()?;
            if check.only_warns() && self.warnings.len() > MAX_REPORTS {
                continue;
            }
            for report in check.reports(types) {
                match report.is_warning() {
                    true => self.warnings.push(report),
                    false => self.report(report)?,
                }
            }
        }
        for (note, ty) in &self.shapes {
            types.allow_for_piece()?;
            let shape = types.shape(*ty)?;
            note.get_or_init(|| shape);
        }
        Ok(())
    }

    /// Lets any use of the module of this name pass.
    pub(crate) fn know_nothing_of(&mut self, module: &str, types: &mut Types) {
        self.modules.insert(module.to_owned(), types.anything());
    }
}

pub(crate) struct Checker<'a> {
    types: &'a mut Types,
    scope: &'a mut Scope<Ty>,
    pending: &'a mut Pending,
    source: &'a Arc<Source>,
    /// The innermost block.
    block: Option<Span>,
    /// The text whose error has been reported, and whose type is therefore unknown.
    flawed: HashSet<Span>,
    clashed: Option<Clashed>,
    /// The warnings about `return`, by where each starts.
    returns: BTreeMap<u32, Diagnostic>,
    /// The numerals that stand where a grant takes a number.
    quantities: HashSet<Span>,
}

impl<'a> Checker<'a> {
    /// `damaged` is what the parser skipped.
    pub(crate) fn new(
        types: &'a mut Types,
        scope: &'a mut Scope<Ty>,
        pending: &'a mut Pending,
        source: &'a Arc<Source>,
        damaged: Vec<Span>,
    ) -> Self {
        Self {
            types,
            scope,
            pending,
            source,
            block: None,
            flawed: damaged.into_iter().collect(),
            clashed: None,
            returns: BTreeMap::new(),
            quantities: HashSet::default(),
        }
    }

    /// Leaves the script's bindings in scope, and gives the scope's mark before each statement.
    pub(crate) fn script(mut self, script: &Script, role: Role) -> Result<Vec<usize>> {
        let is_whole = self.flawed.is_empty();
        let mut marks = Vec::with_capacity(script.statements.len());
        for (index, statement) in script.statements.iter().enumerate() {
            marks.push(self.scope.mark());
            match index + 1 == script.statements.len() {
                true => self.last_statement(statement, role),
                false => self.followed_statement(statement),
            }?;
        }
        let ends_in_a_value = matches!(script.statements.last(), Some(Statement::Run(_)));
        match role {
            Role::Module => self.export(is_whole),
            Role::Profile if is_whole && !ends_in_a_value => {
                self.pending.report(self.no_grant())?
            }
            _ => {}
        }
        self.pending.warnings.extend(self.returns.into_values());
        Ok(marks)
    }

    fn last_statement(&mut self, statement: &Statement, role: Role) -> Result<()> {
        match (role, statement) {
            (Role::Profile, Statement::Run(command)) => {
                self.recovering(|this| this.profile_value(command).map(|()| Ty::UNIT))?;
            }
            (Role::Line, _) => drop(self.statement(statement, ValueUse::Shown)?),
            (_, Statement::Run(command)) => {
                let ty = self.statement(statement, ValueUse::Dropped)?;
                self.discard(command, Fate::Final);
                self.pending.gives_a_grant =
                    role == Role::Script && self.gives_a_grant(command, ty);
            }
            _ => drop(self.statement(statement, ValueUse::Dropped)?),
        }
        Ok(())
    }

    /// Keeps the record of a module's bindings. Text that was skipped may have held more.
    fn export(&mut self, is_whole: bool) {
        let bindings = self.scope.since(0).map(|(name, ty)| (name.clone(), ty));
        let bindings = bindings.collect();
        let rest = (!is_whole).then(|| self.types.anything());
        let record = self.types.row(RowKind::Record, bindings, rest);
        let name = self.source.name().to_owned();
        self.pending.modules.insert(name, record);
    }

    /// An empty or cut-off file must not pass for a profile that restricts nothing.
    fn no_grant(&self) -> Diagnostic {
        let end = self.source.text().trim_end().len();
        self.error(Span::new(end, end), "this profile gives no grant")
            .help("end it with one, as in return [net: `offline], or with return () to restrict nothing")
    }

    fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self.source, span)
    }

    fn bounded<T>(&self, result: Result<T, TooLarge>, span: Span) -> Result<T> {
        result.map_err(|limit| Diagnostic::from(limit).at(self.source, span))
    }

    fn begin_piece(&mut self, span: Span) -> Result<()> {
        let allowed = self.types.allow_for_piece();
        self.bounded(allowed, span)
    }

    fn instantiate(&mut self, scheme: Ty, span: Span) -> Result<Ty> {
        let instance = self.types.instantiate(scheme);
        self.expect_copied_grants(span);
        self.bounded(instance, span)
    }

    fn note_later(&mut self, feature: &'static str) {
        self.pending.review.later_feature.get_or_insert(feature);
    }
}
