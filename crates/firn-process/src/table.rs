//! The machine's processes, as `/proc` lists them. Without it, the table is empty.

use std::ffi::CStr;
use std::fs;
use std::ops::Range;

use rustix::process::{Pid, getpid};

/// What `ps` calls a sandbox's keeper that is this program run again.
pub const KEEPER_NAME: &CStr = c"firn-keeper";

/// One process or thread. An id that lies outside this process namespace is `None`.
pub struct ProcessInfo {
    pub pid: Pid,
    pub parent: Option<Pid>,
    pub group: Option<Pid>,
    pub session: Option<Pid>,
    pub(crate) name: Vec<u8>,
    pub(crate) is_zombie: bool,
    /// By a signal, or for its tracer.
    pub is_stopped: bool,
    /// The device number of its controlling terminal, or zero.
    pub terminal: u32,
    /// Its group is the foreground of its terminal.
    pub has_terminal: bool,
}

impl ProcessInfo {
    /// The one with this id, which may be any number.
    pub fn of(id: i32) -> Option<Self> {
        Self::find(Pid::from_raw(id.max(0))?)
    }

    pub(crate) fn find(pid: Pid) -> Option<Self> {
        /// `num_threads`, counted from the field after the name.
        const THREADS: usize = 17;
        let stat = about(pid, "stat")?;
        // The name is in parentheses, and may hold anything.
        let open = stat.iter().position(|&byte| byte == b'(')?;
        let close = stat.iter().rposition(|&byte| byte == b')')?;
        let fields: Vec<_> = str::from_utf8(stat.get(close + 1..)?)
            .ok()?
            .split_whitespace()
            .collect();
        let [state, parent, group, session, terminal, foreground, ..] = fields[..] else {
            return None;
        };
        // A process shows the state of its first thread, which may end before the others.
        let threads: u64 = fields.get(THREADS)?.parse().ok()?;
        Some(Self {
            pid,
            name: stat.get(open + 1..close)?.to_vec(),
            is_zombie: state == "Z" && threads <= 1,
            is_stopped: state.eq_ignore_ascii_case("T"),
            terminal: terminal.parse::<i32>().ok()?.cast_unsigned(),
            has_terminal: group == foreground,
            parent: parse_pid(parent),
            group: parse_pid(group),
            session: parse_pid(session),
        })
    }

    pub(crate) fn all() -> Vec<Self> {
        Self::each().collect()
    }

    /// In the order of their ids, each as it is when its turn comes.
    pub(crate) fn each() -> impl Iterator<Item = Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::find(parse_pid(entry.file_name().to_str()?)?))
    }

    /// Whether it is the keeper of a sandbox, or a fork of this process that may become one.
    pub(crate) fn is_keeper(&self) -> bool {
        let line = about(self.pid, "cmdline").unwrap_or_default();
        line.starts_with(KEEPER_NAME.to_bytes_with_nul())
            || Some(line) == about(getpid(), "cmdline")
    }
}

/// The addresses of the variables that this process was started with.
pub fn initial_environment() -> Option<Range<usize>> {
    /// `env_start` and `env_end`, counted from the field after the name.
    const POSITION: usize = 47;
    let stat = fs::read("/proc/self/stat").ok()?;
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name)
        .ok()?
        .split_whitespace()
        .skip(POSITION);
    Some(fields.next()?.parse().ok()?..fields.next()?.parse().ok()?)
}

/// This process's umask. The call that gives it also sets it, under the hands of other threads.
pub fn own_umask() -> Option<u32> {
    let status = fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("Umask:"))?;
    u32::from_str_radix(mask.trim(), 8).ok()
}

/// The children of the first thread, which is where orphans arrive.
pub(crate) fn children() -> Vec<Pid> {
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

pub(crate) fn parse_pid(text: &str) -> Option<Pid> {
    text.parse()
        .ok()
        .filter(|&pid| pid > 0)
        .and_then(Pid::from_raw)
}
