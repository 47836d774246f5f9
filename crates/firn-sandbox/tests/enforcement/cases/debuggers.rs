//! A debugger inside the sandbox works, and cannot show the filter one call while making another.

use std::io;

use super::{GUARDED, PLAIN};
use crate::harness::Lab;
use crate::harness::calls::*;

cases! {
    in_envelope: [a_call_that_a_debugger_has_changed_is_judged_as_it_runs]
    everywhere: [a_debugger_writes_the_registers_of_a_stopped_program]
}

/// Where the general registers hold a call's first argument.
const FIRST_ARGUMENT: usize = if cfg!(target_arch = "x86_64") { 14 } else { 0 };

/// Starts a traced child that stops for a signal, and then ends with the status that `then` gives.
fn stopped_child(then: fn() -> i32) -> io::Result<i32> {
    let child = fork(move || {
        let own = std::process::id();
        let _ = sys!(SYS_ptrace, PTRACE_TRACEME).and_then(|_| sys!(SYS_kill, own, SIGSTOP));
        then()
    })?;
    ensure(WIFSTOPPED(status_of(child, 0)?)).map(|()| child)
}

fn set_first_argument(child: i32, value: u64) -> io::Result<()> {
    let mut registers = [0_u64; 64];
    let mut span = [registers.as_mut_ptr() as usize, size_of_val(&registers)];
    sys!(SYS_ptrace, PTRACE_GETREGSET, child, 1, span.as_mut_ptr())?;
    registers[FIRST_ARGUMENT] = value;
    let span = [registers.as_ptr() as usize, span[1]];
    sys!(SYS_ptrace, PTRACE_SETREGSET, child, 1, span.as_ptr()).map(drop)
}

/// Turns a harmless `unshare` into one that makes a user namespace.
fn make_a_namespace_in_disguise() -> io::Result<()> {
    let child = stopped_child(|| {
        let result = sys!(SYS_unshare, 0);
        // A new namespace has no map, so there the process belongs to nobody.
        let is_new = result.is_ok() && sys!(SYS_getuid).is_ok_and(|id| id == 65534);
        i32::from(!is_new)
    })?;
    sys!(SYS_ptrace, PTRACE_SYSCALL, child, 0, 0)?;
    status_of(child, 0)?;
    let changed = set_first_argument(child, CLONE_NEWUSER as u64);
    sys!(SYS_ptrace, PTRACE_CONT, child, 0, 0)?;
    let status = status_of(child, 0)?;
    changed.and(ensure(status == 0))
}

fn a_call_that_a_debugger_has_changed_is_judged_as_it_runs(lab: &Lab) {
    lab.bare().run(make_a_namespace_in_disguise).unwrap();
    for grant in [PLAIN, GUARDED] {
        let mut probe = lab.start(grant);
        probe.run(|| stopped_child(|| 0).map(drop)).unwrap();
        probe.run(make_a_namespace_in_disguise).unwrap_err();
    }
}

fn a_debugger_writes_the_registers_of_a_stopped_program(lab: &Lab) {
    let outcome = lab.start(GUARDED).run(|| {
        let child = stopped_child(|| 7)?;
        set_first_argument(child, 0)?;
        sys!(SYS_ptrace, PTRACE_CONT, child, 0, 0)?;
        status_of(child, 0).map(|status| WEXITSTATUS(status))
    });
    assert_eq!(outcome.unwrap(), 7);
}
