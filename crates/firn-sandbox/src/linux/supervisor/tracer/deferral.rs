//! Keeping a signal back until a thread is outside the call that it has interrupted.
//!
//! On AArch64 the kernel decides how such a call ends from a result that no tracer can change. A
//! signal that arrives just before the call has nothing to interrupt, so the thread is led there.

use rustix::io::Result;

use super::tracee::Tracee;

/// Meanwhile the thread is resumed so that it skips any call.
#[derive(Clone, Copy)]
pub(super) enum Deferral {
    /// The kernel queues a blocked signal again, and goes on to repeat the call.
    Blocked { own_mask: u64 },
    /// The thread is about to get the signal, unless another thread has taken it.
    Unblocked,
}

impl Deferral {
    /// For a thread that has stopped for the signal.
    pub(super) fn begin(thread: Tracee) -> Result<Self> {
        let own_mask = thread.signal_mask()?;
        thread.set_signal_mask(u64::MAX)?;
        Ok(Self::Blocked { own_mask })
    }

    /// For a thread that is entering a call. `None` once it is over.
    pub(super) fn at_call(self, thread: Tracee) -> Result<Option<Self>> {
        thread.rewind(thread.registers()?)?;
        self.end(thread)?;
        Ok(matches!(self, Self::Blocked { .. }).then_some(Self::Unblocked))
    }

    /// While signals are blocked, only `SIGSTOP` arrives.
    pub(super) fn at_signal(self) -> Option<Self> {
        matches!(self, Self::Blocked { .. }).then_some(self)
    }

    pub(super) fn end(self, thread: Tracee) -> Result<()> {
        match self {
            Self::Blocked { own_mask } => thread.set_signal_mask(own_mask),
            Self::Unblocked => Ok(()),
        }
    }
}
