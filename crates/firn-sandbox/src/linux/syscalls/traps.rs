//! When the filter sends a call to the supervisor. A constant names the position of an argument.

use std::ops::Range;

use libc::EPERM;

use super::bpf::{Cases, Refusals, Test};
use super::call::{CALL_NUMBER, GENERAL_REGISTERS};
use super::refusals::{self, supervises_every_signal};
use crate::linux::accommodations::Accommodation;
use crate::linux::plan::{Guarantee, Ids, Plan};

const F_SETOWN_EX: i32 = 15;

/// The draft of a held file gets one of these descriptors. The filter traps `close` for them alone, so that its
/// writer can learn the verdict, and no other file pays. They are the last that `select` can take.
pub(in crate::linux) const DRAFT_NUMBERS: Range<i32> = 1016..1024;

pub(super) fn sees(plan: &Plan, guarantee: Guarantee) -> bool {
    plan.supervises(guarantee) || plan.is_observed()
}

pub(super) fn open<const FLAGS: u32>(plan: &Plan, call: &mut Cases) {
    if plan.rewrites_names() {
        call.trap(&[]);
    } else if sees(plan, Guarantee::Writes) || plan.supplies_own_files() {
        // Such a descriptor gives no access, and whatever is done through it is judged then.
        call.allow(&[Test::has_any(FLAGS, libc::O_PATH)]);
        let changes = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
        match sees(plan, Guarantee::Reads) || plan.supplies_own_files() {
            true => call.trap(&[]),
            false => call.trap(&[Test::has_any(FLAGS, changes)]),
        }
    }
}

pub(super) fn writing(plan: &Plan, call: &mut Cases) {
    call.trap_if(sees(plan, Guarantee::Writes));
}

/// Where no `bind` is handed back, the supervisor makes the names of sockets.
pub(super) fn umask(plan: &Plan, call: &mut Cases) {
    call.trap_if(sees(plan, Guarantee::Writes) || plan.mutes_datagrams());
}

pub(super) fn metadata(plan: &Plan, call: &mut Cases) {
    call.trap_if(sees(plan, Guarantee::Metadata));
}

/// A hook runs only if its mode lets it.
pub(super) fn permissions(plan: &Plan, call: &mut Cases) {
    call.trap_if(sees(plan, Guarantee::Metadata) || plan.holds_triggers());
}

pub(super) fn close(plan: &Plan, call: &mut Cases) {
    if plan.holds_triggers() {
        let Range { start, end } = DRAFT_NUMBERS;
        call.trap(&[Test::masked(0, start - end, start)]);
    }
}

/// The one open that names no path. A Landlock rule for it would cover the host's terminals too.
pub(super) fn ioctl(plan: &Plan, call: &mut Cases) {
    refusals::ioctl(plan, &mut Refusals(call));
    if plan.supervises(Guarantee::Reads) && !plan.has_namespaces() {
        call.trap(&[Test::is(1, libc::TIOCGPTPEER as _)]);
    }
}

pub(super) fn watching(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.supervises(Guarantee::Reads) || plan.rewrites_names());
}

pub(super) fn truncate(plan: &Plan, call: &mut Cases) {
    call.trap_if(sees(plan, Guarantee::Writes) || sees(plan, Guarantee::Metadata));
}

/// What a shell has written to a draft must be in its place before the next program reads it.
pub(super) fn running(plan: &Plan, call: &mut Cases) {
    call.trap_if(sees(plan, Guarantee::Programs) || plan.holds_triggers() || plan.rewrites_names());
}

pub(super) fn look(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.is_observed() || plan.rewrites_names());
}

/// For calls that an observer has no use for.
pub(super) fn by_name(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.rewrites_names());
}

/// With a descriptor and `AT_EMPTY_PATH` these are `fstat`, which is too common to trap. The kernel
/// ignores that flag if there is a path, and a filter cannot see whether there is.
pub(super) fn stat<const FLAGS: u32>(plan: &Plan, call: &mut Cases) {
    if plan.is_observed() || plan.rewrites_names() {
        let has_descriptor = Test::is_not(0, libc::AT_FDCWD);
        call.allow(&[Test::has_any(FLAGS, libc::AT_EMPTY_PATH), has_descriptor]);
        call.trap(&[]);
    }
}

pub(super) fn access<const MODE: u32>(plan: &Plan, call: &mut Cases) {
    if plan.judges_access() {
        call.trap(&[Test::has_any(MODE, libc::R_OK | libc::W_OK)]);
    } else if plan.accommodates(Accommodation::WritableParent) {
        call.trap(&[Test::has_any(MODE, libc::W_OK)]);
    }
    look(plan, call);
}

