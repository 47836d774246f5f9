//! The supervisor's threads.
//!
//! The kernel wakes every thread that waits for a call, so only one does, or two for a crowd. A
//! crowd gets threads for all the processors. A monitor adds more whenever calls queue up behind slow
//! ones, and interrupts a wait when its caller has a signal. When threads have run out, a call that
//! waits for another is put aside and tried again.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use firn_process::signals::{self, SignalSet};
use rustix::io::{Errno, Result};
use rustix::thread::sched_getaffinity;

use super::caller::{Caller, Procfs};
use super::crowd::Crowd;
use super::listener::{Listener, Notification, Reply, Retry};
use super::reserve::Reserve;
use super::same_processor::Seat;
use super::tracer::Tracing;
use crate::linux::fork;
use crate::linux::syscalls::is_never_performed;
use crate::lock;

const TICK: Duration = Duration::from_millis(2);
/// How often a waiting caller's signals are looked at.
const PATIENCE: Duration = Duration::from_millis(10);
/// After this many ticks without a call, the monitor sleeps until the next.
const IDLE_TICKS: u32 = 50;
const MOST_WORKERS: usize = 1024;
/// A thread sleeps while its caller takes a descriptor, so one would leave a processor idle.
const WORKERS_PER_PROCESSOR: usize = 2;

type Answer = dyn Fn(&Notification, &Caller, &Worker) -> Result<Reply> + Send + Sync;

struct Pool {
    listener: Listener,
    procfs: Procfs,
    tracing: Tracing,
    answer: Box<Answer>,
    workers: Mutex<Vec<Arc<Worker>>>,
    put_aside: Mutex<Vec<PutAside>>,
    crowd: Crowd,
    most_for_a_crowd: usize,
    reserve: Reserve,
    /// The threads that are not resting.
    active: AtomicUsize,
    receiving: AtomicUsize,
    answering: AtomicUsize,
    received: AtomicU64,
    /// Whether the monitor is ticking.
    monitored: AtomicBool,
    /// Whether there is a monitor, awake or not.
    has_monitor: Mutex<bool>,
    alarm: Condvar,
}

/// One worker's state, as the monitor sees it.
pub(super) struct Worker {
    pool: Arc<Pool>,
    seat: Seat,
    wait: Mutex<Option<Wait>>,
}

struct PutAside {
    call: Notification,
    retry: Retry,
    wait: Wait,
}

