//! Who waits for each child of this process.
//!
//! A process adopts the orphans of its programs, so that it can find and end them. It must then
//! reap them, as `init` would have, without taking a status that some thread is waiting for.

use std::sync::{Mutex, RwLock};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::locked;
use crate::table::{KEEPER_NAME, ProcessInfo, children};

/// The children that some thread waits for.
static AWAITED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
/// The leaders of the sessions that are meant to outlive this process.
static DETACHED: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
/// Children that were told to end, and that nobody waits for.
static ENDING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
/// Children that may outlive this process.
static LASTING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
/// Held for reading while a child exists that is not yet in `AWAITED`.
static LAUNCHING: RwLock<()> = RwLock::new(());

/// Makes this process the parent of its descendants' orphans, where the system can.
pub fn adopt_orphans() -> rustix::io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

/// Starts a child that the caller will wait for, and then [`release`].
pub fn reserve<Child, E>(
    launch: impl FnOnce() -> Result<Child, E>,
    pid_of: impl FnOnce(&Child) -> Pid,
) -> Result<Child, E> {
    let _launching = LAUNCHING.read();
    launch().inspect(|child| locked(&AWAITED).push(pid_of(child)))
}

pub fn release(pid: Pid) {
    locked(&AWAITED).retain(|&awaited| awaited != pid);
}

/// Says that this child and its session must not be ended along with the orphans.
pub fn mark_detached(leader: Pid) {
    locked(&DETACHED).push(leader);
}

/// Whether this child of ours should end along with the orphans.
pub(crate) fn is_stray(child: &ProcessInfo) -> bool {
    let is_detached = |leader: &Pid| child.pid == *leader || child.session == Some(*leader);
    !locked(&DETACHED).iter().any(is_detached) && !child.is_keeper()
}

/// Collects the adopted children that have ended.
pub fn reap_orphans() {
    let is_unclaimed = |pid: &Pid| !locked(&AWAITED).contains(pid);
    for child in children()
        .into_iter()
        .filter(is_unclaimed)
        .filter_map(ProcessInfo::find)
    {
        // A sandbox waits for its own keeper.
        if child.is_zombie && child.name != KEEPER_NAME.to_bytes() {
            let _no_launches = LAUNCHING.write();
            if is_unclaimed(&child.pid) {
                let _ = waitpid(Some(child.pid), WaitOptions::NOHANG);
            }
        }
    }
}

/// Hands over a child that is slow to end. This call or a later one collects it.
pub fn reap_later(child: Pid) {
    locked(&ENDING).push(child);
    reap_ended();
}

/// The same, for one that this process must not wait for.
pub fn reap_if_seen(child: Pid) {
    locked(&LASTING).push(child);
    reap_ended();
}

fn reap_ended() {
    for children in [&ENDING, &LASTING] {
        locked(children).retain(|pid| matches!(waitpid(Some(*pid), WaitOptions::NOHANG), Ok(None)));
    }
}

/// Waits for each child that was handed over as ending, unless somebody has stopped it.
pub fn await_ending() {
    let wait = |child: Pid| _ = retry_on_intr(|| waitpid(Some(child), WaitOptions::UNTRACED));
    let children = std::mem::take(&mut *locked(&ENDING));
    let Some((first, others)) = children.split_first() else {
        return;
    };
    // All at once: a process namespace cannot end while a zombie is in one of its process groups.
    std::thread::scope(|scope| {
        for child in others {
            if std::thread::Builder::new()
                .spawn_scoped(scope, || wait(*child))
                .is_err()
            {
                wait(*child);
            }
        }
        wait(*first);
    });
}
