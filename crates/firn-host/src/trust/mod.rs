//! A project's own profile, which is the base once its user has trusted it.
//!
//! Trust goes by meaning. At each launch the profile may gain nothing over the sources that were
//! trusted, and nothing over the default that its user was not shown. Nor may it lose an exclusion
//! that it had then.

mod error;
mod evaluator;
mod granting;
mod root_exclusions;
mod store;

use std::path::Path;

use firn_grant::internal::authoring::{Acknowledged, Difference, gains, main_worktree};
use firn_grant::internal::messages::escaped;
use firn_grant::{Data, Fragment, FreezeCtx, GrantStack, Policy};
use firn_shell::{PackedScript, Surroundings};

pub use self::error::TrustError;
use self::evaluator::{Evaluator, base};
pub use self::granting::{Granted, USUAL_NAME, forget, grant};
use self::store::Entry;
pub(crate) use self::store::Store;
use crate::ComposeError;
use crate::advice::Advice;
use crate::stacking::Freezer;
use crate::unfrozen::{Reader, Record};

/// A trusted project, and the sources that its profile has now.
#[derive(Clone, Debug)]
pub(crate) struct Trusted {
    entry: Entry,
    current: PackedScript,
    /// A fragment that belongs to the profile.
    pub(crate) root_exclusions: Option<Record>,
}

impl Trusted {
    /// Loads the profile of the trusted project around the working directory, if there is one.
    pub(crate) fn load(reader: &mut Reader<'_>) -> Result<Option<(Self, Record)>, ComposeError> {
        let ctx = reader.local;
        let Some(store) = Store::of(ctx) else {
            return Ok(None);
        };
        let Some(root) = store.root_around(ctx.cwd())? else {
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
        let mut root_exclusions = None;
        if ctx.cwd() != root {
            let at_root = Evaluator::at(root, root, ctx).sources(&current)?;
            // As an engine would freeze it, which finds the project for itself.
            let here = Freezer::new(ctx).decode(&record, Policy::decode)?;
            root_exclusions = root_exclusions::lacking(&at_root, &here).map(|data| Record {
                data,
                // None of it is spelled as its author wrote it.
                written: Some(String::new()),
                ..record.clone()
            });
        }
        Ok(Some((
            Self {
                entry,
                current,
                root_exclusions,
            },
            record,
        )))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.entry.root
    }

    /// For the profile's value in the `surroundings` of another machine: vets it as it freezes here.
    pub(crate) fn vet_record(
        &self,
        record: &Record,
        ctx: &FreezeCtx,
        surroundings: &dyn Surroundings,
    ) -> Result<(), ComposeError> {
        let here = Evaluator::at(ctx.cwd(), self.root(), ctx);
        let mut policy = here.frozen(record)?;
        if let Some(record) = &self.root_exclusions {
            policy = policy.extend(Freezer::new(ctx).decode(record, Fragment::decode)?);
        }
        self.vet(&policy, ctx, surroundings)
    }

    /// `policy` is the very one that will be enforced, so nothing can change after the check.
    pub(crate) fn vet(
        &self,
        policy: &Policy,
        ctx: &FreezeCtx,
        surroundings: &dyn Surroundings,
    ) -> Result<(), ComposeError> {
        let Entry { root, sources, .. } = &self.entry;
        let (mut here, now) = (Evaluator::at(ctx.cwd(), root, ctx), base(policy));
        here.surroundings = Some(surroundings);
        let mut gains = Vec::new();
        if *sources != self.current {
            gains = self::gains(&base(&here.sources(sources)?), &now, &[]);
        }
        if gains.is_empty() {
            gains = self.unshown(&now, &here)?;
        }
        if gains.is_empty() {
            gains = self.no_longer_withheld(&now, ctx);
        }
        match gains.is_empty() {
            true => Ok(()),
            false => {
                let file = self.entry.file.clone();
                Err(TrustError::Gained { file, gains }.into())
            }
        }
    }

    fn unshown(
        &self,
        now: &GrantStack,
        here: &Evaluator<'_>,
    ) -> Result<Vec<Difference>, ComposeError> {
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

    /// What the profile itself withheld when it was trusted. Allowances are left out, since they
    /// follow the toolchains and the working directory.
    fn no_longer_withheld(&self, now: &GrantStack, ctx: &FreezeCtx) -> Vec<Difference> {
        let everywhere = Data::tagged("absolute", "/");
        let table = |key, entry| Data::record([(key, Data::list([entry]))]);
        let everything = Data::record([
            ("fs", table("write", everywhere.clone())),
            ("exec", table("allow", Data::tagged("dir", everywhere))),
        ]);
        let (Some(at_root), Ok((everything, _))) =
            (self.entry.shown.first(), Fragment::decode(&everything, ctx))
        else {
            return Vec::new();
        };
        let [profile, default] = [&at_root.profile, &at_root.default]
            .map(|it| base(&it.clone().extend(everything.clone())));
        let the_defaults = Acknowledged {
            permitted: &GrantStack::root(),
            except: Some(&default),
        };
        gains(&profile, now, &[the_defaults])
    }
}

/// A warning, in a worktree that is not trusted although its main one is.
pub(crate) fn untrusted_worktree(ctx: &FreezeCtx) -> Option<String> {
    let store = Store::of(ctx).filter(|store| store.directory().exists())?;
    let main = main_worktree(ctx)?;
    let root = escaped(store.root_around(&main).ok()??);
    let advice = Advice::Trust;
    Some(format!(
        "the profile that you trusted in {root} does not apply in this worktree; run {advice} here too"
    ))
}
