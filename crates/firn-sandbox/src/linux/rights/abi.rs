//! Landlock's rights, by version.

use landlock::{Access as _, AccessFs, BitFlags};

use crate::linux::plan::Abi;

pub(super) type Rights = BitFlags<AccessFs>;

impl Abi {
    /// Every right that firn knows and this kernel has. A device that can be opened may be used.
    pub(super) fn file_rights(self) -> Rights {
        AccessFs::from_all(self.0.min(9).into()) & !AccessFs::IoctlDev
    }

    pub(super) fn write_rights(self) -> Rights {
        self.file_rights()
            & !(AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir | AccessFs::ResolveUnix)
    }
}
