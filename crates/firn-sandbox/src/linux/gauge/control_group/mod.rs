//! A control group of version 2 for one budget.
//!
//! Commands enter a leaf of it, as a group that holds processes can hold no inner budget's. The
//! keepers stay outside.

mod directory;
mod home;

use std::fs::File;
use std::io;

use firn_grant::internal::enforcer::{Limit, Limits};

use self::directory::Directory;

/// The fields are dropped from the inside out.
pub(super) struct ControlGroup {
    entrance: File,
    commands: Directory,
    limited: Directory,
    /// An inner budget's group lies in the outer one's instead.
    _home: Option<Directory>,
}

impl ControlGroup {
    pub(super) fn make(limits: Limits, outer: Option<&Self>) -> io::Result<Self> {
        let (limited, home) = match outer {
            Some(outer) => (outer.limited.branch()?, None),
            None => {
                let home = home::make()?;
                (home.branch()?, Some(home))
            }
        };
        if let Some(bytes) = limits.memory {
            limited.set("memory.max", bytes)?;
            limited.set("memory.oom.group", 1)?;
            // The file is missing where swap is not accounted for.
            let _ = limited.set("memory.swap.max", 0);
        }
        if let Some(count) = limits.processes {
            // The one too many is let in to show in the peak, and ends the run as it does when it
            // is measured. An older kernel keeps no peak, and only counts the forks that it refuses.
            let one_more = u64::from(limited.get("pids.peak").is_ok());
            // The kernel refuses only a number that no host could reach.
            let _ = limited.set("pids.max", u64::from(count) + one_more);
        }
        let commands = Directory::make_in(limited.path())?;
        Ok(Self {
            entrance: commands.open("cgroup.procs")?,
            commands,
            limited,
            _home: home,
        })
    }

    /// A process that writes `0` to it moves into the group.
    pub(super) fn entrance(&self) -> &File {
        &self.entrance
    }

    pub(super) fn has_passed(&self, limit: Limit) -> bool {
        let count = |group: &Directory, file, label| {
            let text = group.get(file).ok()?;
            let mut figures = text.lines().filter_map(|line| line.strip_prefix(label));
            figures.next()?.parse::<u64>().ok()
        };
        match limit {
            Limit::Time(_) => false,
            Limit::Memory(_) => count(&self.limited, "memory.events.local", "oom ") > Some(0),
            Limit::Processes(most) => match count(&self.limited, "pids.peak", "") {
                Some(peak) => peak > most.into(),
                // The leaf counts its own refusals once an inner budget's group is beside it.
                None => [&self.limited, &self.commands]
                    .into_iter()
                    .any(|group| count(group, "pids.events", "max ") > Some(0)),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plain files stand in for a kernel that is older than this one.
    #[test]
    fn without_a_peak_a_refused_fork_passes_the_limit() {
        let home = tempfile::tempdir().unwrap();
        let limited = Directory::make_in(home.path()).unwrap();
        let group = ControlGroup {
            entrance: tempfile::tempfile().unwrap(),
            commands: Directory::make_in(limited.path()).unwrap(),
            limited,
            _home: None,
        };
        let passes_with = |directory: &Directory, file, text| {
            std::fs::write(directory.path().join(file), text).unwrap();
            group.has_passed(Limit::Processes(4))
        };
        for directory in [&group.limited, &group.commands] {
            assert!(passes_with(directory, "pids.events", "max 1\n"));
            assert!(!passes_with(directory, "pids.events", "max 0\n"));
        }
        assert!(!passes_with(&group.limited, "pids.peak", "4\n"));
        assert!(passes_with(&group.limited, "pids.peak", "5\n"));
    }
}
