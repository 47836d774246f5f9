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
    _commands: Directory,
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
            // is measured. The kernel refuses only a number that no host could reach.
            let _ = limited.set("pids.max", u64::from(count) + 1);
        }
        let commands = Directory::make_in(limited.path())?;
        Ok(Self {
            entrance: commands.open("cgroup.procs")?,
            _commands: commands,
            limited,
            _home: home,
        })
    }

    /// A process that writes `0` to it moves into the group.
    pub(super) fn entrance(&self) -> &File {
        &self.entrance
    }

    pub(super) fn has_passed(&self, limit: Limit) -> bool {
        let count = |file, label| {
            let text = self.limited.get(file).ok()?;
            let mut figures = text.lines().filter_map(|line| line.strip_prefix(label));
            figures.next()?.parse::<u64>().ok()
        };
        match limit {
            Limit::Time(_) => false,
            Limit::Memory(_) => count("memory.events.local", "oom ") > Some(0),
            Limit::Processes(most) => count("pids.peak", "") > Some(most.into()),
        }
    }
}
