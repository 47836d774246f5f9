//! What the jobs of a long-lived process leave running.

use rustix::process::Signal;

use crate::table::children;
use crate::{ProcessInfo, Programs, reaping};

/// Adopts orphans for a process that serves many jobs, none on its first thread. Dropping it ends
/// what they have left running, unless that was detached.
pub struct Orphans(());

impl Orphans {
    pub fn adopt() -> Self {
        let _ = reaping::adopt_orphans();
        Self(())
    }

    /// Collects those that have ended.
    pub fn reap(&self) {
        reaping::reap_orphans();
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        let mut adopted = children().into_iter().filter_map(ProcessInfo::find);
        if adopted.any(|child| !child.is_zombie && reaping::is_stray(&child)) {
            let programs = Programs::default();
            programs.include_orphans();
            programs.end(Signal::TERM, None);
        }
    }
}
