//! A control group's directory, which this process made and removes.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use firn_process::ProcessInfo;

const PREFIX: &str = "firn-";
/// How long processes that were killed may take to leave.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(2);

pub(super) struct Directory(PathBuf);

impl Directory {
    pub(super) fn make_in(parent: &Path) -> io::Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        let path = parent.join(format!("{PREFIX}{}-{number}", std::process::id()));
        fs::create_dir(&path).map(|()| Self(path))
    }

    /// A new group in this one, whose own groups can be limited.
    pub(super) fn branch(&self) -> io::Result<Self> {
        self.set("cgroup.subtree_control", "+memory +pids")?;
        Self::make_in(&self.0)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn get(&self, file: &str) -> io::Result<String> {
        fs::read_to_string(self.0.join(file))
    }

    pub(super) fn set(&self, file: &str, value: impl Display) -> io::Result<()> {
        self.open(file)?.write_all(value.to_string().as_bytes())
    }

    pub(super) fn open(&self, file: &str) -> io::Result<File> {
        File::options().write(true).open(self.0.join(file))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let start = Instant::now();
        while remove(&self.0).is_err_and(|error| error.kind() == ErrorKind::ResourceBusy)
            && start.elapsed() < PATIENCE
        {
            std::thread::sleep(PAUSE);
        }
    }
}

/// Removes the empty groups in `parent` whose maker was killed before it could.
pub(super) fn remove_abandoned(parent: &Path) {
    for group in groups_in(parent) {
        let name = group.file_name().and_then(|name| name.to_str());
        if name
            .and_then(maker)
            .is_some_and(|id| ProcessInfo::of(id).is_none())
        {
            let _ = remove(&group);
        }
    }
}

fn maker(name: &str) -> Option<i32> {
    let (id, number) = name.strip_prefix(PREFIX)?.split_once('-')?;
    number.parse::<u64>().ok().and(id.parse().ok())
}

/// The kernel removes no group that holds a process.
fn remove(group: &Path) -> io::Result<()> {
    groups_in(group).try_for_each(|inner| remove(&inner))?;
    fs::remove_dir(group)
}

fn groups_in(parent: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_firn_gives_has_a_maker() {
        assert_eq!(maker("firn-412-0"), Some(412));
        for name in ["firn-412", "firn-412-a.scope", "firn-x-0", "app-412-0"] {
            assert_eq!(maker(name), None, "{name}");
        }
    }
}
