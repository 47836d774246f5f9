//! This process's own run.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, SystemTime};
use std::{fs, io, mem};

use firn_grant::internal::enforcer::lossless;
use serde::{Deserialize, Serialize};

use crate::log::{Log, Wording};
use crate::{Desk, HeldBack, Logged, Refusal, locked};

/// How long the end of a run waits for those who follow its log to get the last lines.
const LAST_LINES: Duration = Duration::from_millis(500);
/// In bytes. A whole report of refusals fits.
const LONGEST_NOTICE: usize = 32 * 1024;

/// What a run is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct About {
    pub id: String,
    #[serde(with = "lossless")]
    pub cwd: PathBuf,
    #[serde(with = "lossless")]
    pub project: PathBuf,
    pub command: Vec<OsString>,
}

pub struct Run {
    pub(crate) about: About,
    pub(crate) started: SystemTime,
    pub(crate) desk: Option<Arc<dyn Desk>>,
    directory: Option<PathBuf>,
    pub(crate) state: Mutex<State>,
    pub(crate) state_changed: Condvar,
    pub(crate) watchers: AtomicUsize,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) stage: Stage,
    pub(crate) log: Log,
    /// How many are being sent the log.
    pub(crate) readers: usize,
    held_back: HeldBack,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) enum Stage {
    #[default]
    Unregistered,
    Registered(PathBuf),
    Ended,
}

impl Run {
    /// `directory` holds the entries of live runs. There is a `desk` if the run asks.
    pub fn new(about: About, directory: Option<PathBuf>, desk: Option<Arc<dyn Desk>>) -> Arc<Self> {
        Arc::new(Self {
            about,
            started: SystemTime::now(),
            desk,
            directory,
            state: Mutex::default(),
            state_changed: Condvar::new(),
            watchers: AtomicUsize::new(0),
        })
    }

    /// Makes the run known to its user's other commands. Once that has worked, later calls do
    /// nothing.
    pub fn register(self: &Arc<Self>) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if let stage @ Stage::Unregistered = &mut locked(&self.state).stage {
            let nowhere = || io::Error::other("neither HOME nor XDG_STATE_HOME is set");
            let directory = self.directory.as_deref().ok_or_else(nowhere)?;
            *stage = Stage::Registered(crate::linux::serve(self, directory)?);
        }
        Ok(())
    }

    /// Logs a refusal, unless one with this `identity` is there. Explaining is slow, so `explain` is
    /// called only when somebody will see it.
    pub fn refused(&self, identity: u64, explain: impl Fn() -> Option<Refusal> + Send + 'static) {
        self.log(identity, Box::new(move || explain().map(Logged::Refusal)));
    }

    /// Logs what firn would have said on a terminal that is in raw mode.
    pub fn hold_back(&self, text: &str) {
        let text = text[..text.floor_char_boundary(LONGEST_NOTICE)].trim_end();
        locked(&self.state).held_back.add(text);
        let identity = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        let notice = Logged::Notice(text.into());
        self.log(identity, Box::new(|| Some(notice)));
    }

    /// What was held back since the last call.
    pub fn take_held_back(&self) -> HeldBack {
        mem::take(&mut locked(&self.state).held_back)
    }

    /// Whether somebody is there to answer a question with a key.
    pub fn is_watched(&self) -> bool {
        self.watchers.load(Ordering::SeqCst) > 0
    }

    pub fn has_ended(&self) -> bool {
        locked(&self.state).stage == Stage::Ended
    }

    /// Removes the run's entry, for good.
    pub fn end(&self) {
        let mut state = locked(&self.state);
        if let Stage::Registered(entry) = mem::replace(&mut state.stage, Stage::Ended) {
            let _ = fs::remove_file(entry);
        }
        self.state_changed.notify_all();
        let is_read = |state: &mut State| state.readers > 0;
        drop((self.state_changed).wait_timeout_while(state, LAST_LINES, is_read));
    }

    fn log(&self, identity: u64, wording: Wording) {
        let mut state = locked(&self.state);
        if state.log.add(identity, wording) && state.readers > 0 {
            self.state_changed.notify_all();
        }
    }
}
