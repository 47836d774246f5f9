//! Landlock rulesets: a command's, and the wider one of the supervisor that it nests under.

mod abi;
mod command;
mod programs;
mod supervisor;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use landlock::{
    AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::FileType;

pub(super) use abi::Abi;
pub(super) use command::for_command;
pub(super) use programs::runs_widely;
pub(super) use supervisor::for_supervisor;

use super::failure::{Context, Failure};
use super::paths::{checked, kind_of};

type Rights = BitFlags<AccessFs>;

/// Rules that a thread can put on itself.
pub(super) struct Ruleset(OwnedFd);

impl Ruleset {
    /// Binds the calling thread and all that it starts. Safe between `fork` and `exec`.
    pub(super) fn enforce(&self) -> rustix::io::Result<()> {
        // SAFETY: the call takes a descriptor and flags, and no pointer.
        checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.0.as_raw_fd(), 0) })
            .map(drop)
    }
}

struct Builder {
    ruleset: RulesetCreated,
    handled: Rights,
}

impl Builder {
    /// Withholds `handled`, and signals and abstract sockets that would leave the domain.
    fn new(abi: Abi, handled: Rights) -> Result<Self, Failure> {
        let create = || {
            let mut ruleset = landlock::Ruleset::default()
                .set_compatibility(CompatLevel::HardRequirement)
                .handle_access(handled)?;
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
    fn allow(&mut self, object: impl AsFd, rights: impl Into<Rights>) -> Result<(), Failure> {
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

    fn finish(self) -> Result<Ruleset, Failure> {
        Option::from(self.ruleset)
            .map(Ruleset)
            .ok_or(rustix::io::Errno::NOSYS)
            .to("create a Landlock ruleset")
    }
}

fn os_error(error: landlock::RulesetError) -> io::Error {
    io::Error::from_raw_os_error(*landlock::Errno::from(error))
}
