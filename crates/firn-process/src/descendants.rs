//! The descendants of this process.
//!
//! If it adopts orphans or is an init, a process stays its descendant whatever it does.

use std::collections::HashSet;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

use crate::ProcessInfo;

/// Whether this process or thread descends from the calling process.
pub fn includes(id: i32) -> bool {
    lies_beneath(getpid(), id)
}

/// The same, for any process that adopts orphans.
pub fn lies_beneath(root: Pid, id: i32) -> bool {
    let parent = |id| ProcessInfo::of(id)?.parent;
    // An ancestor that ends during the walk breaks it, and the next walk goes around the gap.
    (0..3).any(|_| {
        std::iter::successors(parent(id), |pid| parent(pid.as_raw_pid()))
            .any(|ancestor| ancestor == root)
    })
}

pub fn all() -> Vec<ProcessInfo> {
    of(getpid())
}

/// The same, for any process that adopts orphans.
pub fn of(root: Pid) -> Vec<ProcessInfo> {
    let mut others = ProcessInfo::all();
    let mut found = Vec::new();
    let mut parents = vec![root];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |other| other.parent == Some(parent)) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

/// Kills each descendant as soon as it is seen, parents first, so that a tree that keeps forking
/// cannot stay ahead. It may miss a few, which [`end_all`] does not.
pub fn kill_on_sight() {
    let mut family = HashSet::from([getpid()]);
    for process in ProcessInfo::each() {
        if process.parent.is_some_and(|pid| family.contains(&pid)) {
            let _ = kill_process(process.pid, Signal::KILL);
            family.insert(process.pid);
        }
    }
}

/// Kills and reaps every descendant.
///
/// Only children are signalled: their ids cannot be reused before they are reaped here, and their
/// own children then fall to this process.
pub fn end_all() {
    let own = Some(getpid());
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => {
                for child in ProcessInfo::all().iter().filter(|it| it.parent == own) {
                    let _ = kill_process(child.pid, Signal::KILL);
                }
                std::thread::yield_now();
            }
            Err(_) => return,
        }
    }
}
