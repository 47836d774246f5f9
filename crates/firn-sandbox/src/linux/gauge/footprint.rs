//! What one process uses, by the counters that the kernel keeps anyway.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::process::Pid;

/// Enough for a `status`, which then takes one read.
const USUAL_BYTES: usize = 4096;

pub(super) struct Footprint {
    pub(super) pid: Pid,
    pub(super) parent: Option<Pid>,
    pub(super) threads: u64,
    /// The bytes that no file on a disk backs, with each shared page in full.
    pub(super) memory: u64,
    /// The part of that which is anonymous, and so lies in no tmpfs.
    pub(super) anonymous: u64,
    /// The part of that which is its page tables.
    pub(super) tables: u64,
    /// The directory in `/proc` that shows its memory.
    pub(super) directory: PathBuf,
}

impl Footprint {
    pub(super) fn of(pid: Pid) -> Option<Self> {
        let directory = PathBuf::from(format!("/proc/{}", pid.as_raw_pid()));
        let first = Self::read(pid, directory)?;
        if first.memory > 0 || first.threads == 1 {
            return Some(first);
        }
        // Its first thread has ended, so only the others show its memory.
        let threads = fs::read_dir(first.directory.join("task")).ok()?.flatten();
        let mut others = threads.filter_map(|thread| Self::read(pid, thread.path()));
        others.find(|other| other.memory > 0).or(Some(first))
    }

    fn read(pid: Pid, directory: PathBuf) -> Option<Self> {
        Self::parse(pid, &text_of(&directory.join("status"))?, directory)
    }

    fn parse(pid: Pid, status: &str, directory: PathBuf) -> Option<Self> {
        let names = ["PPid", "Threads", "RssAnon", "RssShmem", "VmSwap", "VmPTE"];
        let [parent, threads, private, shared, swapped, tables] = figures(status, names);
        (threads > 0).then(|| Self {
            pid,
            parent: parent.try_into().ok().and_then(Pid::from_raw),
            threads,
            memory: private + shared + swapped + tables,
            anonymous: private,
            tables,
            directory,
        })
    }
}

/// A file of `/proc`, in which a program's or a file's name may be any bytes.
pub(super) fn text_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    // Through `take`, so that the file is not asked for a size that it does not know.
    let mut file = File::open(path).ok()?.take(u64::MAX);
    file.read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The figure on the line for each name, or zero. Sizes are in bytes.
pub(super) fn figures<const N: usize>(text: &str, names: [&str; N]) -> [u64; N] {
    let mut found = [0; N];
    for (name, value) in text.lines().filter_map(|line| line.split_once(':')) {
        if let Some(index) = names.iter().position(|wanted| *wanted == name) {
            found[index] = figure(value);
        }
    }
    found
}

pub(super) fn figure(value: &str) -> u64 {
    match value.trim().strip_suffix(" kB") {
        Some(kibibytes) => kibibytes.parse().unwrap_or(0) << 10,
        None => value.trim().parse().unwrap_or(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(status: &str) -> Option<Footprint> {
        Footprint::parse(Pid::INIT, status, PathBuf::new())
    }

    #[test]
    fn pages_of_files_are_not_counted() {
        let status = "Name:\tThreads: 9\nPPid:\t7\nVmRSS:\t 1110 kB\nRssAnon:\t  100 kB\n\
            RssFile:\t 1000 kB\nRssShmem:\t   10 kB\nVmPTE:\t 4 kB\nVmSwap:\t 1 kB\nThreads:\t3\n";
        let found = parse(status).unwrap();
        assert_eq!((found.memory, found.tables), (115 << 10, 4 << 10));
        assert_eq!((found.threads, found.parent), (3, Pid::from_raw(7)));
    }

    #[test]
    fn a_zombie_is_a_process_without_memory() {
        let found = parse("State:\tZ (zombie)\nPPid:\t7\nThreads:\t1\n").unwrap();
        assert_eq!((found.threads, found.memory), (1, 0));
        assert!(parse("").is_none());
    }
}
