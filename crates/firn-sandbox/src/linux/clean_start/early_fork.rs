//! A keeper that is forked while its caller knows nothing yet, which saves an `exec`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use firn_process::initial_environment;
use firn_process::reaping::{await_ending, reap_later};

use super::blank::{BlankKeeper, MAKE_NAMESPACES, MAKE_SOCKET, Role};
use crate::Enforcer;
use crate::linux::channel::Channel;
use crate::linux::envelope::{NAMESPACES, Owner};
use crate::linux::failure::{Context, Failure};
use crate::linux::{fork, keeper, nesting};

type Attempts = Vec<(Role, Result<BlankKeeper, Failure>)>;

/// Forks the keeper of this process's first launch.
///
/// The keeper gets a copy of the heap, so call this before reading any file or copying any
/// variable. It also has the ids, limits, umask and working directory of this moment.
pub fn fork_keeper_early(enforcer: Option<Enforcer>) {
    if nesting::is_inside_a_run() {
        return nesting::announce_launch();
    }
    if !fork::has_one_thread() {
        return;
    }
    let roles: &[Role] = match enforcer {
        Some(Enforcer::Envelope) => &[Role::Envelope],
        Some(Enforcer::Supervised) => &[Role::Sweeper],
        None => &[Role::Envelope, Role::Sweeper],
    };
    for &role in roles {
        // SAFETY: the process has one thread, and only that thread could start another.
        let attempt = unsafe { fork_as(role) };
        let worked = attempt.is_ok();
        attempts().push((role, attempt));
        if worked {
            break;
        }
    }
}

/// A failure is kept too, so that a host without namespaces is not asked for them twice.
pub(super) fn take(role: Role) -> Option<Result<BlankKeeper, Failure>> {
    let mut attempts = attempts();
    let index = attempts.iter().position(|(made, _)| *made == role)?;
    Some(attempts.remove(index).1)
}

/// Ends a keeper that was never used, and waits for every keeper that has been told to end.
///
/// Call it last. What the commands have used then counts as this process's, and no orphan is left.
pub fn await_keepers() {
    for BlankKeeper { child, control } in attempts().drain(..).filter_map(|(_, it)| it.ok()) {
        control.hang_up();
        reap_later(child);
    }
    await_ending();
}

fn attempts() -> MutexGuard<'static, Attempts> {
    static ATTEMPTS: Mutex<Attempts> = Mutex::new(Vec::new());
    ATTEMPTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// The calling process must have one thread.
unsafe fn fork_as(role: Role) -> Result<BlankKeeper, Failure> {
    let (control, far) = Channel::pair().to(MAKE_SOCKET)?;
    let owner = Owner::current();
    let live = || {
        // SAFETY: a forked process has one thread.
        unsafe { erase_environment() };
        match role {
            Role::Sweeper => keeper::sweep_after(&far),
            _ => keeper::keep_envelope(Some(owner), &far),
        }
    };
    let child = match role {
        Role::Sweeper => fork::fork(live).to("start the supervisor")?,
        // SAFETY: the caller vouches for the one thread.
        _ => unsafe { fork::clone(NAMESPACES, live) }
            .to(MAKE_NAMESPACES)
            .map_err(Failure::rules_out_envelope)?,
    };
    Ok(BlankKeeper { child, control })
}

/// Overwrites the text that the kernel gave this program, which `clearenv` would only forget.
/// Without `/proc` that cannot be found, but no sandbox can be built either.
///
/// # Safety
/// The calling process must have one thread.
unsafe fn erase_environment() {
    // SAFETY: the kernel put that range on the first stack, and once the list of variables is
    // cleared nothing refers to it.
    unsafe {
        libc::clearenv();
        if let Some(text) = initial_environment() {
            libc::explicit_bzero(
                std::ptr::with_exposed_provenance_mut(text.start),
                text.len(),
            );
        }
    }
}
