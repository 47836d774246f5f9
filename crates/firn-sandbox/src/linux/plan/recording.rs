//! What a recorded run needs of its plan: the supervisor makes every change in some directories.

use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::within;

use super::Plan;

impl Plan {
    pub(in crate::linux) fn recorded(&self) -> &[PathBuf] {
        &self.recorded
    }

    pub(in crate::linux) fn is_recorded(&self) -> bool {
        !self.recorded.is_empty()
    }

    pub(in crate::linux) fn records(&self, path: &Path) -> bool {
        self.recorded.iter().any(|tree| within(tree, path)) && !self.is_scratch(path)
    }

    /// Whether no name may change between a call's walk and its act, as what it does depends on that.
    pub(in crate::linux) fn changes_in_turn(&self) -> bool {
        self.holds_triggers() || self.is_recorded()
    }
}
