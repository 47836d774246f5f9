//! The way in: source text to a checked script, with the modules that it uses.

use std::sync::Arc;

use crate::ast::Script;
use crate::check::{Review, Role};
use crate::diagnostic::Result;
use crate::loader::{Checked, Loader};
use crate::scope::Scope;
use crate::types::{Ty, Types};
use crate::{Findings, Resolver, Source};

/// What a file is checked as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Script,
    Profile,
}

/// All that the checker has to say about a source, whether or not it could run.
pub fn examine(source: &Arc<Source>, purpose: Purpose, resolver: &mut dyn Resolver) -> Findings {
    let role = match purpose {
        Purpose::Script => Role::Script,
        Purpose::Profile => Role::Profile,
    };
    Loader::new(resolver).findings(role, source)
}

/// Parses and checks a script. The error carries [all the others](crate::Diagnostic::all).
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
        let mark = self.scope.mark();
        let checked = Loader::new(resolver).verdict(role, source, &mut self.types, &mut self.scope);
        let closed = checked.and_then(|checked| {
            let mut bound = self.scope.since(mark).filter(|_| role == Role::Line);
            bound.try_for_each(|(_, ty)| self.types.close(ty))?;
            Ok(checked)
        });
        let Checked {
            script,
            marks,
            review,
        } = closed.inspect_err(|_| self.scope.leave(mark))?;
        (self.marks, self.review) = (marks, review);
        Ok(script)
    }
}