/// A call that may block.
struct Wait {
    id: u64,
    caller: i32,
    /// When the monitor last looked at it.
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

/// Has `answer` reply to every call, on this thread at first.
pub(super) fn serve(
    listener: Listener,
    procfs: Procfs,
    tracing: Tracing,
    answer: impl Fn(&Notification, &Caller, &Worker) -> Result<Reply> + Send + Sync + 'static,
) {
    let processors = sched_getaffinity(None).map_or(1, |it| it.count() as usize);
    work(&Arc::new(Pool {
        listener,
        procfs,
        tracing,
        answer: Box::new(answer),
        workers: Mutex::default(),
        put_aside: Mutex::default(),
        crowd: Crowd::default(),
        most_for_a_crowd: WORKERS_PER_PROCESSOR * processors,
        reserve: Reserve::default(),
        active: AtomicUsize::new(1),
        receiving: AtomicUsize::new(0),
        answering: AtomicUsize::new(0),
        received: AtomicU64::new(0),
        monitored: AtomicBool::new(false),
        has_monitor: Mutex::new(false),
        alarm: Condvar::new(),
    }));
}

/// Answers calls until it has long been of no use.
fn work(pool: &Arc<Pool>) {
    let worker = Arc::new(Worker {
        pool: Arc::clone(pool),
        seat: Seat::of_this_thread(),
        wait: Mutex::new(None),
    });
    lock(&pool.workers).push(Arc::clone(&worker));
    SignalSet::of(&[libc::SIGRTMIN()]).mask(libc::SIG_UNBLOCK);
    loop {
        let is_deserted = answer_while_needed(&worker).is_err();
        worker.seat.let_go();
        pool.active.fetch_sub(1, SeqCst);
        if is_deserted || !pool.reserve.rest() {
            break;
        }
    }
    lock(&pool.workers).retain(|other| !Arc::ptr_eq(other, &worker));
}

/// Returns when enough others are waiting for a call. It is an error when no caller is left.
fn answer_while_needed(worker: &Worker) -> Result<()> {
    let pool = &worker.pool;
    loop {
        let must_return = retry_put_aside(pool);
        let most = 1 + usize::from(pool.crowd.is_here() && !must_return);
        let join = |receiving| (receiving < most).then_some(receiving + 1);
        let is_receiver = pool.receiving.fetch_update(SeqCst, SeqCst, join).is_ok();
        match (is_receiver, must_return) {
            (false, false) => return Ok(()),
            (false, true) => {
                std::thread::sleep(TICK);
                continue;
            }
            (true, true) if !pool.listener.has_call_within(TICK) => {
                pool.receiving.fetch_sub(1, SeqCst);
                continue;
            }
            (true, _) => {}
        }
        let received = pool.listener.receive();
        pool.receiving.fetch_sub(1, SeqCst);
        match received {
            Ok(notification) => answer(worker, notification),
            Err(errno) if pool.listener.is_deserted() => return Err(errno),
            Err(_) => {}
        }
    }
}

fn answer(worker: &Worker, mut call: Notification) {
    let Pool {
        listener, crowd, ..
    } = &*worker.pool;
    let pool = &worker.pool;
    pool.received.fetch_add(1, SeqCst);
    let has_company = pool.answering.fetch_add(1, SeqCst) > 0;
    // Many commands make no trapped call but their own `exec`, and need no monitor.
    if !pool.monitored.load(SeqCst) && !is_never_performed(call.call.number) {
        wake_monitor(pool);
    }
    if crowd.is_here()
        && pool.receiving.load(SeqCst) == 0
        && pool.active.load(SeqCst) < pool.most_for_a_crowd
    {
        worker.add_another();
    }
    call.call = pool.tracing.real_call(call.thread, call.call);
    let caller = Caller::new(&pool.procfs, listener, &call);
    let outcome = (pool.answer)(&call, &caller, worker);
    let has_company = pool.answering.fetch_sub(1, SeqCst) > 1 || has_company;
    crowd.note(
        call.thread,
        || has_company || listener.has_backlog(),
        |is_here| listener.wake_in_place(!is_here),
    );
    // Only the monitor would let this thread leave its processor again.
    let seat = (!crowd.is_here() && pool.monitored.load(SeqCst)).then_some(&worker.seat);
    match outcome {
        Ok(Reply::Later(retry)) => lock(&pool.put_aside).push(PutAside {
            wait: Wait::new(&caller),
            call,
            retry,
        }),
        outcome => listener.reply_from(seat, &call, outcome),
    }
}

/// Returns whether any call is still put aside.
fn retry_put_aside(pool: &Pool) -> bool {
    let mut calls = lock(&pool.put_aside);
    calls.retain_mut(|PutAside { call, retry, wait }| {
        let outcome = match wait.look_for_signal(pool) {
            Some(Interruption::Certain) => Some(Ok(Reply::Restart)),
            Some(Interruption::Likely) => Some(Err(Errno::INTR)),
            None => retry(),
        };
        outcome.map(|it| pool.listener.reply(call, it)).is_none()
    });
    !calls.is_empty()
}

fn add_worker(pool: &Arc<Pool>) -> bool {
    let start = || {
        let pool = Arc::clone(pool);
        fork::vital_thread(move || work(&pool)).is_ok()
    };
    let has_room = pool.active.fetch_add(1, SeqCst) < MOST_WORKERS;
    let is_added = has_room && (pool.reserve.summon() || start());
    if !is_added {
        pool.active.fetch_sub(1, SeqCst);
    }
    is_added
}

fn wake_monitor(pool: &Arc<Pool>) {
    let mut has_monitor = lock(&pool.has_monitor);
    if !*has_monitor {
        signals::catch_in_vain(libc::SIGRTMIN(), 0);
        let pool = Arc::clone(pool);
        *has_monitor = fork::vital_thread(move || monitor(&pool)).is_ok();
    }
    pool.monitored.store(*has_monitor, SeqCst);
    pool.alarm.notify_one();
}

fn monitor(pool: &Arc<Pool>) {
    let (mut last_received, mut idle_ticks) = (0, 0);
    loop {
        std::thread::sleep(TICK);
        let workers = lock(&pool.workers).clone();
        for worker in workers {
            worker.seat.let_go();
            worker.interrupt_if_signalled(pool);
        }
        let received = pool.received.load(SeqCst);
        // Where the calls are quick, another thread would only wait for a processor.
        let are_slow = received - last_received <= pool.active.load(SeqCst) as u64;
        if are_slow && pool.receiving.load(SeqCst) == 0 && pool.listener.has_backlog() {
            add_worker(pool);
        }
        let is_idle = || {
            pool.received.load(SeqCst) == last_received
                && pool.receiving.load(SeqCst) == pool.active.load(SeqCst)
        };
        idle_ticks = if is_idle() { idle_ticks + 1 } else { 0 };
        if idle_ticks > IDLE_TICKS {
            let has_monitor = lock(&pool.has_monitor);
            pool.monitored.store(false, SeqCst);
            // A call that arrived just now may have seen the monitor still awake.
            if is_idle() {
                drop(
                    pool.alarm
                        .wait_while(has_monitor, |_| !pool.monitored.load(SeqCst)),
                );
            }
            pool.monitored.store(true, SeqCst);
        }
        last_received = received;
    }
}

impl Worker {
    /// Whether it may wait for a later call: a monitor watches it, and another thread will receive.
    pub(super) fn is_relieved(&self) -> bool {
        let pool = &self.pool;
        let is_watched = *lock(&pool.has_monitor);
        is_watched && (pool.receiving.load(SeqCst) != 0 || self.add_another())
    }

