//! The supervisor's threads.
//!
//! The kernel wakes every thread that waits for a call, so only one does. A watchman adds a thread
//! whenever calls queue up behind a slow one, and interrupts a wait when its caller has a signal.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use firn_process::signals::{self, SignalSet};
use rustix::io::{Errno, Result};

use super::Supervisor;
use super::call::only_looks;
use super::caller::Caller;
use super::listener::Reply;
use crate::linux::fork;

const TICK: Duration = Duration::from_millis(2);
/// How often a waiting caller's signals are looked at.
const PATIENCE: Duration = Duration::from_millis(10);
/// After this many ticks without a call, the watchman sleeps until the next.
const IDLE_TICKS: u32 = 50;
const MOST_WORKERS: usize = 1024;

#[derive(Default)]
pub(super) struct Crew {
    posts: Mutex<Vec<Arc<Post>>>,
    receiving: AtomicUsize,
    received: AtomicU64,
    /// Whether the watchman is ticking.
    watched: AtomicBool,
    /// Whether there is a watchman, awake or not.
    hired: Mutex<bool>,
    alarm: Condvar,
}

/// One worker's state, as the watchman sees it.
pub(super) struct Post {
    thread: libc::pthread_t,
    wait: Mutex<Option<Wait>>,
}

/// A call that may block.
struct Wait {
    id: u64,
    caller: i32,
    /// When the watchman last looked at it.
    seen: Option<Instant>,
    /// Whether a signal for the whole process was pending then.
    shared_signal: bool,
    interruption: Option<Interruption>,
}

#[derive(Clone, Copy)]
enum Interruption {
    /// The caller's own thread will take the signal.
    Certain,
    /// Another of its threads may, so the kernel cannot be asked to restart the call.
    Likely,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Answers calls until another thread is free to.
pub(super) fn work(supervisor: &Arc<Supervisor>) {
    let crew = &supervisor.crew;
    let post = Arc::new(Post {
        // SAFETY: `pthread_self` has no preconditions.
        thread: unsafe { libc::pthread_self() },
        wait: Mutex::new(None),
    });
    lock(&crew.posts).push(Arc::clone(&post));
    SignalSet::of(&[libc::SIGRTMIN()]).mask(libc::SIG_UNBLOCK);
    while crew
        .receiving
        .compare_exchange(0, 1, SeqCst, SeqCst)
        .is_ok()
    {
        let received = supervisor.listener.receive();
        crew.receiving.store(0, SeqCst);
        match received {
            Ok(notification) => {
                crew.received.fetch_add(1, SeqCst);
                // Many commands make no trapped call but their own `exec`, and need no watchman.
                if !crew.watched.load(SeqCst) && !only_looks(&notification) {
                    rouse_watchman(supervisor);
                }
                supervisor.answer(&notification, &post);
            }
            Err(_) if supervisor.listener.is_deserted() => break,
            Err(_) => {}
        }
    }
    lock(&crew.posts).retain(|other| !Arc::ptr_eq(other, &post));
}

fn rouse_watchman(supervisor: &Arc<Supervisor>) {
    let crew = &supervisor.crew;
    let mut hired = lock(&crew.hired);
    if !*hired {
        signals::catch_in_vain(libc::SIGRTMIN(), 0);
        let supervisor = Arc::clone(supervisor);
        *hired = fork::vital_thread(move || watch(&supervisor)).is_ok();
    }
    crew.watched.store(*hired, SeqCst);
    crew.alarm.notify_one();
}

fn watch(supervisor: &Arc<Supervisor>) {
    let crew = &supervisor.crew;
    let (mut last_received, mut idle_ticks) = (0, 0);
    loop {
        std::thread::sleep(TICK);
        let posts = lock(&crew.posts).clone();
        posts.iter().for_each(|post| post.look_in(supervisor));
        if crew.receiving.load(SeqCst) == 0
            && posts.len() < MOST_WORKERS
            && supervisor.listener.has_backlog()
        {
            let supervisor = Arc::clone(supervisor);
            let _ = fork::vital_thread(move || work(&supervisor));
        }
        let received = crew.received.load(SeqCst);
        let is_idle = || {
            crew.received.load(SeqCst) == last_received
                && crew.receiving.load(SeqCst) == lock(&crew.posts).len()
        };
        idle_ticks = if is_idle() { idle_ticks + 1 } else { 0 };
        if idle_ticks > IDLE_TICKS {
            let hired = lock(&crew.hired);
            crew.watched.store(false, SeqCst);
            // A call that arrived just now may have seen the watchman still awake.
            if is_idle() {
                drop(crew.alarm.wait_while(hired, |_| !crew.watched.load(SeqCst)));
            }
            crew.watched.store(true, SeqCst);
        }
        last_received = received;
    }
}

impl Post {
    /// Makes a call that may block, and that ends as the caller's own would if a signal arrives.
    pub(super) fn interruptibly(
        &self,
        caller: &Caller<'_>,
        call: impl FnOnce() -> Result<Reply>,
    ) -> Result<Reply> {
        *lock(&self.wait) = Some(Wait {
            id: caller.id,
            caller: caller.thread,
            seen: None,
            shared_signal: false,
            interruption: None,
        });
        let outcome = call();
        let Some(interruption) = lock(&self.wait).take().and_then(|wait| wait.interruption) else {
            return outcome;
        };
        // Takes delivery of a signal that came too late, before it can disturb the reply.
        std::thread::yield_now();
        match (outcome, interruption) {
            (Err(Errno::INTR), Interruption::Certain) => Ok(Reply::Restart),
            (outcome, _) => outcome,
        }
    }

    fn look_in(&self, supervisor: &Supervisor) {
        let mut wait = lock(&self.wait);
        let Some(wait) = wait.as_mut() else { return };
        if wait.seen.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
            return;
        }
        wait.seen = Some(Instant::now());
        wait.interruption = wait
            .interruption
            .or_else(|| pending_signal(supervisor, wait));
        if wait.interruption.is_some() {
            // SAFETY: the thread is alive, as it clears its wait under this lock before it can end.
            unsafe { libc::pthread_kill(self.thread, libc::SIGRTMIN()) };
        }
    }
}

fn pending_signal(supervisor: &Supervisor, wait: &mut Wait) -> Option<Interruption> {
    if !supervisor.listener.is_waiting(wait.id) {
        return Some(Interruption::Likely);
    }
    let status = supervisor.procfs.status(wait.caller).ok()?;
    let blocked = status.number("SigBlk", 16).ok()?;
    let has = |set| {
        status
            .number(set, 16)
            .is_ok_and(|pending| pending & !blocked != 0)
    };
    let process = status.number("Tgid", 10).ok()? as i32;
    let is_stopping = || {
        supervisor
            .procfs
            .status(process)
            .is_ok_and(|first| first.is_stopped())
    };
    let was_shared = std::mem::replace(&mut wait.shared_signal, has("ShdPnd"));
    if has("SigPnd") || (wait.shared_signal && status.has_one_thread()) || is_stopping() {
        return Some(Interruption::Certain);
    }
    // Another thread would have taken it since the last look, and the kernel prefers the first.
    (was_shared && wait.shared_signal).then_some(if process == wait.caller {
        Interruption::Certain
    } else {
        Interruption::Likely
    })
}
