//! Job control. A line typed at the prompt runs on a thread of its own, with its programs in one
//! process group, so Ctrl-Z suspends the whole line: its redirects and clean-ups wait for `fg`.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firn_grant::internal::messages::escaped;
use firn_process::terminal::{self, Modes};
use firn_process::{Group, Pid, Signal};
use firn_sandbox::Child;
use rustix::process::kill_process_group;
use rustix::stdio::stderr;

use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::value::Value;
use crate::{locked, new_thread};

/// How long the rest of a line has to stop after its first program has. Some programs never do.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// Which process group programs run in.
#[derive(Clone)]
pub(crate) enum Grouping {
    /// firn's own, so that they share its terminal and its signals.
    Shared,
    /// One for each program.
    Apart,
    /// That of a line typed at the prompt.
    Job(Arc<PromptJob>),
}

/// One line typed at the prompt.
pub(crate) struct PromptJob {
    text: String,
    cancel: Cancel,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The process group, and how many of the line's programs are in it.
    group: Option<(Pid, usize)>,
    /// How many of them have stopped since the job last had the terminal.
    stopped: usize,
    /// The job's terminal settings, kept while it is suspended.
    modes: Modes,
    outcome: Option<Result<Value>>,
}

impl State {
    fn is_suspended(&self) -> bool {
        self.stopped > 0
    }

    fn is_running(&self) -> bool {
        !self.is_suspended() && self.outcome.is_none()
    }
}

impl PromptJob {
    /// Launches a program into the job's group, which is made and given the terminal if need be.
    pub(super) fn enter(&self, launch: impl Fn(Group) -> Result<Child>) -> Result<(Child, Pid)> {
        let mut state = self.wait_while(|state| state.is_suspended());
        let (leader, members) = state.group.unzip();
        // Joining fails if the group's last member has just ended.
        let joined = leader.and_then(|leader| {
            Some((
                launch(Group::Join(leader.as_raw_pid().unsigned_abs())).ok()?,
                leader,
            ))
        });
        let (child, leader) = match joined {
            Some(joined) => joined,
            None => match launch(Group::Foreground) {
                Ok(child) => {
                    let leader = child.pid();
                    (child, leader)
                }
                Err(error) => {
                    let _ = leader.map_or_else(terminal::take_back, terminal::give);
                    return Err(error);
                }
            },
        };
        state.group = Some((leader, members.unwrap_or(0) + 1));
        Ok((child, leader))
    }

    pub(super) fn leave(&self) {
        let mut state = locked(&self.state);
        state.group = state
            .group
            .map(|(leader, members)| (leader, members - 1))
            .filter(|(_, members)| *members > 0);
        if state.group.is_none() && !state.is_suspended() {
            let _ = terminal::take_back();
        }
        self.changed.notify_all();
    }

    pub(super) fn suspend(&self) {
        locked(&self.state).stopped += 1;
        self.changed.notify_all();
    }

    /// A program that has not stopped yet may still read what is typed, or set the terminal's modes.
    fn wait_for_stragglers<'a>(&self, state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let is_stopping = |state: &mut State| {
            let members = state.group.map_or(0, |(_, members)| members);
            (1..members).contains(&state.stopped)
        };
        let waited = self
            .changed
            .wait_timeout_while(state, TIME_TO_STOP, is_stopping);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn resume(&self) {
        let mut state = locked(&self.state);
        std::mem::take(&mut state.modes).restore();
        if let Some((leader, _)) = state.group {
            let _ = terminal::give(leader);
            let _ = kill_process_group(leader, Signal::CONT);
        }
        state.stopped = 0;
        self.changed.notify_all();
    }

    fn wait_while(&self, condition: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_while(locked(&self.state), condition)
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// The line that has the terminal, and those that were suspended, the latest last.
#[derive(Default)]
pub(crate) struct JobTable {
    foreground: Mutex<Option<Cancel>>,
    suspended: Mutex<Vec<(usize, Arc<PromptJob>)>>,
}

impl JobTable {
    /// Runs `work` as a job, until it ends or is suspended.
    pub(crate) fn run(
        &self,
        text: &str,
        cancel: Cancel,
        work: impl FnOnce(Arc<PromptJob>) -> Result<Value> + Send + 'static,
    ) -> Result<Value> {
        terminal::begin_job_control();
        let job = Arc::new(PromptJob {
            text: escaped(text.trim()),
            cancel,
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        self.attend(&job, None, || {
            let job = job.clone();
            let thread = new_thread().spawn(move || {
                let outcome = work(job.clone());
                locked(&job.state).outcome = Some(outcome);
                job.changed.notify_all();
            });
            Ok(thread.map(drop)?)
        })
    }

    pub(crate) fn bring_back(&self, number: Option<usize>) -> Result<Value> {
        let mut suspended = locked(&self.suspended);
        let position = suspended
            .iter()
            .rposition(|(its, _)| number.is_none_or(|number| number == *its));
        let position = position
            .ok_or_else(|| Error::new("there is no such job").with_help("`jobs` lists them"))?;
        let (number, job) = suspended.remove(position);
        drop(suspended);
        self.attend(&job, Some(number), || {
            job.resume();
            Ok(())
        })
    }

    fn attend(
        &self,
        job: &Arc<PromptJob>,
        number: Option<usize>,
        start: impl FnOnce() -> Result<()>,
    ) -> Result<Value> {
        let modes = Modes::save();
        let outer = locked(&self.foreground).replace(job.cancel.clone());
        let started = start();
        let state = job.wait_while(|state| started.is_ok() && state.is_running());
        let mut state = job.wait_for_stragglers(state);
        *locked(&self.foreground) = outer;
        started?;
        let _ = terminal::take_back();
        if let Some(outcome) = state.outcome.take() {
            // A program that was killed had no chance to put the terminal back.
            if outcome
                .as_ref()
                .is_err_and(|error| error.status() > 128 || error.is_overrun())
            {
                modes.restore();
            }
            return outcome;
        }
        state.modes = Modes::save();
        modes.restore();
        let mut suspended = locked(&self.suspended);
        let number = number.unwrap_or_else(|| {
            suspended
                .iter()
                .map(|(number, _)| number + 1)
                .max()
                .unwrap_or(1)
        });
        suspended.push((number, job.clone()));
        let _ = rustix::io::write(stderr(), format!("\n{}", describe(number, job)).as_bytes());
        Err(Error::interrupted(Signal::TSTP))
    }

    pub(crate) fn list(&self) -> String {
        locked(&self.suspended)
            .iter()
            .map(|(number, job)| describe(*number, job))
            .collect()
    }

    pub(crate) fn count(&self) -> usize {
        locked(&self.suspended).len()
    }

    pub(super) fn foreground(&self) -> Option<Cancel> {
        locked(&self.foreground).clone()
    }

    /// Ends every suspended job, and waits for its clean-ups.
    pub(crate) fn end_all(&self) {
        for (_, job) in std::mem::take(&mut *locked(&self.suspended)) {
            job.cancel.stop(Signal::HUP);
            job.resume();
            drop(job.wait_while(|state| state.is_running()));
        }
    }
}

fn describe(number: usize, job: &PromptJob) -> String {
    format!("[{number}] stopped  {}\n", job.text)
}
