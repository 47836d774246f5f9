//! What a profile comes to in one directory of a project.

use std::path::Path;

use firn_grant::{FreezeCtx, GrantStack, Origin, Policy};
use firn_shell::{Here, PackedScript, Surroundings};

use crate::advice::Advice;
use crate::stacking::Freezer;
use crate::unfrozen::{Reader, Record};
use crate::{ComposeError, ProfileRef};

/// As it stands at the bottom of a launch.
pub(super) fn base(policy: &Policy) -> GrantStack {
    let policy = match policy.is_restrictive() {
        true => policy.clone().guarding_credentials(),
        false => policy.clone(),
    };
    GrantStack::root().push(policy, Origin::default())
}

/// Evaluates and freezes profiles as a launch in one directory of a project would.
pub(super) struct Evaluator<'a> {
    pub(super) ctx: FreezeCtx,
    here: Here,
    /// An engine's, which profiles then see instead.
    pub(super) surroundings: Option<&'a dyn Surroundings>,
}

impl Evaluator<'_> {
    pub(super) fn at(directory: &Path, root: &Path, ctx: &FreezeCtx) -> Self {
        Self {
            ctx: ctx.clone().with_cwd(directory).in_project(root),
            here: Here::new(directory.into()),
            surroundings: None,
        }
    }

    pub(super) fn reader(&self) -> Reader<'_> {
        Reader::new(&self.ctx, self.surroundings.unwrap_or(&self.here))
    }

    pub(super) fn frozen(&self, record: &Record) -> Result<Policy, ComposeError> {
        Freezer::new(&self.ctx).decode(record, Policy::decode)
    }

    pub(super) fn default(&self) -> Result<Policy, ComposeError> {
        let name = ProfileRef::default_base();
        self.frozen(&self.reader().base(Advice::Base.text(), &name)?)
    }

    pub(super) fn sources(&self, sources: &PackedScript) -> Result<Policy, ComposeError> {
        self.frozen(
            &self
                .reader()
                .packed(Advice::TrustedProfile.text(), sources)?,
        )
    }
}
