//! The pipes and Unix sockets that this process inherited, and that a command's words name.

mod spellings;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::{BorrowedFd, RawFd};

use rustix::fs::{FileType, fstat};
use rustix::io::{FdFlags, fcntl_getfd};
use rustix::net::{AddressFamily, getsockname};

pub use spellings::fifos_named_by;

/// Their numbers.
#[derive(Clone, Debug, Default)]
pub struct NamedPipes(BTreeSet<RawFd>);

/// An inherited descriptor that a confined command does not get.
pub enum Unpassed {
    /// A pipe or a Unix socket that nothing names.
    Unnamed(RawFd),
    /// Anything else, which would be a way around the policy on files or on the network.
    File(RawFd),
}

impl Unpassed {
    pub fn number(&self) -> RawFd {
        let (Self::Unnamed(number) | Self::File(number)) = self;
        *number
    }

    /// Whether a word speaks of it, by a name or in a shell's redirection.
    pub fn is_mentioned_in(&self, words: &[OsString]) -> bool {
        let number = &self.number();
        spellings::in_arguments(words).contains(number)
            || spellings::in_redirections(words).contains(number)
    }
}

impl NamedPipes {
    pub fn named_by(
        arguments: &[OsString],
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let mut numbers = spellings::in_arguments(arguments);
        for (name, value) in variables {
            numbers.extend(spellings::in_variable(&name, &value));
        }
        numbers.retain(|number| inherited(*number).is_some_and(is_pipe));
        Self(numbers.into_iter().collect())
    }

    /// Every other descriptor that this process inherited, besides its standard streams.
    pub fn others(&self) -> Vec<Unpassed> {
        let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
        let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let describe = |&number: &RawFd| match is_pipe(inherited(number)?) {
            true => Some(Unpassed::Unnamed(number)),
            false => Some(Unpassed::File(number)),
        };
        let numbers: BTreeSet<_> = numbers.collect();
        numbers.difference(&self.0).filter_map(describe).collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn among(&self, offered: &Self) -> Self {
        Self(&self.0 & &offered.0)
    }

    pub(crate) fn descriptors<'a>(&self) -> Vec<BorrowedFd<'a>> {
        self.0.iter().copied().filter_map(inherited).collect()
    }

    /// Lets whoever has the other ends see when the command closes its own.
    ///
    /// # Safety
    /// No other launch that was offered one of them may be starting.
    pub(crate) unsafe fn close(self) {
        for number in self.0.into_iter().filter(|it| inherited(*it).is_some()) {
            // SAFETY: an inherited descriptor has no owner here, and the caller vouches for its users.
            unsafe { rustix::io::close(number) };
        }
    }
}

/// All that firn opens itself is closed by `exec`.
fn inherited<'a>(number: RawFd) -> Option<BorrowedFd<'a>> {
    // SAFETY: asking about a number that is not open is only an error, and the descriptor is given
    // out only if it is inherited, and so has no owner that would close it.
    let descriptor = (number > 2).then(|| unsafe { BorrowedFd::borrow_raw(number) })?;
    let flags = fcntl_getfd(descriptor).ok()?;
    (!flags.contains(FdFlags::CLOEXEC)).then_some(descriptor)
}

pub(crate) fn is_pipe(descriptor: BorrowedFd<'_>) -> bool {
    #[cfg(target_os = "linux")]
    if rustix::fs::fcntl_getfl(descriptor).is_ok_and(|it| it.contains(rustix::fs::OFlags::PATH)) {
        return false;
    }
    let kind = fstat(descriptor).map(|stat| FileType::from_raw_mode(stat.st_mode));
    // Any other socket stays in the host's network, and can be pointed anywhere in it.
    let is_local =
        || getsockname(descriptor).is_ok_and(|it| it.address_family() == AddressFamily::UNIX);
    kind == Ok(FileType::Fifo) || (kind == Ok(FileType::Socket) && is_local())
}
