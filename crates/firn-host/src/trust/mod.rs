//! A project's own profile, which is the base once its user has trusted it.
//!
//! Trust goes by meaning. At each launch the profile may gain nothing over the sources that were
//! trusted, and nothing over the default that its user was not shown.

mod error;
mod granting;
mod store;

use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::{Acknowledged, Difference, gains};
use firn_grant::{FreezeCtx, GrantStack, Origin, Policy};
use firn_shell::{Here, PackedScript};

pub use self::error::TrustError;
pub use self::granting::{Granted, USUAL_NAME, forget, grant};
use self::store::Entry;
pub(crate) use self::store::Store;
use crate::advice::Advice;
use crate::stacking::Freezer;
use crate::unfrozen::{Reader, Record};
use crate::{ComposeError, ProfileRef};

/// A trusted project, and the sources that its profile has now.
#[derive(Clone, Debug)]
pub struct Trusted {
    entry: Entry,
    current: PackedScript,
}

impl Trusted {
    /// Loads the profile of the trusted project around the working directory, if there is one.
    pub(crate) fn load(reader: &mut Reader<'_>) -> Result<Option<(Self, Record)>, ComposeError> {
        let ctx = reader.local;
        let Some(store) = Store::of(ctx) else {
            return Ok(None);
        };
        let Some(root) = store.root_around(ctx.cwd()) else {
            return Ok(None);
        };
        let entry = store.read(root)?;
        if !entry.file.exists() {
            let here = Evaluator::at(ctx.cwd(), &entry.root, ctx);
            let gains = gains(
                &base(&here.sources(&entry.sources)?),
                &base(&here.default()?),
                &[],
            );
            let file = entry.file;
            return Err(TrustError::Gone { file, gains }.into());
        }
        let (record, current) = reader.with_sources(Advice::TrustedProfile.text(), &entry.file)?;
        Ok(Some((Self { entry, current }, record)))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.entry.root
    }

    /// For a profile that is to bind on another machine: vets what it comes to on this one.
    pub fn vet_here(&self, ctx: &FreezeCtx) -> Result<(), ComposeError> {
        let here = Evaluator::at(ctx.cwd(), self.root(), ctx);
        self.vet(&here.sources(&self.current)?, ctx)
    }

    /// `policy` is the very one that will be enforced, so nothing can change after the check.
    pub(crate) fn vet(&self, policy: &Policy, ctx: &FreezeCtx) -> Result<(), ComposeError> {
        let Entry { root, sources, .. } = &self.entry;
        let (here, now) = (Evaluator::at(ctx.cwd(), root, ctx), base(policy));
        let mut gains = Vec::new();
        if *sources != self.current {
            gains = self::gains(&base(&here.sources(sources)?), &now, &[]);
        }
        if gains.is_empty() {
            gains = self.unshown(&now, &here)?;
        }
        match gains.is_empty() {
            true => Ok(()),
            false => {
                let file = self.entry.file.clone();
                Err(TrustError::Gained { file, gains }.into())
            }
        }
    }

    fn unshown(&self, now: &GrantStack, here: &Evaluator) -> Result<Vec<Difference>, ComposeError> {
        let Entry { root, shown, .. } = &self.entry;
        let default = base(&here.default()?);
        // From a subdirectory, the rest of the project is no news.
        let at_root =
            (here.ctx.cwd() != root).then(|| Evaluator::at(root, root, &here.ctx).default());
        let at_root = at_root.transpose()?.as_ref().map(base);
        let shown = shown.iter().map(|it| [&it.profile, &it.default].map(base));
        let shown: Vec<_> = shown.collect();
        let known = shown.iter().map(|[profile, default]| Acknowledged {
            permitted: profile,
            except: Some(default),
        });
        let known = known.chain(at_root.iter().map(|permitted| Acknowledged {
            permitted,
            except: None,
        }));
        Ok(gains(&default, now, &known.collect::<Vec<_>>()))
    }
}

/// As it stands at the bottom of a launch.
fn base(policy: &Policy) -> GrantStack {
    let policy = match policy.is_restrictive() {
        true => policy.clone().guarding_credentials(),
        false => policy.clone(),
    };
    GrantStack::root().push(policy, Origin::default())
}

/// Evaluates and freezes profiles as a launch in one directory of a project would.
struct Evaluator {
    ctx: FreezeCtx,
    surroundings: Here,
}

impl Evaluator {
    fn at(directory: &Path, root: &Path, ctx: &FreezeCtx) -> Self {
        Self {
            ctx: ctx.clone().with_cwd(directory).in_project(root),
            surroundings: Here::new(PathBuf::from(directory)),
        }
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(&self.ctx, &self.surroundings)
    }

    fn frozen(&self, record: &Record) -> Result<Policy, ComposeError> {
        Freezer::new(&self.ctx).decode(record, Policy::decode)
    }

    fn default(&self) -> Result<Policy, ComposeError> {
        let name = ProfileRef::default_base();
        self.frozen(&self.reader().base(Advice::Base.text(), &name)?)
    }

    fn sources(&self, sources: &PackedScript) -> Result<Policy, ComposeError> {
        self.frozen(
            &self
                .reader()
                .packed(Advice::TrustedProfile.text(), sources)?,
        )
    }
}
