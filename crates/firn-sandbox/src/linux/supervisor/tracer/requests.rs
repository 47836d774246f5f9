//! The supervisor's side of tracing.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::io::{Errno, Result};

use super::redirect::{Redirect, Replacement};
use super::restart::{Interruptions, Wait};
use crate::linux::keeper_requests::Requests;
use crate::linux::supervisor::caller::Caller;
use crate::linux::supervisor::listener::Reply;
use crate::linux::syscalls::{RawCall, TracingCall};

/// A thread cannot be let go while it sleeps deep in the kernel, or waits for its `vfork`.
const LONGEST_RELEASE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(in crate::linux) struct Tracing {
    pub(super) keeper: Requests<Request>,
    pub(super) threads: Arc<Threads>,
}

pub(super) enum Request {
    Seize(Vec<i32>, Need),
    Redirect(i32, Box<Redirect>),
    Release(i32),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    /// A thread that was let go for a debugger is left to it for a while.
    ForSignals,
    AtOnce,
}

/// The threads that are traced.
#[derive(Default)]
pub(super) struct Threads {
    traced: Mutex<HashMap<i32, Traced>>,
    pub(super) one_has_left: Condvar,
}

#[derive(Default)]
pub(super) struct Traced {
    pub(super) interruptions: Interruptions,
    pub(super) task: Option<Task>,
    /// By a signal, and until `SIGCONT`.
    pub(super) is_stopped: bool,
}

/// What a thread has been interrupted for.
pub(super) enum Task {
    Redirect(Box<Redirect>),
    Release,
}

impl Threads {
    pub(super) fn lock(&self) -> MutexGuard<'_, HashMap<i32, Traced>> {
        self.traced.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tracing {
    pub(in crate::linux::supervisor) fn answer(
        &self,
        call: TracingCall,
        caller: &Caller<'_>,
    ) -> Result<Reply> {
        match call {
            TracingCall::SetHandler { restarts: true } => {}
            // It fails if a debugger is there first.
            TracingCall::SetHandler { restarts: false } => _ = self.trace(caller, Need::ForSignals),
            TracingCall::TraceMe if self.release(caller.thread) => return Ok(Reply::Repeat),
            TracingCall::Attach(thread) if thread != caller.thread && self.release(thread) => {
                let threads = self.threads.lock();
                let is_traced = |threads: &mut HashMap<_, _>| threads.contains_key(&thread);
                let left = &self.threads.one_has_left;
                drop(left.wait_timeout_while(threads, LONGEST_RELEASE, is_traced));
            }
            TracingCall::SetRegisters(thread) if !caller.procfs().is_held_between_calls(thread) => {
                return Err(Errno::PERM);
            }
            TracingCall::TraceMe | TracingCall::Attach(_) | TracingCall::SetRegisters(_) => {}
        }
        Ok(Reply::HandBack)
    }

    /// The call that a thread is really making. Many AArch64 kernels show seccomp the first
    /// argument that a call had before a tracer changed it.
    pub(in crate::linux::supervisor) fn real_call(&self, thread: i32, shown: RawCall) -> RawCall {
        if !cfg!(target_arch = "aarch64") {
            return shown;
        }
        let threads = self.threads.lock();
        let substitute = match threads.get(&thread).and_then(|it| it.task.as_ref()) {
            Some(Task::Redirect(redirect)) => redirect.running(),
            Some(Task::Release) | None => None,
        };
        let is_shown = |it: &RawCall| it.number == shown.number;
        substitute.filter(is_shown).unwrap_or(shown)
    }

    /// Has the caller make `replacement`, and take its result for that of its own call.
    pub(in crate::linux::supervisor) fn redirect(
        &self,
        caller: &Caller<'_>,
        replacement: Replacement,
    ) -> Result<Reply> {
        self.trace(caller, Need::AtOnce)?;
        let redirect = Box::new(Redirect::new(caller.call, replacement));
        self.keeper
            .ask(Request::Redirect(caller.thread, redirect))?;
        Ok(Reply::Repeat)
    }

    /// Notes that a call has been received, so that its thread no longer waits for that.
    pub(in crate::linux::supervisor) fn note_received(&self, caller: &Caller<'_>) {
        self.note(caller, Wait::is_usual_for(caller.call));
    }

    /// Notes that a call may wait for something else, as the opening of a FIFO does.
    pub(in crate::linux::supervisor) fn note_wait(&self, caller: &Caller<'_>) {
        self.note(caller, true);
    }

    fn note(&self, caller: &Caller<'_>, may_wait: bool) {
        if let Some(traced) = self.threads.lock().get_mut(&caller.thread) {
            let wait = || Wait::new(caller.call, caller.thread, caller.procfs());
            traced.interruptions.wait = may_wait.then(wait);
        }
    }

    /// Whether a thread is to stop as soon as its call ends, which `/proc` does not show.
    pub(in crate::linux::supervisor) fn awaits_stop(&self, thread: i32, process: i32) -> bool {
        let threads = self.threads.lock();
        let is_leaving = |it: &Traced| matches!(it.task, Some(Task::Release));
        threads.get(&thread).is_some_and(is_leaving)
            || threads.get(&process).is_some_and(|first| first.is_stopped)
    }

    fn is_traced(&self, thread: i32) -> bool {
        self.threads.lock().contains_key(&thread)
    }

    /// A handler serves every thread of its process, so all are traced.
    fn trace(&self, caller: &Caller<'_>, need: Need) -> Result<()> {
        if self.is_traced(caller.thread) {
            return Ok(());
        }
        let mut seen = HashSet::new();
        // Those that are not traced yet may be starting others.
        loop {
            let mut threads = caller.procfs().threads_beside(caller.thread)?;
            threads.retain(|thread| seen.insert(*thread));
            if threads.is_empty() {
                return Ok(());
            }
            caller.confirm()?;
            let is_alone = seen.len() == 1;
            self.keeper.ask(Request::Seize(threads, need))?;
            if is_alone {
                return Ok(());
            }
        }
    }

    /// Returns whether the thread was traced.
    fn release(&self, thread: i32) -> bool {
        self.is_traced(thread) && self.keeper.ask(Request::Release(thread)).is_ok()
    }
}
