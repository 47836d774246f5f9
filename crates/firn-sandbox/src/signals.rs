//! Signal dispositions and masks, which `rustix` leaves to libc.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use rustix::process::Signal;

pub(crate) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Whether this process was told to ignore `signal`, as `nohup` does.
pub fn is_ignored(signal: Signal) -> bool {
    disposition(signal.as_raw()) == libc::SIG_IGN
}

/// Ends this process as `signal` would have, had it not been caught.
pub fn die_of(signal: Signal) -> ! {
    raise_uncaught(signal);
    // The first process of a namespace, as in a container, survives its own signals.
    std::process::exit(128 + signal.as_raw())
}

/// Takes `signal`'s default action, which stays in force. Safe in a signal handler.
pub(crate) fn raise_uncaught(signal: Signal) {
    let number = signal.as_raw();
    restore_default(number);
    SignalSet::of(&[number]).mask(libc::SIG_UNBLOCK);
    // SAFETY: the default disposition runs no code of ours.
    unsafe { libc::raise(number) };
}

pub(crate) fn disposition(signal: c_int) -> libc::sighandler_t {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills `action`, for which zeroes are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction
    }
}

pub(crate) fn restore_default(signal: c_int) {
    // SAFETY: the default disposition runs no code of ours.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// # Safety
/// `handler` must do only what is safe in a signal handler.
pub(crate) unsafe fn handle(signal: c_int, handler: Handler, flags: c_int) {
    // SAFETY: zeroes are an empty mask, `SA_SIGINFO` matches the handler's type, and the caller
    // vouches for its body.
    unsafe {
        let mut action = MaybeUninit::<libc::sigaction>::zeroed().assume_init();
        action.sa_sigaction = handler as libc::sighandler_t;
        action.sa_flags = flags | libc::SA_SIGINFO;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

/// Unlike ignoring it, this interrupts a wait, and ends at `exec`.
#[cfg(target_os = "linux")]
pub(crate) fn catch_in_vain(signal: c_int, flags: c_int) {
    extern "C" fn nothing(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}
    // SAFETY: the handler does nothing.
    unsafe { handle(signal, nothing, flags) };
}

#[derive(Clone, Copy)]
pub(crate) struct SignalSet(pub(crate) libc::sigset_t);

impl SignalSet {
    pub(crate) fn of(signals: &[c_int]) -> Self {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: zeroes are a valid set, and the calls only change its bits.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            for &signal in signals {
                libc::sigaddset(set.as_mut_ptr(), signal);
            }
            Self(set.assume_init())
        }
    }

    pub(crate) fn all() -> Self {
        let mut set = Self::of(&[]);
        // SAFETY: the pointer is to a set that we own.
        unsafe { libc::sigfillset(&mut set.0) };
        set
    }

    /// Applies the set to the calling thread's mask, and returns the mask as it was.
    pub(crate) fn mask(&self, how: c_int) -> Self {
        let mut before = Self::of(&[]);
        // SAFETY: both pointers are to initialised sets that outlive the call.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }

    /// Runs `action` with these signals blocked in the calling thread.
    pub(crate) fn blocked<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.mask(libc::SIG_BLOCK);
        let result = action();
        before.mask(libc::SIG_SETMASK);
        result
    }
}
