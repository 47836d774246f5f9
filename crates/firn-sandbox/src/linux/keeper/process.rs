//! The keeper as a process: what it sheds of its caller, its signals, and what it leaves behind.

use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firn_process::descendants;
use firn_process::signals;
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getpid, umask, wait, waitid,
};

use crate::hardening;
use crate::linux::channel::Channel;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::unguessable;
use crate::linux::plan::FOR_TMPDIR;
use crate::linux::{fork, spares};
use crate::scratch::remove_scratch;

const BETWEEN_KILLS: Duration = Duration::from_micros(200);

/// Descriptors 0 to 2. Taking them keeps every later one clear of a command's streams.
fn spares() -> MutexGuard<'static, Vec<OwnedFd>> {
    static SPARES: Mutex<Vec<OwnedFd>> = Mutex::new(Vec::new());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sheds the caller's descriptors and handlers. Returns its umask.
pub(super) fn start_afresh(control: &Channel) -> Result<Mode, Failure> {
    // SAFETY: their owners are in the host's code, which this process never returns to.
    unsafe { fork::close_all_but(control.as_fd().as_raw_fd()) }
        .to("close inherited descriptors")?;
    let take = |_| rustix::fs::open(c"/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    *spares() = (0..3).flat_map(take).collect();
    for signal in 1..libc::SIGRTMAX() {
        let disposition = signals::disposition(signal);
        let stays_ignored =
            disposition == libc::SIG_IGN && signal != libc::SIGPIPE && signal != libc::SIGCHLD;
        if disposition != libc::SIG_DFL && !stays_ignored {
            signals::restore_default(signal);
        }
    }
    if !signals::is_ignored(Signal::TSTP) {
        // A command that Ctrl-Z stopped before its `exec` would keep its caller waiting for ever.
        signals::catch_in_vain(libc::SIGTSTP, libc::SA_RESTART);
    }
    // An arena for each thread would cost more to map than it saves.
    #[cfg(target_env = "gnu")]
    // SAFETY: the call takes no pointer, and the keeper has started no thread yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    hardening::lower_limits().to("set resource limits")?;
    Ok(umask(Mode::empty()))
}

/// Waits for the keeper without reaping it. Returns whether it cleared up after itself.
pub(super) fn ended_cleanly(keeper: Pid) -> bool {
    let ended = retry_on_intr(|| {
        waitid(
            WaitId::Pid(keeper),
            WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
        )
    });
    matches!(ended, Ok(Some(status)) if status.exit_status() == Some(0))
}

/// Ends every process of the sandbox, then removes its System V objects and its scratch.
pub(super) fn clear_up(scratch: Option<&Scratch>) {
    if getpid().is_init() {
        kill_all_in_reach();
        while let Ok(reaped) = retry_on_intr(|| wait(WaitOptions::NOHANG)) {
            if reaped.is_none() {
                // A runner may have started its command only now.
                kill_all_in_reach();
                std::thread::sleep(BETWEEN_KILLS);
            }
        }
    } else {
        // Finding them takes descriptors, and the command may have had the supervisor use up the rest.
        spares().clear();
        descendants::end_all();
    }
    crate::linux::system_v::remove_all();
    if let Some(scratch) = scratch {
        scratch.remove();
    }
}

/// Kills what the calling thread may signal, if this process is the init of an envelope.
pub(super) fn kill_all_in_reach() {
    signal_envelope(libc::SIGKILL);
}

/// The same, with any signal. Returns whether the envelope has a process besides its init.
pub(super) fn signal_envelope(signal: i32) -> bool {
    // SAFETY: no pointer is involved. From an init, -1 names only its own namespace.
    getpid().is_init() && unsafe { libc::kill(-1, signal) } == 0
}

/// A private directory on the host, for a sandbox that cannot mount one.
pub(super) struct Scratch(PathBuf);

const MAKE_SCRATCH: &str = "make a scratch directory under TMPDIR";

impl Scratch {
    /// The sweeper only names it. The keeper makes it, so that two processes know of it from the start.
    pub(super) fn name(temp_dir: &Path) -> Result<Self, Failure> {
        let parent = temp_dir.canonicalize().to(MAKE_SCRATCH)?;
        Ok(Self(parent.join(unguessable("firn-").to(MAKE_SCRATCH)?)))
    }

    pub(super) fn make(&self) -> Result<(), Failure> {
        let make = |directory: &Path| rustix::fs::mkdir(directory, Mode::RWXU).to(MAKE_SCRATCH);
        make(&self.0).and_then(|()| make(&self.0.join(FOR_TMPDIR)))
    }

    pub(super) fn remove(&self) {
        spares::elsewhere(&self.0).for_each(|holder| remove_scratch(&holder));
        remove_scratch(&self.0);
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }
}
