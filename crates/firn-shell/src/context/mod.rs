//! What is in force where a command runs: grants, directory, environment and handlers.

mod bases;
mod budget;
mod files;
mod own_place;
mod scratch;
mod shared;
mod sources;
mod spare_threads;
mod tracer;
mod trail;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use firn_grant::internal::authoring::Authorship;
use firn_grant::internal::enforcer::Limits;
use firn_grant::internal::messages::word;
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy, Refusal, Request, Verb};
use firn_sandbox::internal::Budget;

pub(crate) use self::files::{Replacement, null_device};
use self::own_place::LastOwnPlace;
pub(crate) use self::scratch::Scratch;
pub(crate) use self::shared::{Prepare, RefusalHook, Shared};
pub(crate) use self::spare_threads::SpareThreads;
pub(crate) use self::tracer::{TraceHook, Tracer};
pub use self::trail::TrailHook;
pub(crate) use self::trail::{Trail, observer};
use crate::editor::Editor;
use crate::error::{CallSite, Error, Result};
use crate::limits::GRANT_DEPTH;
use crate::process::Grouping;
use crate::value::{Fields, Value};

/// Cheap to clone: a scope keeps the one outside it, and a worker takes its own.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) shared: Arc<Shared>,
    authority: Arc<Authority>,
    pub(crate) cwd: Arc<Path>,
    pub(crate) env: Arc<BTreeMap<OsString, OsString>>,
    pub(crate) handlers: Option<Arc<Handlers>>,
    pub(crate) trail: Option<Arc<Trail>>,
    pub(crate) grouping: Grouping,
    /// The innermost of those that hold the stack's limits.
    pub(crate) budget: Option<Budget>,
    /// Set inside `within [jobs: N]`.
    pub(crate) spare_threads: Option<SpareThreads>,
    /// How many pipelines and workers it lies inside.
    pub(crate) nesting: usize,
}

/// The scratch joins a stack only once it exists, so that most sandboxes need not hold it.
struct Authority {
    stack: GrantStack,
    with_scratch: OnceLock<GrantStack>,
    own_place: LastOwnPlace,
}

/// What is left to do about a layer that has been added.
pub(crate) struct AddedLayer {
    pub(crate) warnings: Vec<String>,
    pub(crate) limits: Limits,
    pub(crate) origin: Origin,
}

/// The handlers of one `within`.
pub(crate) struct Handlers {
    pub(crate) named: Fields,
    pub(crate) fallback: Option<Value>,
    pub(crate) outer: Option<Arc<Handlers>>,
}

impl Handlers {
    /// The innermost scope that handles this program.
    pub(crate) fn find<'h>(innermost: Option<&'h Arc<Self>>, name: &str) -> Option<&'h Arc<Self>> {
        let mut scopes = std::iter::successors(innermost, |scope| scope.outer.as_ref());
        scopes.find(|scope| scope.named.contains_key(name) || scope.fallback.is_some())
    }
}

impl Authority {
    fn new(stack: GrantStack) -> Arc<Self> {
        Arc::new(Self {
            stack,
            with_scratch: OnceLock::new(),
            own_place: LastOwnPlace::default(),
        })
    }
}

impl Context {
    pub(crate) fn new(
        shared: Shared,
        stack: GrantStack,
        cwd: Arc<Path>,
        env: BTreeMap<OsString, OsString>,
    ) -> Self {
        Self {
            shared: Arc::new(shared),
            authority: Authority::new(stack),
            cwd,
            env: Arc::new(env),
            handlers: None,
            trail: None,
            grouping: Grouping::Apart,
            budget: None,
            spare_threads: None,
            nesting: 0,
        }
    }

    pub(crate) fn stack(&self) -> &GrantStack {
        let Authority {
            stack,
            with_scratch,
            ..
        } = &*self.authority;
        match self.shared.scratch.path() {
            Some(scratch) if stack.session_scratch().is_none() => {
                with_scratch.get_or_init(|| stack.with_session_scratch(scratch))
            }
            _ => stack,
        }
    }

    /// Takes on a stack that has more layers. The variables that only those withhold go: any other
    /// that is here is firn's own, or the script's.
    pub(crate) fn narrow_to(&mut self, stack: GrantStack) {
        let known = self.authority.stack.layers().len();
        let mut added = stack.layers().iter().skip(known);
        if added.any(|layer| layer.policy.hides_variables() || layer.policy.lists_secrets()) {
            stack.narrow_environment(known, Arc::make_mut(&mut self.env));
        }
        self.authority = Authority::new(stack);
    }

