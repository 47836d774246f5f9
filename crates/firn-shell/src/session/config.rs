//! What a session starts from.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use firn_grant::GrantStack;
use firn_sandbox::internal::Residents;

use crate::context::{Context, Prepare, RefusalHook, Scratch, Shared, TraceHook, Tracer};
use crate::editor::Editor;
use crate::source::Library;
use crate::surroundings::as_text;

/// What a [`Session`](super::Session) starts from.
pub struct Config {
    /// The authority outside any `grant`.
    pub stack: GrantStack,
    /// The working directory, which is absolute.
    pub cwd: PathBuf,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// What `args` gives.
    pub args: Vec<String>,
    /// What `use 'firn:NAME'` loads.
    pub library: Library,
    /// Sets the enforcer, the gateway or an observer.
    pub prepare: Option<Prepare>,
    /// For `--explain` and `--audit`.
    pub on_refusal: Option<RefusalHook>,
    /// For `--trace`.
    pub trace: Option<TraceHook>,
    /// The line editor, at a prompt.
    pub editor: Option<Arc<dyn Editor>>,
    /// The envelopes that its programs share, perhaps with others.
    pub residents: Residents,
}

impl Config {
    /// With this process's environment, and no arguments, library or hooks.
    pub fn new(stack: GrantStack, cwd: PathBuf) -> Self {
        Self {
            stack,
            cwd,
            env: std::env::vars_os().collect(),
            args: Vec::new(),
            library: |_| None,
            prepare: None,
            on_refusal: None,
            trace: None,
            editor: None,
            residents: Residents::default(),
        }
    }

    pub(super) fn into_context(self) -> Context {
        let env: BTreeMap<_, _> = self.env.into_iter().collect();
        let variable = |name| env.get(OsStr::new(name)).cloned();
        let temporary = variable("TMPDIR")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        let tracer = self.trace.map(Tracer::new).inspect(|tracer| {
            (as_text(&env).iter()).for_each(|(name, value)| tracer.note_variable(name, value));
        });
        let shared = Shared {
            args: self.args,
            bases: Default::default(),
            sources: Default::default(),
            own_variables: ["PATH", "TMPDIR"]
                .map(|name| (name, variable(name).unwrap_or_default())),
            tracer,
            prepare: self.prepare,
            on_refusal: self.on_refusal,
            editor: self.editor,
            residents: self.residents,
            scratch: match self.stack.session_scratch() {
                Some(hosts) => Scratch::borrowed(hosts.into()),
                None => Scratch::new(temporary.unwrap_or_else(|| "/tmp".into())),
            },
            workers: Default::default(),
            jobs: Default::default(),
            wound_up: Default::default(),
        };
        Context::new(shared, self.stack, self.cwd.into(), env)
    }
}
