//! The evaluator: a stack machine whose calls, loops and scopes all live on the heap, so that no
//! script can overflow the native stack.

mod action;
mod arithmetic;
mod execute;
mod iterate;
mod par;
mod parallel;
mod pending;
mod redirect;
mod retry;
mod scopes;
mod structure;
mod trace;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use firn_lang::{Source, Span};

pub(crate) use self::arithmetic::arithmetic;
pub(crate) use self::iterate::Gather;
pub(crate) use self::pending::Pending;
use crate::context::Context;
use crate::error::{CallSite, Error, Result, no_authority};
use crate::limits::CALL_DEPTH;
use crate::meter::Meter;
use crate::streams::Streams;
use crate::surroundings::Surroundings;
use crate::value::{Function, Nested, Value};

/// Frames that firn itself puts around a script's calls, which do not count against it.
const OWN_FRAMES: usize = 8;
/// Each call may lie inside a few scopes or loops.
const SCOPES_PER_CALL: usize = 4;

pub(crate) struct Machine<'a> {
    pub(crate) world: World<'a>,
    pub(crate) streams: Streams,
    pub(crate) meter: Meter,
    stack: Vec<Value>,
    /// What happens to the next value or failure, innermost last.
    waiting: Vec<Waiting>,
    calls: usize,
    /// The command that is running.
    pub(crate) site: CallSite,
    modules: Modules,
    /// The value of a writer that streams.
    nothing: Value,
}

/// The bindings of each module that has run.
type Modules = Arc<Mutex<HashMap<ModuleKey, Value>>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct ModuleKey {
    name: String,
    /// A built-in profile describes the project that it is loaded in, so it runs once for each.
    directory: Option<Arc<Path>>,
}

pub(crate) enum World<'a> {
    /// No authority: only questions about the place.
    Profile(&'a dyn Surroundings),
    Shell(Context),
}

/// Which of a writer's streams become its value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Want {
    output: bool,
    errors: bool,
    /// What is captured is written as well.
    copy: bool,
}

impl Want {
    pub(crate) const STREAM: Self = Self {
        output: false,
        errors: false,
        copy: false,
    };
    pub(crate) const CAPTURE: Self = Self {
        output: true,
        ..Self::STREAM
    };
    pub(crate) const BOTH: Self = Self {
        copy: true,
        ..Self::CAPTURE
    };
}

pub(crate) enum Step {
    Run(Frame),
    /// Applies a function to this many values from the top of the stack.
    Call(Value, usize, Want),
    Done(Value),
}

impl Step {
    pub(crate) fn force(block: Value, want: Want) -> Self {
        Self::Call(block, 0, want)
    }
}

pub(crate) struct Frame {
    function: Arc<Function>,
    next: usize,
    base: usize,
    want: Want,
}

struct Waiting {
    pending: Pending,
    height: usize,
    /// Where its own failures are reported. A frame knows that itself.
    site: Option<CallSite>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(
        world: World<'a>,
        streams: Streams,
        meter: Meter,
        source: Arc<Source>,
    ) -> Self {
        Self {
            world,
            streams,
            meter,
            stack: Vec::new(),
            waiting: Vec::new(),
            calls: 0,
            site: CallSite {
                source,
                span: Span::default(),
            },
            modules: Arc::default(),
            nothing: "".into(),
        }
    }

    /// Runs a function to its end.
    pub(crate) fn call(
        &mut self,
        function: Value,
        args: impl IntoIterator<Item = Value>,
        want: Want,
    ) -> Result<Value> {
        let mut step = Ok(self.calling(function, args, want));
        loop {
            let result = match step {
                Ok(Step::Run(frame)) => {
                    step = self.execute(frame);
                    continue;
                }
                Ok(Step::Call(function, count, want)) => {
                    step = self.apply(function, count, want);
                    continue;
                }
                Ok(Step::Done(value)) => Ok(value),
                Err(error) => Err(error.at(&self.site.source, self.site.span)),
            };
            let Some(waiting) = self.waiting.pop() else {
                self.stack.clear();
                return result;
            };
            self.stack.truncate(waiting.height);
            if let Some(site) = waiting.site {
                self.site = site;
            }
            step = self.resume(waiting.pending, result);
        }
    }

    pub(crate) fn calling(
        &mut self,
        function: Value,
        args: impl IntoIterator<Item = Value>,
        want: Want,
    ) -> Step {
        let height = self.stack.len();
        self.stack.extend(args);
        Step::Call(function, self.stack.len() - height, want)
    }

    /// Arranges what is to happen once the work that starts next has ended.
    pub(crate) fn then(&mut self, pending: Pending) {
        self.then_at(self.stack.len(), pending);
    }

    fn then_at(&mut self, height: usize, pending: Pending) {
        let is_frame = matches!(pending, Pending::Return(_));
        self.calls += usize::from(is_frame);
        let site = (!is_frame).then(|| self.site.clone());
        self.waiting.push(Waiting {
            pending,
            height,
            site,
        });
    }

    fn apply(&mut self, value: Value, count: usize, want: Want) -> Result<Step> {
        self.meter.charge(1)?;
        let function = match value {
            Value::Function(function) => function,
            other if count == 0 => return Ok(Step::Done(other)),
            other => return Err(other.is_not("a function")),
        };
        let base = self.stack.len() - count;
        let parameters = match &*function {
            Function::Closure(closure) => closure.code().parameters,
            Function::Native(native) => native.parameters,
            Function::Partial(function, earlier) => {
                self.meter.charge(earlier.len())?;
                self.stack.splice(base..base, earlier.iter().cloned());
                return Ok(Step::Call(
                    Value::Function(function.clone()),
                    count + earlier.len(),
                    want,
                ));
            }
        };
        if count < parameters {
            let partial = Function::Partial(function, Nested(self.stack.split_off(base)));
            return Ok(Step::Done(partial.into()));
        }
        if count > parameters {
            self.meter.charge(count)?;
            let rest = self.stack.split_off(base + parameters);
            self.then_at(base, Pending::Apply(rest, want));
            return Ok(Step::Call(
                Value::Function(function),
                parameters,
                Want::CAPTURE,
            ));
        }
        if let Function::Native(native) = &*function {
            let args = self.stack.split_off(base);
            return self
                .builtin(native, &args, want)
                .map_err(|error| error.in_command(native.builtin.name()));
        }
        self.check_depth()?;
        Ok(Step::Run(Frame {
            function,
            next: 0,
            base,
            want,
        }))
    }

    fn check_depth(&self) -> Result<()> {
        if self.calls > CALL_DEPTH + OWN_FRAMES || self.waiting.len() > CALL_DEPTH * SCOPES_PER_CALL
        {
            return Err(Error::new("the call depth passed its limit of 100,000")
                .with_help("a call that is the last thing its block does takes no depth"));
        }
        Ok(())
    }

    fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    fn pop_many(&mut self, count: usize) -> Vec<Value> {
        self.stack.split_off(self.stack.len() - count)
    }

    pub(crate) fn surroundings(&self) -> &dyn Surroundings {
        match &self.world {
            World::Profile(surroundings) => *surroundings,
            World::Shell(context) => context,
        }
    }
}

impl World<'_> {
    /// The authority that it takes to do `deed`, which a profile does not have.
    pub(crate) fn context(&mut self, deed: &str) -> Result<&mut Context> {
        match self {
            Self::Shell(context) => Ok(context),
            Self::Profile(_) => Err(no_authority(deed)),
        }
    }
}
