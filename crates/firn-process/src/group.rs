//! Process groups and sessions.

use rustix::io::Result;
use rustix::process::{Pid, setpgid, setsid};

use crate::{pid, terminal};

/// The process group that a launch runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The caller's.
    Inherit,
    /// A new one, whose id is the child's.
    New,
    /// A new one that takes the terminal.
    Foreground,
    /// The one with this id.
    Join(u32),
    /// A new session.
    Session,
    /// A new session, which outlives the caller.
    Detached,
}

impl Group {
    /// Moves the calling process. Safe between `fork` and `exec`.
    pub fn enter(self) -> Result<()> {
        match self {
            Self::Inherit => Ok(()),
            Self::New => setpgid(None, None),
            // A clean-up must still run once the terminal has been closed.
            Self::Foreground => setpgid(None, None).map(|()| _ = terminal::take_back()),
            Self::Join(leader) => setpgid(None, Some(pid(leader)?)),
            Self::Session | Self::Detached => setsid().map(drop),
        }
    }
}

/// The group of `program`, if that is the `launch`'s or one that it made, as shells and `timeout`
/// do. Any other that it has joined holds strangers, whom it must not have signalled for it.
pub(crate) fn group_apart(program: Pid, launch: u32) -> Option<Pid> {
    // SAFETY: the call has no preconditions. rustix's assumes that the group has a number.
    let group = unsafe { libc::getpgid(program.as_raw_pid()) };
    Pid::from_raw(group.max(0)).filter(|&group| group == program || pid(launch) == Ok(group))
}
