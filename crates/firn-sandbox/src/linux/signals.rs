//! Reading signals from a descriptor, in a process that has blocked them all.

use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};

use firn_process::signals::SignalSet;

use super::failure::{Context, Failure};
use super::paths::checked;

pub(super) struct Signals(OwnedFd);

pub(super) struct ReceivedSignal {
    pub(super) number: i32,
    pub(super) from_terminal: bool,
}

impl Signals {
    pub(super) fn open() -> Result<Self, Failure> {
        let all = SignalSet::all();
        // SAFETY: the set outlives the call, which returns a new descriptor that nothing else owns.
        unsafe {
            let fd = checked(libc::signalfd(
                -1,
                &all.0,
                libc::SFD_CLOEXEC | libc::SFD_NONBLOCK,
            ))
            .to("listen for signals")?;
            Ok(Self(OwnedFd::from_raw_fd(fd as i32)))
        }
    }

    pub(super) fn next(&self) -> Option<ReceivedSignal> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.0, &mut record).ok()?;
        let field = |offset: usize| Some(i32::from_ne_bytes(*record[offset..].first_chunk()?));
        Some(ReceivedSignal {
            number: field(std::mem::offset_of!(libc::signalfd_siginfo, ssi_signo))?,
            from_terminal: field(std::mem::offset_of!(libc::signalfd_siginfo, ssi_code))?
                == libc::SI_KERNEL,
        })
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
