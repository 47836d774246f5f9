//! The worker's own descendants. It adopts orphans, so none is lost from sight.

use std::collections::BTreeSet;
use std::fs;

use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, wait};

use super::eventually;

pub(crate) fn pid(id: u32) -> Pid {
    Pid::from_raw(id.cast_signed()).unwrap()
}

pub(crate) fn every_process() -> BTreeSet<u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

/// A living child of `parent`. Leaving out `strangers` makes the search quick.
pub(crate) fn newest_child(parent: Pid, strangers: &BTreeSet<u32>) -> Option<Pid> {
    let is_child = |id: &u32| {
        let status = fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
        status.contains(&format!("\nPPid:\t{parent}\n")) && !status.contains("\nState:\tZ")
    };
    (&every_process() - strangers)
        .into_iter()
        .rfind(is_child)
        .map(pid)
}

/// Waits until every descendant has ended.
#[track_caller]
pub(crate) fn await_none() {
    await_none_after("the run");
}

#[track_caller]
pub(crate) fn await_none_after(moment: &str) {
    eventually(&format!("every process had ended, after {moment}"), || {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                left => return left.err() == Some(Errno::CHILD),
            }
        }
    });
}
