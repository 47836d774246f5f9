//! Undoing an interruption that the kernel alone would not have made.

use std::ffi::c_long;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use libc::*;
use rustix::fs::OFlags;
use rustix::io::Result;

use super::deferral::Deferral;
use super::registers::Interrupted;
use super::tracee::Tracee;
use crate::linux::paths::Identity;
use crate::linux::plan::Plan;
use crate::linux::supervisor::caller::Procfs;
use crate::linux::syscalls::{RawCall, is_trapped};

/// The kernel's own results for a call that is made again: if the handler has `SA_RESTART`, in any
/// case, and if no handler runs.
const IF_HANDLER_ASKS: i64 = -512;
const ALWAYS: i64 = -513;
const IF_UNHANDLED: i64 = -514;
pub(super) const RESTART_CODES: RangeInclusive<i64> = IF_UNHANDLED..=IF_HANDLER_ASKS;

const IGNORED_BY_DEFAULT: [i32; 3] = [SIGCHLD, SIGURG, SIGWINCH];
/// A wait that is made again starts its time again, so it can end this much too late.
const LONGEST_RESTARTED: Duration = Duration::from_secs(2);
/// A socket's own limit is not known, and only marks a failure.
const SOCKET_PATIENCE: Duration = Duration::from_secs(10);

/// A trapped call that the supervisor has received, and that may wait as the kernel's own would.
#[derive(Clone, Copy)]
pub(super) struct Wait {
    call: RawCall,
    /// A loop gives each new socket the same number.
    socket: Option<Identity>,
}

impl Wait {
    pub(super) fn new(call: RawCall, thread: i32, procfs: &Procfs) -> Self {
        let socket = socket_of(call).and_then(|number| procfs.object(thread, number).ok());
        let socket = socket.and_then(|socket| Identity::of_fd(socket).ok());
        Self { call, socket }
    }

    /// Whether a call may wait, whatever its arguments lead to.
    pub(super) fn is_usual_for(call: RawCall) -> bool {
        let waits = [SYS_semop, SYS_semtimedop, SYS_msgsnd, SYS_msgrcv];
        socket_of(call).is_some() || waits.contains(&call.number)
    }

    fn explains(&self, call: RawCall, thread: i32, procfs: &Procfs) -> bool {
        let never_blocks = |number| {
            let flags = procfs.flags_of(thread, number);
            flags.is_ok_and(|flags| flags.contains(OFlags::NONBLOCK))
        };
        self.call == call
            && self.socket == Self::new(call, thread, procfs).socket
            && !socket_of(call).is_some_and(never_blocks)
    }
}

fn socket_of(call: RawCall) -> Option<i32> {
    let on_sockets = [
        SYS_connect,
        SYS_sendto,
        SYS_sendmsg,
        SYS_sendmmsg,
        SYS_recvfrom,
        SYS_recvmsg,
    ];
    on_sockets
        .contains(&call.number)
        .then_some(call.arguments[0] as i32)
}

/// What the tracer knows of one thread's calls.
#[derive(Default)]
pub(super) struct Interruptions {
    /// Set while its last trapped call is such a wait.
    pub(super) wait: Option<Wait>,
    pub(super) deferral: Option<Deferral>,
    /// A wait with a time limit that has been made again, and since when.
    restarted: Option<(RawCall, Instant)>,
}