/// A program may ask whether those who started it are alive. Its keeper is for as long as it is
/// itself, and with no supervisor to look, the others are taken to be.
pub(super) fn kill(plan: &Plan, call: &mut Cases) {
    let Ids {
        keeper, launchers, ..
    } = plan.ids();
    for id in launchers.into_iter().chain([keeper]).filter(|id| *id > 0) {
        let asks = [Test::is(0, id), Test::is(1, 0)];
        match id != keeper && plan.has_supervisor() {
            true => call.trap(&asks),
            false => call.fail(&asks, 0),
        }
    }
    if plan.supervises(Guarantee::Signals) && plan.has_namespaces() {
        // The caller's own group is the one thing outside that it can still name.
        call.trap(&[Test::is(0, 0)]);
    }
    signal(plan, call);
}

pub(super) fn signal(plan: &Plan, call: &mut Cases) {
    call.trap_if(supervises_every_signal(plan));
}

/// The owner of a file gets its signals.
pub(super) fn fcntl(plan: &Plan, call: &mut Cases) {
    if supervises_every_signal(plan) {
        call.fail(&[Test::is(1, F_SETOWN_EX)], EPERM);
        call.trap(&[Test::is(1, libc::F_SETOWN), Test::is_not(2, 0)]);
    }
}

/// An id of zero means the caller.
pub(super) fn tuning<const ID: u32>(plan: &Plan, call: &mut Cases) {
    if plan.supervises(Guarantee::Tuning) {
        call.trap(&[Test::is_not(ID, 0)]);
    }
}

/// With any first argument but `ONE_PROCESS`, these reach the caller's whole group.
pub(super) fn priority<const ONE_PROCESS: i32>(plan: &Plan, call: &mut Cases) {
    call.fail(&[Test::is_not(0, ONE_PROCESS)], EPERM);
    tuning::<1>(plan, call);
}

/// The same user id is enough to set a process's limits, and the keeper has it.
pub(super) fn limits(plan: &Plan, call: &mut Cases) {
    call.allow(&Test::is_null(2));
    let another = [Test::is_not(0, 0)];
    match plan.has_supervisor() {
        true => call.trap(&another),
        false => call.fail(&another, EPERM),
    }
}

pub(super) fn inspecting(plan: &Plan, call: &mut Cases) {
    call.trap_if(plan.accommodates(Accommodation::StillDumpable));
}

/// The kernel refuses any value but 0 and 1.
pub(super) fn dumpable(plan: &Plan, call: &mut Cases) {
    if plan.accommodates(Accommodation::StillDumpable) {
        let [_, high_half] = Test::is_null(1);
        let set = Test::is(0, libc::PR_SET_DUMPABLE);
        call.trap(&[set, Test::masked(1, !1, 0), high_half]);
        call.trap(&[Test::is(0, libc::PR_GET_DUMPABLE)]);
    }
}

/// Any trapped call can be interrupted. A signal that reports a fault arrives outside of calls.
pub(super) fn handler(plan: &Plan, call: &mut Cases) {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    if plan.has_supervisor() {
        call.allow(&Test::is_null(1));
        let faults = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP];
        call.trap(&faults.map(|signal| Test::is_not(0, signal)));
    }
}

/// A thread has one tracer at most, so the keeper gives way to a debugger.
pub(super) fn debugging(plan: &Plan, call: &mut Cases) {
    if cfg!(target_arch = "aarch64") {
        changing_a_call(plan, call);
    }
    if plan.has_supervisor() {
        for request in [
            libc::PTRACE_TRACEME,
            libc::PTRACE_ATTACH,
            libc::PTRACE_SEIZE,
        ] {
            call.trap(&[Test::is(0, request as _)]);
        }
    }
}

/// Many AArch64 kernels show seccomp the first argument that a call had before a tracer changed
/// it, so no debugger may change a call that is under way.
fn changing_a_call(plan: &Plan, call: &mut Cases) {
    let write = |set| [Test::is(0, libc::PTRACE_SETREGSET as _), Test::is(2, set)];
    call.fail(&write(CALL_NUMBER), EPERM);
    match plan.has_supervisor() {
        true => call.trap(&write(GENERAL_REGISTERS)),
        false => call.fail(&write(GENERAL_REGISTERS), EPERM),
    }
    // With this option, a thread could stop inside a call just after the supervisor has looked.
    let stops_for_filters = || Test::has_any(3, libc::PTRACE_O_TRACESECCOMP);
    for request in [libc::PTRACE_SETOPTIONS, libc::PTRACE_SEIZE] {
        call.fail(&[Test::is(0, request as _), stops_for_filters()], EPERM);
    }
}
