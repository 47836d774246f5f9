//! The errors and warnings of one check, in the order of the source.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ast::{Note, Script, Statement};
use crate::{Diagnostic, MAX_REPORTS, Names, Source, Span};

/// What [`examine`](crate::examine) found. A list that passes [`MAX_REPORTS`] ends by saying so.
pub struct Findings {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Checked as a script, it ends by giving a grant, and has no `#!` line.
    pub looks_like_a_profile: bool,
    /// Some `use` names a module that could not be loaded.
    pub lacks_a_module: bool,
    pub names: Names,
    pub(crate) routes: Routes,
}

impl Findings {
    /// Where the examined source brings in the module of this name, directly or not.
    pub fn use_of(&self, module: &str) -> Option<Span> {
        self.routes.0.get(module)?.uses.first().copied()
    }
}

impl Script {
    pub(crate) fn new(source: &Arc<Source>, statements: Vec<Statement>) -> Self {
        Self {
            source: Arc::clone(source),
            statements,
            warnings: Note::new(),
        }
    }

    /// What is most likely a mistake, in this script or in its modules.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.warnings.get().map_or(&[], Vec::as_slice)
    }
}

/// How each module was first reached, by its name.
#[derive(Default)]
pub(crate) struct Routes(HashMap<String, Route>);

struct Route {
    /// The path of each `use` on the way, outermost first.
    uses: Vec<Span>,
    /// The file and line of the outermost.
    used_at: String,
}

impl Routes {
    pub(crate) fn add(&mut self, importer: &Source, path: Span, module: &Source) {
        let route = match self.0.get(importer.name()) {
            Some(Route { uses, used_at }) => Route {
                uses: uses.iter().copied().chain([path]).collect(),
                used_at: used_at.clone(),
            },
            None => Route {
                uses: vec![path],
                used_at: format!("{}:{}", importer.name(), importer.line(path)),
            },
        };
        self.0.insert(module.name().to_owned(), route);
    }

    fn of(&self, report: &Diagnostic) -> Option<&Route> {
        self.0.get(report.location()?.0.name())
    }

    /// Sorts `reports` as if each module stood at its `use`, and cuts off a flood.
    pub(crate) fn arrange(&self, mut reports: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let is_flood = reports.len() > MAX_REPORTS;
        reports.sort_by_cached_key(|report| {
            let uses = self.of(report).into_iter().flat_map(|route| &route.uses);
            let own = report.location().map_or(u32::MAX, |(_, span)| span.start);
            uses.map(|span| span.start).chain([own]).collect::<Vec<_>>()
        });
        reports.dedup_by(|a, b| a.message() == b.message() && place(a) == place(b));
        reports.truncate(MAX_REPORTS);
        let notice = reports.first().filter(|_| is_flood).map(flood_notice);
        let traced = reports.into_iter().map(|report| match self.of(&report) {
            Some(route) => (report.incomplete(false)).note(format!("used at {}", route.used_at)),
            None => report,
        });
        traced.chain(notice).collect()
    }
}

fn place(report: &Diagnostic) -> Option<(&str, Span)> {
    let (source, span) = report.location()?;
    Some((source.name(), span))
}

fn flood_notice(first: &Diagnostic) -> Diagnostic {
    let notice = match first.is_warning() {
        true => Diagnostic::warning(format!("there are more than {MAX_REPORTS} warnings")),
        false => Diagnostic::new(format!("there are more than {MAX_REPORTS} errors")),
    };
    notice.help("mend these, and check again for the rest")
}