    fn add_another(&self) -> bool {
        // A new thread gets the processors of this one.
        self.seat.let_go();
        add_worker(&self.pool)
    }

    /// Makes a call that may block, and that ends as the caller's own would if a signal arrives.
    pub(super) fn interruptibly(
        &self,
        caller: &Caller<'_>,
        call: impl FnOnce() -> Result<Reply>,
    ) -> Result<Reply> {
        *lock(&self.wait) = Some(Wait::new(caller));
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

    fn interrupt_if_signalled(&self, pool: &Pool) {
        let mut wait = lock(&self.wait);
        let Some(wait) = wait.as_mut() else { return };
        if wait.look_for_signal(pool).is_some() {
            // The thread is alive, as it clears its wait under this lock before it can end.
            // SAFETY: the call takes no pointer.
            unsafe {
                libc::syscall(
                    libc::SYS_tkill,
                    self.seat.thread().as_raw_pid(),
                    libc::SIGRTMIN(),
                )
            };
        }
    }
}

impl Wait {
    fn new(caller: &Caller<'_>) -> Self {
        Self {
            id: caller.id,
            caller: caller.thread,
            seen: None,
            shared_signal: false,
            interruption: None,
        }
    }

    /// It is `None` between looks too.
    fn look_for_signal(&mut self, pool: &Pool) -> Option<Interruption> {
        if self.seen.get_or_insert_with(Instant::now).elapsed() < PATIENCE {
            return None;
        }
        self.seen = Some(Instant::now());
        self.interruption = self.interruption.or_else(|| pending_signal(pool, self));
        self.interruption
    }
}

fn pending_signal(pool: &Pool, wait: &mut Wait) -> Option<Interruption> {
    if !pool.listener.is_waiting(wait.id) {
        return Some(Interruption::Likely);
    }
    let status = pool.procfs.status(wait.caller).ok()?;
    let blocked = status.number("SigBlk", 16).ok()?;
    let has = |set| {
        status
            .number(set, 16)
            .is_ok_and(|pending| pending & !blocked != 0)
    };
    let process = status.number("Tgid", 10).ok()? as i32;
    let is_stopping = || {
        let first = pool.procfs.status(process);
        first.is_ok_and(|first| first.is_stopped())
            || pool.tracing.awaits_stop(wait.caller, process)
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
