//! Building a Landlock ruleset, and entering it.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use landlock::{
    AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::FileType;

use super::abi::Rights;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{checked, kind_of};
use crate::linux::plan::Abi;
use crate::linux::syscalls::door::DOOR;

/// Rules that a thread can put on itself.
pub(in crate::linux) struct Ruleset(OwnedFd);

impl Ruleset {
    /// Binds the calling thread and all that it starts. Safe between `fork` and `exec`.
    pub(in crate::linux) fn enforce(&self) -> rustix::io::Result<()> {
        // The kernel reads two arguments. The third tells the filter whose call this is.
        let [flags, mark] = [0, DOOR].map(libc::c_long::from);
        // SAFETY: the call takes a descriptor and flags, and no pointer.
        checked(unsafe {
            libc::syscall(
                libc::SYS_landlock_restrict_self,
                self.0.as_raw_fd(),
                flags,
                mark,
            )
        })
        .map(drop)
    }
}

pub(super) struct Builder {
    ruleset: RulesetCreated,
    handled: Rights,
}

impl Builder {
    /// Withholds `handled`, and signals and abstract sockets that would leave the domain.
    pub(super) fn new(abi: Abi, handled: Rights) -> Result<Self, Failure> {
        Self::with_network(abi, handled, BitFlags::EMPTY)
    }

    /// Also withholds `network`, on every port.
    pub(super) fn with_network(
        abi: Abi,
        handled: Rights,
        network: BitFlags<AccessNet>,
    ) -> Result<Self, Failure> {
        let create = || {
            let mut ruleset = landlock::Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(handled)?;
            if !network.is_empty() {
                ruleset = ruleset.handle_access(network)?;
            }
            if abi.scopes() {
                ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
            }
            ruleset.create()
        };
        Ok(Self {
            ruleset: create().map_err(os_error).to("create a Landlock ruleset")?,
            handled,
        })
    }

    /// Grants those of `rights` that are withheld and that suit the object's kind.
    pub(super) fn allow(
        &mut self,
        object: impl AsFd,
        rights: impl Into<Rights>,
    ) -> Result<(), Failure> {
        const STEP: &str = "add a Landlock rule";
        let mut rights = rights.into() & self.handled;
        if kind_of(&object).to(STEP)? != FileType::Directory {
            rights &= AccessFs::from_file(landlock::ABI::V9);
        }
        if !rights.is_empty() {
            (&mut self.ruleset)
                .add_rule(PathBeneath::new(object, rights))
                .map_err(os_error)
                .to(STEP)?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Ruleset, Failure> {
        Option::from(self.ruleset)
            .map(Ruleset)
            .ok_or(rustix::io::Errno::NOSYS)
            .to("create a Landlock ruleset")
    }
}

fn os_error(error: landlock::RulesetError) -> io::Error {
    io::Error::from_raw_os_error(*landlock::Errno::from(error))
}
