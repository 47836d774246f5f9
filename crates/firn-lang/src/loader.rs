//! One check of a source, with the modules that it uses.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ast::Script;
use crate::budget::Budget;
use crate::check::{Checker, Pending, Review, Role};
use crate::diagnostic::Result;
use crate::findings::Routes;
use crate::names::Use;
use crate::parse::{Import, parse};
use crate::scope::Scope;
use crate::types::{Ty, Types};
use crate::{Diagnostic, Findings, MAX_NESTING, MAX_REPORTS, Names, Source};

/// The name of what stands in for a module that cannot be loaded. No file has it.
const MISSING: &str = "\0";

/// Finds the modules that `use` names.
pub trait Resolver {
    /// The source that `path` means in `importer`, or why it cannot be read. Sources with equal
    /// names are one module.
    fn resolve(&mut self, importer: &Source, path: &str) -> Result<Arc<Source>, String>;
}

/// The resolver for a source that may use no modules.
pub struct NoModules;

impl Resolver for NoModules {
    fn resolve(&mut self, _: &Source, _: &str) -> Result<Arc<Source>, String> {
        Err("modules are not available here".to_owned())
    }
}

pub(crate) struct Checked {
    pub(crate) script: Arc<Script>,
    /// The scope before each statement.
    pub(crate) marks: Vec<usize>,
    pub(crate) review: Review,
}

pub(crate) struct Loader<'a> {
    resolver: &'a mut dyn Resolver,
    budget: Budget,
    pending: Pending,
    /// The errors of syntax and of `use`. They are counted apart from the checker's, so that a
    /// flood of them hides no earlier error of type.
    unread: Vec<Diagnostic>,
    loaded: HashMap<String, Arc<Script>>,
    /// The sources that are waiting for a module, outermost first.
    importers: Vec<Arc<Source>>,
    routes: Routes,
    lacks_a_module: bool,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(resolver: &'a mut dyn Resolver) -> Self {
        Self {
            resolver,
            budget: Budget::default(),
            pending: Pending::default(),
            unread: Vec::new(),
            loaded: HashMap::new(),
            importers: Vec::new(),
            routes: Routes::default(),
            lacks_a_module: false,
        }
    }

    /// Checks `source`, and gives it if it can run.
    pub(crate) fn verdict(
        mut self,
        role: Role,
        source: &Arc<Source>,
        types: &mut Types,
        scope: &mut Scope<Ty>,
    ) -> Result<Checked> {
        let checked = self.check(role, source, types, scope);
        if let Some(error) = Diagnostic::first_of(self.errors(false)) {
            return Err(error);
        }
        let (script, marks) = checked?;
        let warnings = self.routes.arrange(self.pending.warnings);
        script.warnings.get_or_init(|| warnings);
        let review = self.pending.review;
        Ok(Checked {
            script,
            marks,
            review,
        })
    }

    /// Checks `source`, and counts a place that could never load as an error.
    pub(crate) fn findings(mut self, role: Role, source: &Arc<Source>) -> Findings {
        let mut types = Types::default();
        self.pending.names = Some(Names::default());
        let _ = self.check(role, source, &mut types, &mut Scope::default());
        Findings {
            errors: self.errors(true),
            looks_like_a_profile: self.pending.gives_a_grant,
            lacks_a_module: self.lacks_a_module,
            names: Names {
                types,
                ..self.pending.names.unwrap_or_default()
            },
            warnings: self.routes.arrange(self.pending.warnings),
            routes: self.routes,
        }
    }

    fn errors(&mut self, with_unloadable: bool) -> Vec<Diagnostic> {
        let mut errors = std::mem::take(&mut self.unread);
        errors.append(&mut self.pending.errors);
        if with_unloadable {
            errors.append(&mut self.pending.unloadable);
        }
        self.routes.arrange(errors)
    }

    /// Fails only if checking stopped early. That error is among those that are kept.
    fn check(
        &mut self,
        role: Role,
        source: &Arc<Source>,
        types: &mut Types,
        scope: &mut Scope<Ty>,
    ) -> Result<(Arc<Script>, Vec<usize>)> {
        types.begin();
        let checked = self.load(role, source, types, scope).and_then(|loaded| {
            self.pending.settle(types)?;
            Ok(loaded)
        });
        checked.inspect_err(|error| drop(self.pending.report(error.clone())))
    }

    /// Modules load before their importer is checked, so that their nesting does not add up.
    fn load(
        &mut self,
        role: Role,
        source: &Arc<Source>,
        types: &mut Types,
        scope: &mut Scope<Ty>,
    ) -> Result<(Arc<Script>, Vec<usize>)> {
        let mut parsed = parse(source, &|name| scope.get(name).is_some(), &mut self.budget)?;
        if let Some(fatal) = parsed.damage.errors.pop_if(|error| error.is_fatal()) {
            self.unread.append(&mut parsed.damage.errors);
            return Err(fatal);
        }
        self.importers.push(Arc::clone(source));
        for import in &parsed.imports {
            let module = match self.import(source, import, types)? {
                Some(module) => module,
                None => self.missing(types),
            };
            import.module.get_or_init(|| module);
        }
        self.importers.pop();
        self.unread.append(&mut parsed.damage.errors);
        let checker = Checker::new(types, scope, &mut self.pending, source, parsed.damage.spans);
        let marks = checker.script(&parsed.script, role)?;
        Ok((Arc::new(parsed.script), marks))
    }

    fn missing(&mut self, types: &mut Types) -> Arc<Script> {
        self.lacks_a_module = true;
        self.pending.know_nothing_of(MISSING, types);
        Arc::new(Script::new(&Source::new(MISSING, ""), Vec::new()))
    }

    fn import(
        &mut self,
        importer: &Arc<Source>,
        import: &Import,
        types: &mut Types,
    ) -> Result<Option<Arc<Script>>> {
        if self.unread.len() > MAX_REPORTS {
            return Ok(None);
        }
        let source = match self.find(importer, import) {
            Ok(source) => source,
            Err(error) if error.is_fatal() => return Err(error.at(importer, import.span)),
            Err(error) => {
                self.unread.push(error.at(importer, import.span));
                return Ok(None);
            }
        };
        if let Some(names) = &mut self.pending.names {
            names.uses.push(Use {
                importer: Arc::clone(importer),
                path: import.span,
                module: Arc::clone(&source),
            });
        }
        if let Some(module) = self.loaded.get(source.name()) {
            return Ok(Some(Arc::clone(module)));
        }
        self.routes.add(importer, import.span, &source);
        let (module, _) = self.load(Role::Module, &source, types, &mut Scope::default())?;
        self.loaded
            .insert(source.name().to_owned(), Arc::clone(&module));
        Ok(Some(module))
    }

    fn find(&mut self, importer: &Source, import: &Import) -> Result<Arc<Source>> {
        let found = self.resolver.resolve(importer, &import.path);
        let source = found
            .map_err(|reason| Diagnostic::new(format!("cannot use {}: {reason}", import.path)))?;
        let mut waiting = self.importers.iter();
        if let Some(first) = waiting.position(|open| open.name() == source.name()) {
            let cycle = self.importers[first..].iter().chain([&source]);
            let cycle: Vec<_> = cycle.map(|open| open.name()).collect();
            let message = format!("these modules form a cycle: {}", cycle.join(" uses "));
            let advice = "move what they share into a module of its own";
            return Err(Diagnostic::new(message).help(advice));
        }
        if self.importers.len() > MAX_NESTING && !self.loaded.contains_key(source.name()) {
            let message = format!("modules nest deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::fatal(message));
        }
        Ok(source)
    }
}
