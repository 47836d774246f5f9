//! An engine's own policy, which every client's stacks on.

use std::collections::BTreeSet;
use std::path::PathBuf;

use firn_grant::GrantStack;
use firn_grant::internal::messages::escaped;
use firn_host::{Ceiling, ComposeError, PolicyRequest, UnfrozenPolicy};

use super::probe::{Fact, FilteredSurroundings, Probe};
use super::{EngineError, Local, Options};
use crate::advice::Advice;

pub struct OwnerPolicy {
    own: Ceiling,
    /// Its profiles, which stay protected when only the client's layers restrict files.
    profiles: Vec<PathBuf>,
}

impl OwnerPolicy {
    /// Evaluates and freezes the engine's own flags. No job may change `audit`.
    pub fn compose(request: &PolicyRequest, audit: Option<PathBuf>) -> Result<Self, ComposeError> {
        let mut profiles = Vec::new();
        let mut own = Ceiling::compose_with(request, |policy| {
            policy.attribute_to("the engine's");
            policy.audit = audit;
            profiles.clone_from(&policy.protected);
        })?;
        own.seal(0)?;
        Ok(Self { own, profiles })
    }

    pub fn ceiling(&mut self) -> &mut Ceiling {
        &mut self.own
    }

    /// Paths are not screened: a profile that was not told of a link would follow it.
    pub(super) fn answer(&self, probe: &Probe) -> Result<Fact, EngineError> {
        probe.answer(&FilteredSurroundings::new(&self.own, GrantStack::root()))
    }

    /// Freezes a client's records, for good. The warnings are the client's to show.
    pub(super) fn attach(
        &self,
        mut policy: UnfrozenPolicy,
        options: Options,
    ) -> Result<(Local, Vec<String>), EngineError> {
        let Ceiling {
            stack, pins, ctx, ..
        } = &self.own;
        for file in &mut policy.protected {
            *file = ctx.cwd().join(&file);
        }
        policy.protected.extend_from_slice(&self.profiles);
        // The client's own layer of firn's takes its place.
        let stack = &stack.with_reserve(None);
        let mut ceiling = Ceiling::freeze(&policy, ctx.clone(), stack, pins.clone())?;
        ceiling.live.clone_from(&self.own.live);
        ceiling.seal(stack.layers().len()).map_err(|error| {
            EngineError::Failed(format!(
                "{error}. An engine seals its own variables, and is sent none of its client's"
            ))
        })?;

        let is_news = |text: &String| !self.own.remarks.iter().any(|own| own.text == *text);
        let remarks = ceiling.remarks.iter().filter(|remark| !remark.routine);
        let listed = ceiling
            .requested_layers()
            .flat_map(|it| it.policy.secrets());
        let listed = listed.filter_map(|(secret, _)| secret.variable());
        let wanted = BTreeSet::from_iter(listed.chain(policy.keep_env.iter().map(String::as_str)));
        let own = stack.variables();
        let withheld = wanted.into_iter().filter(|name| !own.reaches(name));
        let withheld = withheld.map(|name| {
            format!(
                "the engine's own policy drops {}; it needs {} too",
                escaped(name),
                Advice::KeepVariable
            )
        });
        let warnings = remarks.map(|remark| remark.text.clone()).filter(is_news);
        let warnings = warnings.chain(withheld).collect();
        Ok((Local::new(ceiling, options)?, warnings))
    }
}
