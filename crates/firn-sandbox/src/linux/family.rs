//! The keeper's descendants, as `/proc` shows them.
//!
//! The keeper is a subreaper or an init, so a process stays its descendant whatever it does.

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, wait};

/// The fields of `/proc/N/stat` that place a process.
pub(super) struct Lineage {
    parent: i32,
    pub(super) group: i32,
    pub(super) terminal: u32,
    pub(super) is_stopped: bool,
}

impl Lineage {
    pub(super) fn of(id: i32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        // The name before the last parenthesis is the program's to choose.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let mut fields = str::from_utf8(after_name)
            .ok()?
            .split_whitespace()
            .skip(1)
            .map(str::parse::<i32>);
        let mut next = || fields.next()?.ok();
        let (parent, group, _session, terminal) = (next()?, next()?, next()?, next()?);
        Some(Self {
            parent,
            group,
            terminal: terminal.cast_unsigned(),
            is_stopped: after_name.starts_with(b" T"),
        })
    }
}

/// Whether this process or thread descends from the calling process.
pub(super) fn includes(id: i32) -> bool {
    let own = getpid().as_raw_pid();
    let parent = |id| Lineage::of(id).map(|lineage| lineage.parent);
    // An ancestor that ends during the walk breaks it, and the next walk goes around the gap.
    (0..3).any(|_| {
        std::iter::successors(parent(id), |id| parent(*id)).any(|ancestor| ancestor == own)
    })
}

pub(super) fn members() -> Vec<(Pid, Lineage)> {
    let mut others = processes();
    let mut members = Vec::new();
    let mut parents = vec![getpid().as_raw_pid()];
    while let Some(parent) = parents.pop() {
        for (pid, lineage) in others.extract_if(.., |(_, lineage)| lineage.parent == parent) {
            parents.push(pid.as_raw_pid());
            members.push((pid, lineage));
        }
    }
    members
}

fn processes() -> Vec<(Pid, Lineage)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter_map(|id| Some((Pid::from_raw(id)?, Lineage::of(id)?)))
        .collect()
}

/// Kills and reaps every descendant.
///
/// Only children are signalled: their ids cannot be reused before they are reaped here, and their
/// own children then fall to this process.
pub(super) fn end_all() {
    let own = getpid().as_raw_pid();
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => {
                for (child, _) in processes()
                    .into_iter()
                    .filter(|(_, lineage)| lineage.parent == own)
                {
                    let _ = kill_process(child, Signal::KILL);
                }
                std::thread::yield_now();
            }
            Err(_) => return,
        }
    }
}
