//! Job control. A line typed at the prompt runs on a thread of its own, with its programs in one
//! process group, so Ctrl-Z suspends the whole line: its redirects and clean-ups wait for `fg`.

use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firn_grant::internal::escaped;
use firn_sandbox::Child;
use firn_sandbox::internal::{Group, own_group, take_terminal};
use rustix::process::{Pid, Signal, getpid, kill_process_group, setpgid};
use rustix::stdio::{stderr, stdin};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

use super::{Cancel, pid_of};
use crate::error::{Error, Result};
use crate::value::Value;
use crate::{locked, new_thread};

static CONTROLS_JOBS: AtomicBool = AtomicBool::new(false);

/// How long the rest of a line has to stop after its first program has. Some programs never do.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

pub(crate) struct Job {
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
    modes: Option<Termios>,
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

impl Job {
    /// Launches a program into the job's group, which is made and given the terminal if need be.
    pub(super) fn enter(&self, launch: impl Fn(Group) -> Result<Child>) -> Result<(Child, Pid)> {
        let mut state = self.wait_while(|state| state.is_suspended());
        let (leader, members) = state.group.unzip();
        // Joining fails if the group's last member has just ended.
        let joined =
            leader.and_then(|leader| Some((launch(Group::Join(raw(leader))).ok()?, leader)));
        let (child, leader) = match joined {
            Some(joined) => joined,
            None => match launch(Group::Foreground) {
                Ok(child) => {
                    let leader = pid_of(&child);
                    (child, leader)
                }
                Err(error) => {
                    give_terminal(leader.unwrap_or_else(shell_group));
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
            give_terminal(shell_group());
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
        set_modes(state.modes.take());
        if let Some((leader, _)) = state.group {
            give_terminal(leader);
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
pub(crate) struct Jobs {
    foreground: Mutex<Option<Cancel>>,
    suspended: Mutex<Vec<(usize, Arc<Job>)>>,
}

impl Jobs {
    /// Runs `work` as a job, until it ends or is suspended.
    pub(crate) fn run(
        &self,
        text: &str,
        cancel: Cancel,
        work: impl FnOnce(Arc<Job>) -> Result<Value> + Send + 'static,
    ) -> Result<Value> {
        CONTROLS_JOBS.store(true, Ordering::Relaxed);
        let job = Arc::new(Job {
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
        job: &Arc<Job>,
        number: Option<usize>,
        start: impl FnOnce() -> Result<()>,
    ) -> Result<Value> {
        let modes = tcgetattr(stdin()).ok();
        let outer = locked(&self.foreground).replace(job.cancel.clone());
        let started = start();
        let state = job.wait_while(|state| started.is_ok() && state.is_running());
        let mut state = job.wait_for_stragglers(state);
        *locked(&self.foreground) = outer;
        started?;
        give_terminal(shell_group());
        if let Some(outcome) = state.outcome.take() {
            // A program that was killed had no chance to put the terminal back.
            set_modes(modes.filter(|_| outcome.as_ref().is_err_and(|error| error.status() > 128)));
            return outcome;
        }
        state.modes = tcgetattr(stdin()).ok();
        set_modes(modes);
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

fn describe(number: usize, job: &Job) -> String {
    format!("[{number}] stopped  {}\n", job.text)
}

/// Lets a builtin read the terminal while a program of the same line has it.
pub(crate) fn with_terminal<T>(input: BorrowedFd<'_>, read: impl FnOnce() -> T) -> T {
    let holder = CONTROLS_JOBS
        .load(Ordering::Relaxed)
        .then(|| tcgetpgrp(input).ok())
        .flatten();
    let Some(holder) = holder.filter(|&holder| holder != shell_group()) else {
        return read();
    };
    give_terminal(shell_group());
    let result = read();
    give_terminal(holder);
    result
}

/// Whether this process's group has a terminal that one of its standard streams leads to.
pub(super) fn in_foreground() -> bool {
    [stdin(), rustix::stdio::stdout(), stderr()]
        .into_iter()
        .any(|fd| tcgetpgrp(fd).is_ok_and(|holder| Some(holder) == own_group()))
}

/// Waits to be in the foreground, in a group that the terminal can be given back to.
pub(super) fn claim_terminal() {
    // Setting the modes stops a background job.
    set_modes(tcgetattr(stdin()).ok());
    if own_group().is_none() && setpgid(None, None).is_ok() {
        give_terminal(getpid());
    }
}

fn shell_group() -> Pid {
    own_group().unwrap_or_else(getpid)
}

fn give_terminal(group: Pid) {
    let _ = take_terminal(raw(group));
}

pub(super) fn set_modes(modes: Option<Termios>) {
    if let Some(modes) = modes {
        let _ = tcsetattr(stdin(), OptionalActions::Drain, &modes);
    }
}

fn raw(pid: Pid) -> u32 {
    pid.as_raw_pid().unsigned_abs()
}
