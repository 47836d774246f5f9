//! The machine's processes, as `/proc` lists them. Without it, the table is empty.

use std::fs;

use rustix::process::{Pid, getpid};

pub(super) struct Process {
    pub(super) pid: Pid,
    pub(super) parent: Option<Pid>,
    pub(super) group: Option<Pid>,
    pub(super) session: Option<Pid>,
    pub(super) name: Vec<u8>,
    pub(super) is_zombie: bool,
    /// Its group is the foreground of its terminal.
    pub(super) has_terminal: bool,
}

impl Process {
    pub(super) fn find(pid: Pid) -> Option<Self> {
        let stat = about(pid, "stat")?;
        // The name is in parentheses, and may hold anything.
        let open = stat.iter().position(|&byte| byte == b'(')?;
        let close = stat.iter().rposition(|&byte| byte == b')')?;
        let fields: Vec<_> = str::from_utf8(stat.get(close + 1..)?)
            .ok()?
            .split_whitespace()
            .collect();
        let [state, parent, group, session, _terminal, foreground, ..] = fields[..] else {
            return None;
        };
        Some(Self {
            pid,
            name: stat.get(open + 1..close)?.to_vec(),
            is_zombie: state == "Z",
            has_terminal: group == foreground,
            parent: parse_pid(parent),
            group: parse_pid(group),
            session: parse_pid(session),
        })
    }

    pub(super) fn all() -> Vec<Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries
            .filter_map(|entry| Self::find(parse_pid(entry.file_name().to_str()?)?))
            .collect()
    }

    /// Whether it is a fork of this process, as the keeper of a sandbox is.
    pub(super) fn is_our_fork(&self) -> bool {
        about(self.pid, "cmdline") == about(getpid(), "cmdline")
    }
}

/// The children of the first thread, which is where orphans arrive.
pub(super) fn children() -> Vec<Pid> {
    let us = getpid();
    let list = about(us, &format!("task/{}/children", us.as_raw_nonzero())).unwrap_or_default();
    String::from_utf8_lossy(&list)
        .split_whitespace()
        .filter_map(parse_pid)
        .collect()
}

fn about(pid: Pid, topic: &str) -> Option<Vec<u8>> {
    fs::read(format!("/proc/{}/{topic}", pid.as_raw_nonzero())).ok()
}

fn parse_pid(text: &str) -> Option<Pid> {
    text.parse()
        .ok()
        .filter(|&pid| pid > 0)
        .and_then(Pid::from_raw)
}
