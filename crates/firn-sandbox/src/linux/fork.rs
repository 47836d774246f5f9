//! Forking the keeper's processes.
//!
//! These forks never call `exec`, and they allocate and start threads. libc's `fork` leaves both
//! usable in the child of a threaded process; a raw `clone` does so only when the caller has one
//! thread. The keeper takes no other lock that it did not make.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use firn_process::signals::SignalSet;
use rustix::io::{Errno, Result};
use rustix::process::Pid;

use super::paths::checked;

const STACK_BYTES: usize = 2 << 20;

/// Runs `body` in a new process, with every signal blocked.
pub(super) fn fork(body: impl FnOnce()) -> Result<Pid> {
    // SAFETY: see the module's comment. The child never returns to the caller's code.
    split(|| checked(unsafe { libc::fork() }), body)
}

/// The same, with `clone` flags.
///
/// # Safety
/// The calling process must have one thread.
pub(super) unsafe fn clone(flags: c_int, body: impl FnOnce()) -> Result<Pid> {
    let flags = libc::c_long::from(flags | libc::SIGCHLD);
    split(
        || {
            // SAFETY: with no stack and no sharing this is a fork, and no other thread holds a lock.
            checked(unsafe {
                libc::syscall(libc::SYS_clone, flags, 0usize, 0usize, 0usize, 0usize)
            })
        },
        body,
    )
}

fn split(call: impl FnOnce() -> Result<i64>, body: impl FnOnce()) -> Result<Pid> {
    SignalSet::all().blocked(|| match Pid::from_raw(call()? as i32) {
        Some(child) => Ok(child),
        None => finish_with(body),
    })
}

/// Runs `body` as the rest of this process's life.
pub(super) fn finish_with(body: impl FnOnce()) -> ! {
    exit(catch_unwind(AssertUnwindSafe(body)).is_err().into())
}

/// Ends the process without the exit handlers and buffers that it shares with its parent.
pub(super) fn exit(status: c_int) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// # Safety
/// Nothing may use or close any other descriptor that is open now.
pub(super) unsafe fn close_all_but(kept: c_int) -> Result<()> {
    let kept = kept.cast_unsigned();
    let below = kept.checked_sub(1).map(|last| (0, last));
    for (first, last) in below.into_iter().chain([(kept + 1, u32::MAX)]) {
        // SAFETY: the caller vouches for their owners.
        checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, 0) })?;
    }
    Ok(())
}

pub(super) fn has_one_thread() -> bool {
    // A directory has two links of its own, and this one has one more for each thread.
    rustix::fs::stat(c"/proc/self/task").is_ok_and(|tasks| tasks.st_nlink == 3)
}

/// Starts a thread that the sandbox cannot do without: if it panics, the sandbox ends.
///
/// A `std` thread takes a global lock as it starts, which another thread may have held at the
/// fork.
pub(super) fn vital_thread<F: FnOnce() + Send + 'static>(body: F) -> Result<()> {
    extern "C" fn run<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: this is the box that was given up below, and no other thread has it.
        let body = unsafe { Box::from_raw(body.cast::<F>()) };
        if catch_unwind(AssertUnwindSafe(body)).is_err() {
            exit(1);
        }
        std::ptr::null_mut()
    }
    let body = Box::into_raw(Box::new(body));
    let (mut thread, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are initialised before they are used. `F` may cross threads, and the
    // box is taken back only if no thread was made.
    unsafe {
        let attributes = attributes.as_mut_ptr();
        libc::pthread_attr_init(attributes);
        libc::pthread_attr_setstacksize(attributes, STACK_BYTES);
        libc::pthread_attr_setdetachstate(attributes, libc::PTHREAD_CREATE_DETACHED);
        let error = libc::pthread_create(thread.as_mut_ptr(), attributes, run::<F>, body.cast());
        libc::pthread_attr_destroy(attributes);
        if error != 0 {
            drop(Box::from_raw(body));
            return Err(Errno::from_raw_os_error(error));
        }
    }
    Ok(())
}
