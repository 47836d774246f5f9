//! A script adopts the orphans of its programs, so that an interruption can find them. It must
//! then reap them, as `init` would have.

use std::sync::{Mutex, RwLock};

use firn_sandbox::Child;
use rustix::process::{Pid, Signal, WaitOptions, getpid, waitpid};

use super::pid_of;
use super::sweep::{Programs, sweep};
use super::table::{Process, children};
use crate::error::Result;
use crate::locked;

/// The children that some thread waits for.
static AWAITED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
/// The leaders of the sessions that `detach` started.
static DETACHED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
/// Held for reading while a child exists that is not yet in `AWAITED`.
static LAUNCHING: RwLock<()> = RwLock::new(());

/// The same for a process that serves many jobs, none on its first thread. Dropping it ends what
/// they have left running, unless `detach` started it.
pub struct Orphans(());

impl Orphans {
    pub fn adopt() -> Self {
        adopt();
        Self(())
    }

    /// Collects those that have ended.
    pub fn reap(&self) {
        reap();
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        let mut adopted = children().into_iter().filter_map(Process::find);
        if adopted.any(|child| !child.is_zombie && is_stray(&child)) {
            let mut programs = Programs::default();
            programs.adopts_orphans = true;
            sweep(&Mutex::new(programs), Signal::TERM, &[]);
        }
    }
}

pub(super) fn adopt() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));
}

pub(super) fn track(launch: impl FnOnce() -> Result<Child>) -> Result<Child> {
    let _launching = LAUNCHING.read();
    launch().inspect(|child| locked(&AWAITED).push(pid_of(child)))
}

pub(super) fn forget(pid: Pid) {
    locked(&AWAITED).retain(|&awaited| awaited != pid);
}

pub(super) fn set_free(leader: Pid) {
    locked(&DETACHED).push(leader);
}

/// Whether this child of ours should end when the script is interrupted.
pub(super) fn is_stray(child: &Process) -> bool {
    let is_detached = |leader: &Pid| child.pid == *leader || child.session == Some(*leader);
    !locked(&DETACHED).iter().any(is_detached) && !child.is_our_fork()
}

pub(super) fn reap() {
    let is_unclaimed = |pid: &Pid| !locked(&AWAITED).contains(pid);
    for child in children()
        .into_iter()
        .filter(is_unclaimed)
        .filter_map(Process::find)
    {
        // A sandbox waits for its own keepers, which bear our name.
        if child.is_zombie && Process::find(getpid()).is_some_and(|us| us.name != child.name) {
            let _no_launches = LAUNCHING.write();
            if is_unclaimed(&child.pid) {
                let _ = waitpid(Some(child.pid), WaitOptions::NOHANG);
            }
        }
    }
}
