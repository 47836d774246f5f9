//! Signal handlers, dispositions and masks.

#![expect(clippy::disallowed_methods, reason = "the one place that sets them")]

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::Signal;

pub(crate) type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Catches some signals, and gives them to the thread that iterates over it. They are caught even
/// if they were ignored, and the programs that start from now on get their default actions.
pub struct Listener(signal_hook::iterator::Signals);

impl Listener {
    pub fn new(signals: impl IntoIterator<Item = Signal>) -> io::Result<Self> {
        signal_hook::iterator::Signals::new(signals.into_iter().map(Signal::as_raw)).map(Self)
    }

    /// Forgets those that have arrived and were not yet taken.
    pub fn discard_pending(&mut self) {
        self.0.pending().for_each(drop);
    }
}

impl Iterator for Listener {
    type Item = Signal;

    fn next(&mut self) -> Option<Signal> {
        self.0.forever().find_map(Signal::from_named_raw)
    }
}

/// A place for one signal, which a handler can fill before any thread has run.
#[derive(Default)]
pub struct Flag(Arc<AtomicUsize>);

impl Flag {
    /// Catches `signal`, and stores it here each time.
    pub fn set_on(&self, signal: Signal) -> io::Result<()> {
        signal_hook::flag::register_usize(signal.as_raw(), self.0.clone(), number(signal)).map(drop)
    }

    pub fn set_if_empty(&self, signal: Signal) {
        let _ = (self.0).compare_exchange(0, number(signal), Ordering::SeqCst, Ordering::SeqCst);
    }

    pub fn get(&self) -> Option<Signal> {
        Signal::from_named_raw(self.0.load(Ordering::SeqCst).try_into().ok()?)
    }
}

fn number(signal: Signal) -> usize {
    signal.as_raw().unsigned_abs() as usize
}

/// Such as `SIGINT`, or `signal 40` for one that has no name.
pub fn name(number: c_int) -> String {
    signal_hook::low_level::signal_name(number)
        .map_or_else(|| format!("signal {number}"), str::to_owned)
}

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

pub fn disposition(signal: c_int) -> libc::sighandler_t {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills `action`, for which zeroes are valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction
    }
}

pub fn restore_default(signal: c_int) {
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
pub fn catch_in_vain(signal: c_int, flags: c_int) {
    extern "C" fn nothing(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}
    // SAFETY: the handler does nothing.
    unsafe { handle(signal, nothing, flags) };
}

#[derive(Clone, Copy)]
pub struct SignalSet(pub libc::sigset_t);

impl SignalSet {
    pub fn of(signals: &[c_int]) -> Self {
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

    pub fn all() -> Self {
        let mut set = Self::of(&[]);
        // SAFETY: the pointer is to a set that we own.
        unsafe { libc::sigfillset(&mut set.0) };
        set
    }

    /// Applies the set to the calling thread's mask, and returns the mask as it was.
    pub fn mask(&self, how: c_int) -> Self {
        let mut before = Self::of(&[]);
        // SAFETY: both pointers are to initialised sets that outlive the call.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }

    /// Runs `action` with these signals blocked in the calling thread.
    pub fn blocked<T>(&self, action: impl FnOnce() -> T) -> T {
        let before = self.mask(libc::SIG_BLOCK);
        let result = action();
        before.mask(libc::SIG_SETMASK);
        result
    }
}
