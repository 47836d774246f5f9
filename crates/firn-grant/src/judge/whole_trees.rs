//! Judging all that lies beneath a directory at once.

use std::path::Path;

use super::Judge;
use crate::exclusion::Excluded;
use crate::floor::PROCESSES;
use crate::path::within;

impl Judge<'_> {
    /// Whether every path beneath the directory `real` may be read, whatever is there.
    pub(crate) fn can_read_all_in(&mut self, real: &Path) -> bool {
        // No entry has this name, so only a tree's allowance can speak for it.
        let is_in_a_tree = self.can_read(&real.join("\0"));
        let mut denied = self.live[Excluded::Deny as usize].iter().flatten();
        is_in_a_tree
            && !denied.any(|(_, exclusion)| exclusion.depends_on(real))
            && !self.patterns_may_deny_in(real)
            && !within(PROCESSES.as_ref(), real)
    }
}
