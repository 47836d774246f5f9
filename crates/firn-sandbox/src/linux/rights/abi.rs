//! What this kernel's Landlock can hold.

use std::sync::OnceLock;

use landlock::{Access as _, AccessFs};
use rustix::io::Errno;

use super::Rights;
use crate::LaunchError;
use crate::advice::Advice;
use crate::error::Cause;
use crate::linux::paths::checked;

const ASK_VERSION: u32 = 1;

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(in crate::linux) struct Abi(pub(in crate::linux) i32);

impl Abi {
    pub(in crate::linux) fn of_kernel() -> Result<Self, LaunchError> {
        static ANSWER: OnceLock<Result<i64, Errno>> = OnceLock::new();
        let ask = || {
            // SAFETY: with this flag the call takes a null pointer and only returns a number.
            checked(unsafe {
                libc::syscall(
                    libc::SYS_landlock_create_ruleset,
                    0usize,
                    0usize,
                    ASK_VERSION,
                )
            })
        };
        let (missing, remedy) = match *ANSWER.get_or_init(ask) {
            Ok(version) => return Ok(Self(version as i32)),
            Err(Errno::OPNOTSUPP) if is_filtered() => (
                "Landlock is switched off here, as it is inside a firn sandbox whose supervisor would bypass an inner one",
                Advice::RestrictOuterSandbox.text(),
            ),
            Err(Errno::OPNOTSUPP) => (
                "Landlock is switched off in this kernel",
                "add `landlock` to the `lsm=` boot parameter",
            ),
            Err(_) => (
                "this kernel has no Landlock, or a container's seccomp profile hides it",
                "use Linux 5.13 or later with CONFIG_SECURITY_LANDLOCK, and let containers make the landlock_* calls",
            ),
        };
        Err(Cause::Unsupported {
            rule: "the policy's file, program and process rules",
            missing: missing.into(),
            remedy,
        }
        .into())
    }

    /// Files can be renamed and linked between directories.
    pub(in crate::linux) fn reparents(self) -> bool {
        self.0 >= 2
    }

    pub(in crate::linux) fn truncates(self) -> bool {
        self.0 >= 3
    }

    /// Signals and abstract sockets stay within a domain.
    pub(in crate::linux) fn scopes(self) -> bool {
        self.0 >= 6
    }

    /// Reaching a named socket is a right of its own.
    pub(in crate::linux) fn resolves_sockets(self) -> bool {
        self.0 >= 9
    }

    /// Every right that firn knows and this kernel has. A device that can be opened may be used.
    pub(super) fn file_rights(self) -> Rights {
        AccessFs::from_all(self.0.min(9).into()) & !AccessFs::IoctlDev
    }

    pub(super) fn write_rights(self) -> Rights {
        self.file_rights()
            & !(AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir | AccessFs::ResolveUnix)
    }
}

fn is_filtered() -> bool {
    // SAFETY: this option takes no pointer.
    unsafe { libc::prctl(libc::PR_GET_SECCOMP) > 0 }
}