    /// Adds a layer, frozen here and now. A computed one may be a built-in base, with its rules.
    pub(crate) fn restrict(
        &mut self,
        record: &Data,
        is_computed: bool,
        site: &CallSite,
    ) -> Result<AddedLayer> {
        if self.authority.stack.layers().len() >= GRANT_DEPTH {
            return Err(
                Error::new("grants inside one another passed the depth limit of 4,096")
                    .with_help("put the grant around the recursive function, not inside it"),
            );
        }
        let is_base = is_computed && self.shared.bases.gave(record, &self.cwd)?;
        let anchors = match is_base {
            true => self.anchors().for_built_in(),
            false => self.anchors(),
        };
        let (mut policy, mut warnings) = Policy::decode(record, &anchors)
            .map_err(|error| Error::new(error.message()).with_help(error.hint()))?;
        if is_base {
            policy = policy.guarding_credentials();
        }
        let (file, line) = (site.source.name(), site.source.line(site.span));
        let origin = Origin::new("the grant at")
            .with_file(file)
            .with_line(line as u32);
        let authorship = Authorship::Text(site.source.text());
        let limits = policy.limits();
        let (stack, doubts) =
            (self.authority.stack).push_doubting(policy, origin.clone(), &anchors, authorship);
        warnings.extend(doubts);
        let outer = self.authority.stack.layers().len();
        if is_base && stack.takes_home_for_the_project(stack.layers().len() - 1, &anchors) {
            return Err(Error::new(
                "this grant would let all of home be written, as that is where it starts",
            )
            .with_help("enter a project first, and `use` the profile there"));
        }
        let sealed = stack.sealing(outer, |name| self.variable(name).map(OsStr::to_owned));
        let (stack, doubts) = sealed.map_err(|error| Error::new(error.to_string()))?;
        warnings.extend(doubts);
        self.narrow_to(stack);
        let warnings = warnings.iter().filter(|warning| !warning.is_routine());
        let shown = |warning| format!("firn: warning: {file}:{line}: {warning}\n");
        Ok(AddedLayer {
            warnings: warnings.map(shown).collect(),
            limits,
            origin,
        })
    }

    pub(crate) fn anchors(&self) -> FreezeCtx {
        let scoped = FreezeCtx::new(&*self.cwd, &*self.env);
        let own = self.shared.own_variables.iter();
        own.fold(scoped, |anchors, (name, value)| {
            anchors.with_var(name, value)
        })
    }

    pub(crate) fn require(&self, verb: Verb) -> Result<()> {
        self.stack()
            .judge(Request::Verb(verb))
            .map_err(|refusal| self.refused(&refusal))
    }

    /// Every refusal becomes a failure here, so that none is missing from a trail.
    pub(crate) fn refused(&self, refusal: &Refusal) -> Error {
        if let Some(trail) = &self.trail {
            trail.record(refusal.request(), refusal);
        }
        if let Some(hook) = &self.shared.on_refusal {
            hook(refusal);
        }
        Error::refusal(refusal)
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub(crate) fn set_variable(&mut self, name: &str, value: &str) -> Result<()> {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err(Error::new(format!(
                "{} cannot be the name of a variable",
                word(name)
            )));
        }
        if value.contains('\0') {
            return Err(Error::new(format!(
                "the variable {} cannot hold a NUL character",
                word(name)
            )));
        }
        if let Some(tracer) = &self.shared.tracer {
            tracer.note_variable(name, value);
        }
        Arc::make_mut(&mut self.env).insert(name.into(), value.into());
        Ok(())
    }

    /// Goes back to the context outside a scope. A `cd` inside it lasts unless the scope had its
    /// own directory.
    pub(crate) fn restore(&mut self, outer: Self, with_directory: bool) {
        let inner = std::mem::replace(self, outer);
        if !with_directory {
            self.cwd = inner.cwd;
        }
    }

    pub(crate) fn editor(&self) -> Result<&dyn Editor> {
        let editor = self.shared.editor.as_deref();
        editor.ok_or_else(|| {
            Error::new("there is no line editor here: this works only at the prompt")
        })
    }
}
