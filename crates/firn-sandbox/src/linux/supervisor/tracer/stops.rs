//! The keeper's side of tracing: seizing threads, and sending them on from each stop.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::io::{Errno, Result};
use rustix::process::{Pid, WaitStatus};

use super::requests::{Need, Request, Task, Threads, Traced, Tracing};
use super::tracee::Tracee;
use crate::linux::failure::Failure;
use crate::linux::keeper_requests::{self, RequestQueue};
use crate::linux::plan::Plan;
use crate::linux::supervisor::caller::Procfs;

/// How long a thread that was let go for a debugger is left for it to attach to.
const LEFT_FOR: Duration = Duration::from_secs(5);
const AT_CALL: i32 = libc::SIGTRAP | 0x80;
const EVENT_STOP: i32 = 128;

pub(in crate::linux) struct Tracer {
    queue: RequestQueue<Request>,
    seized: Seized,
    /// The plan that the filter was built from.
    plan: Arc<Plan>,
    /// What commands see as `/`, whose `/proc` knows them by the keeper's ids.
    root: Arc<OwnedFd>,
    procfs: OnceCell<Result<Procfs>>,
}

struct Seized {
    threads: Arc<Threads>,
    released: HashMap<i32, Instant>,
}

/// What a parent would hear of a child that nobody traced.
#[derive(Clone, Copy)]
pub(in crate::linux) enum ChildEvent {
    Stopped(i32),
    Ended(i32),
}

impl Tracer {
    pub(in crate::linux) fn new(
        plan: Arc<Plan>,
        root: Arc<OwnedFd>,
    ) -> std::result::Result<(Self, Tracing), Failure> {
        let (keeper, queue) = keeper_requests::open()?;
        let threads = Arc::<Threads>::default();
        let tracer = Self {
            queue,
            seized: Seized {
                threads: Arc::clone(&threads),
                released: HashMap::new(),
            },
            plan,
            root,
            procfs: OnceCell::new(),
        };
        Ok((tracer, Tracing { keeper, threads }))
    }

    pub(in crate::linux) fn serve_requests(&mut self) -> std::result::Result<(), Failure> {
        self.queue.drain(|request| Ok(self.seized.serve(request)))
    }

    /// Takes all that the keeper's `wait` reports.
    pub(in crate::linux) fn hear(&mut self, id: Pid, status: WaitStatus) -> Option<ChildEvent> {
        let thread = Tracee(id.as_raw_pid());
        let Some(signal) = status.stopping_signal() else {
            self.seized.forget(thread.0);
            return Some(ChildEvent::Ended(status.as_raw()));
        };
        let event = status.as_raw() >> 16;
        // A new thread's first stop may come before its maker's.
        if event == 0 && !self.seized.threads.lock().contains_key(&thread.0) {
            return Some(ChildEvent::Stopped(signal));
        }
        // This fails only for a thread that has been killed.
        let _ = self.send_on(thread, event, signal);
        (event == EVENT_STOP && signal != libc::SIGTRAP).then_some(ChildEvent::Stopped(signal))
    }

    fn send_on(&mut self, thread: Tracee, event: i32, signal: i32) -> Result<()> {
        if event == libc::PTRACE_EVENT_EXEC {
            // Its handlers have gone, and so have its other threads.
            self.seized.forget(thread.subject_of_event()?);
            self.seized.forget(thread.0);
            return thread.detach(0);
        }
        let threads = Arc::clone(&self.seized.threads);
        let mut threads = threads.lock();
        if ![0, EVENT_STOP].contains(&event) {
            // So that a debugger which is quick to attach to it finds it here.
            let new = Tracee(thread.subject_of_event()?);
            if !threads.contains_key(&new.0) && new.is_still_ours() {
                threads.insert(new.0, Traced::default());
            }
        }
        let traced = threads.entry(thread.0).or_default();
        let is_leaving = matches!(traced.task, Some(Task::Release));
        let delivered = (event == 0 && signal != AT_CALL).then_some(signal);
        traced.is_stopped = event == EVENT_STOP && signal != libc::SIGTRAP;
        if let Some(deferral) = traced.interruptions.deferral {
            traced.interruptions.deferral = match delivered {
                Some(_) => deferral.at_signal(),
                None if signal == AT_CALL => deferral.at_call(thread)?,
                None => Some(deferral),
            };
            // The call that it was for is trapped again.
            traced.task.take_if(|_| !is_leaving);
        } else if (delivered.is_some() || (is_leaving && event == EVENT_STOP && !traced.is_stopped))
            && let Ok(procfs) = self.procfs()
        {
            let _ = (traced.interruptions).undo(thread, delivered, &self.plan, procfs);
        }
        let deferral = traced.interruptions.deferral;
        match traced.task.take() {
            Some(Task::Release) => {
                deferral.map_or(Ok(()), |deferral| deferral.end(thread))?;
                let detached = thread.detach(delivered.unwrap_or(0));
                drop(threads);
                self.seized.forget(thread.0);
                detached
            }
            _ if traced.is_stopped => thread.stay_stopped(),
            _ if deferral.is_some() => thread.resume_until_skipped_call(delivered.unwrap_or(0)),
            // A handler could do anything first. The call is trapped again if it is repeated.
            Some(Task::Redirect(redirect)) if delivered.is_none() => {
                let redirect = match signal {
                    AT_CALL => redirect.advance(thread).ok().flatten().map(Box::new),
                    _ => Some(redirect),
                };
                traced.task = redirect.map(Task::Redirect);
                match traced.task {
                    Some(_) => thread.resume_until_call(),
                    None => thread.resume(0),
                }
            }
            _ => thread.resume(delivered.unwrap_or(0)),
        }
    }

    fn procfs(&self) -> Result<&Procfs> {
        let opened = self.procfs.get_or_init(|| Procfs::under(&*self.root));
        opened.as_ref().map_err(|errno| *errno)
    }
}

impl AsFd for Tracer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue.as_fd()
    }
}

impl Seized {
    fn serve(&mut self, request: Request) -> Result<()> {
        let mut threads = self.threads.lock();
        self.released.retain(|_, when| when.elapsed() < LEFT_FOR);
        let (id, task) = match request {
            Request::Seize(ids, need) => {
                let ids = ids
                    .into_iter()
                    .filter(|id| need == Need::AtOnce || !self.released.contains_key(id));
                let seized = ids.filter(|id| Tracee(*id).seize().is_ok());
                threads.extend(seized.map(|id| (id, Traced::default())));
                return Ok(());
            }
            Request::Redirect(id, redirect) => (id, Task::Redirect(redirect)),
            Request::Release(id) => (id, Task::Release),
        };
        let traced = threads.get_mut(&id).ok_or(Errno::PERM)?;
        if traced.task.is_some() {
            return Err(Errno::BUSY);
        }
        Tracee(id).interrupt()?;
        if matches!(task, Task::Release) {
            self.released.insert(id, Instant::now());
        }
        traced.task = Some(task);
        Ok(())
    }

    fn forget(&self, thread: i32) {
        if self.threads.lock().remove(&thread).is_some() {
            self.threads.one_has_left.notify_all();
        }
    }
}
