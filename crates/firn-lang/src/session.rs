//! The way in: source text to a checked script, with the modules that it uses.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ast::Script;
use crate::check::{Checker, Pending, Review, Role};
use crate::diagnostic::Result;
use crate::parse::{Import, parse};
use crate::scope::Scope;
use crate::types::{Ty, Types};
use crate::{Diagnostic, MAX_NESTING, Source};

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

/// Parses and checks a script.
pub fn check_script(source: Arc<Source>, resolver: &mut dyn Resolver) -> Result<Arc<Script>> {
    Session::new().check_as(Role::Script, &source, resolver)
}

/// The same, for a caller that will not run it here.
pub fn review_script(source: Arc<Source>, resolver: &mut dyn Resolver) -> Result<Review> {
    let mut session = Session::new();
    session.check_as(Role::Script, &source, resolver)?;
    Ok(session.review)
}

/// Parses and checks a profile: a script whose value is a grant, or `()`.
pub fn check_profile(source: Arc<Source>, resolver: &mut dyn Resolver) -> Result<Arc<Script>> {
    Session::new().check_as(Role::Profile, &source, resolver)
}

/// Checks one source after another, each in the scope that the earlier ones left.
#[derive(Default)]
pub struct Session {
    types: Types,
    scope: Scope<Ty>,
    /// The scope before each statement of the latest source.
    marks: Vec<usize>,
    /// Of the latest source.
    review: Review,
}

impl Session {
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks the next source. If it is refused, the session is as it was.
    pub fn check(
        &mut self,
        source: Arc<Source>,
        resolver: &mut dyn Resolver,
    ) -> Result<Arc<Script>> {
        self.check_as(Role::Line, &source, resolver)
    }

    /// Forgets what the latest source bound, from its statement `index` on: those never ran.
    pub fn forget_from(&mut self, index: usize) {
        if let Some(&mark) = self.marks.get(index) {
            self.scope.leave(mark);
            self.marks.truncate(index);
        }
    }

    /// Forgets all that the latest source bound.
    pub fn undo(&mut self) {
        self.forget_from(0);
    }

    /// Each name in scope, oldest first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.scope.since(0).map(|(name, _)| &**name)
    }

    /// The type of a binding, as text.
    pub fn type_of(&self, name: &str) -> Option<String> {
        self.scope.get(name).map(|ty| self.types.show(ty))
    }

    fn check_as(
        &mut self,
        role: Role,
        source: &Arc<Source>,
        resolver: &mut dyn Resolver,
    ) -> Result<Arc<Script>> {
        self.marks.clear();
        self.types.begin();
        let mark = self.scope.mark();
        let mut loader = Loader {
            types: &mut self.types,
            resolver,
            pending: Pending::default(),
            loaded: HashMap::new(),
            importers: Vec::new(),
        };
        let checked = loader
            .load(role, source, &mut self.scope)
            .and_then(|(script, marks)| {
                loader.pending.settle(loader.types)?;
                Ok((script, marks))
            });
        self.review = loader.pending.review;
        let closed = checked.and_then(|checked| {
            let mut bound = self.scope.since(mark).filter(|_| role == Role::Line);
            bound.try_for_each(|(_, ty)| self.types.close(ty))?;
            Ok(checked)
        });
        let (script, marks) = closed.inspect_err(|_| self.scope.leave(mark))?;
        self.marks = marks;
        Ok(script)
    }
}

struct Loader<'a> {
    types: &'a mut Types,
    resolver: &'a mut dyn Resolver,
    pending: Pending,
    loaded: HashMap<String, Arc<Script>>,
    /// The sources that are waiting for a module, outermost first.
    importers: Vec<Arc<Source>>,
}

impl Loader<'_> {
    /// Modules load before their importer is checked, so that their nesting does not add up.
    fn load(
        &mut self,
        role: Role,
        source: &Arc<Source>,
        scope: &mut Scope<Ty>,
    ) -> Result<(Arc<Script>, Vec<usize>)> {
        let parsed = parse(source, &|name| scope.get(name).is_some())?;
        self.importers.push(Arc::clone(source));
        for import in &parsed.imports {
            let module = self.import(source, import)?;
            import.module.get_or_init(|| module);
        }
        self.importers.pop();
        let mut checker = Checker {
            types: self.types,
            scope,
            pending: &mut self.pending,
            source,
        };
        let marks = checker.script(&parsed.script, role)?;
        Ok((Arc::new(parsed.script), marks))
    }

    fn import(&mut self, importer: &Arc<Source>, import: &Import) -> Result<Arc<Script>> {
        let refuse = |message: String| Diagnostic::new(message).at(importer, import.span);
        let found = self.resolver.resolve(importer, &import.path);
        let source =
            found.map_err(|reason| refuse(format!("cannot use {}: {reason}", import.path)))?;
        if let Some(module) = self.loaded.get(source.name()) {
            return Ok(Arc::clone(module));
        }
        if let Some(first) = self
            .importers
            .iter()
            .position(|open| open.name() == source.name())
        {
            let cycle: Vec<_> = self.importers[first..]
                .iter()
                .chain([&source])
                .map(|open| open.name())
                .collect();
            let error = refuse(format!(
                "these modules form a cycle: {}",
                cycle.join(" uses ")
            ));
            return Err(error.help("move what they share into a module of its own"));
        }
        if self.importers.len() > MAX_NESTING {
            return Err(refuse(format!(
                "modules nest deeper than the limit of {MAX_NESTING}"
            )));
        }
        let (module, _) = self
            .load(Role::Module, &source, &mut Scope::default())
            .map_err(|error| {
                let used_at = format!("used at {}:{}", importer.name(), importer.line(import.span));
                let error = error.incomplete(false);
                if self
                    .importers
                    .first()
                    .is_some_and(|first| Arc::ptr_eq(first, importer))
                {
                    error.note(used_at)
                } else {
                    error
                }
            })?;
        self.loaded
            .insert(source.name().to_owned(), Arc::clone(&module));
        Ok(module)
    }
}