impl Interruptions {
    /// For a thread that has stopped for `signal`, or with `None` for the tracer alone.
    pub(super) fn undo(
        &mut self,
        thread: Tracee,
        signal: Option<i32>,
        plan: &Plan,
        procfs: &Procfs,
    ) -> Result<()> {
        let registers = thread.registers()?;
        let only_awaited_the_supervisor = |call| {
            let was_waiting = |wait: Wait| wait.explains(call, thread.0, procfs);
            is_trapped(plan, call) && !self.wait.is_some_and(was_waiting)
        };
        let call = match registers.interrupted_call(thread) {
            Some(Interrupted::Left(call)) => call,
            Some(Interrupted::Before(call))
                if signal.is_some_and(|signal| signal != SIGSTOP)
                    && only_awaited_the_supervisor(call) =>
            {
                self.deferral = Some(Deferral::begin(thread)?);
                return Ok(());
            }
            Some(Interrupted::Before(_)) | None => return Ok(()),
        };
        let result = match registers.result() {
            IF_HANDLER_ASKS if only_awaited_the_supervisor(call) => ALWAYS,
            // The kernel wakes a traced thread for a signal that it would otherwise discard.
            failure
                if failure == -i64::from(EINTR)
                    && signal.is_none_or(|signal| is_ignored(signal, thread.0, procfs))
                    && self.may_wait_again(thread, call) =>
            {
                IF_UNHANDLED
            }
            _ => return Ok(()),
        };
        thread.set_registers(registers.with_result(result))
    }

    fn may_wait_again(&mut self, thread: Tracee, call: RawCall) -> bool {
        let patience = match time_limit(thread, call) {
            Some(Limit::None) => return true,
            Some(Limit::Given(limit)) if limit <= LONGEST_RESTARTED => limit,
            Some(Limit::OfSocket) => SOCKET_PATIENCE,
            Some(Limit::Given(_)) | None => return false,
        };
        // A stream of signals must not keep it from ever ending.
        let earlier = self.restarted.take().filter(|(last, _)| *last == call);
        let since = earlier.map_or_else(Instant::now, |(_, since)| since);
        match since.elapsed() {
            waited if waited <= patience => self.restarted = Some((call, since)),
            // That wait would have ended by now, so this is another.
            waited if waited > 2 * patience => self.restarted = Some((call, Instant::now())),
            _ => {}
        }
        self.restarted.is_some()
    }
}

enum Limit {
    None,
    Given(Duration),
    OfSocket,
}

#[cfg(target_arch = "x86_64")]
const SYS_EPOLL_WAIT: c_long = SYS_epoll_wait;
#[cfg(not(target_arch = "x86_64"))]
const SYS_EPOLL_WAIT: c_long = SYS_epoll_pwait;

/// For the calls that fail with `EINTR` even when no handler runs.
#[expect(non_upper_case_globals, reason = "libc names the calls so")]
fn time_limit(thread: Tracee, RawCall { number, arguments }: RawCall) -> Option<Limit> {
    let pointed_to = |index: usize| match arguments[index] {
        0 => Some(Limit::None),
        at => {
            let [seconds, part] = [at, at.wrapping_add(8)].map(|at| thread.word_at(at).ok());
            let limit = Duration::from_secs(seconds?).saturating_add(Duration::from_nanos(part?));
            Some(Limit::Given(limit))
        }
    };
    match number {
        _ if [SYS_EPOLL_WAIT, SYS_epoll_pwait].contains(&number) => {
            let milliseconds = u64::try_from(arguments[3] as i32).map(Duration::from_millis);
            Some(milliseconds.map_or(Limit::None, Limit::Given))
        }
        SYS_semop => Some(Limit::None),
        SYS_rt_sigtimedwait => pointed_to(2),
        SYS_epoll_pwait2 | SYS_semtimedop => pointed_to(3),
        SYS_io_getevents => pointed_to(4),
        SYS_read | SYS_readv | SYS_recvfrom | SYS_recvmsg | SYS_recvmmsg | SYS_accept
        | SYS_accept4 | SYS_write | SYS_writev | SYS_sendto | SYS_sendmsg | SYS_sendmmsg => {
            Some(Limit::OfSocket)
        }
        _ => None,
    }
}

fn is_ignored(signal: i32, thread: i32, procfs: &Procfs) -> bool {
    procfs.status(thread).is_ok_and(|status| {
        let is_in = |set| {
            status
                .number(set, 16)
                .is_ok_and(|set| set >> (signal - 1) & 1 != 0)
        };
        is_in("SigIgn") || (IGNORED_BY_DEFAULT.contains(&signal) && !is_in("SigCgt"))
    })
}
