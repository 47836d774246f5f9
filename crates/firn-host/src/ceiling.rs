//! Freezing a policy into the most that this invocation may do.

use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::authoring::Layer;
use firn_grant::internal::enforcer::Network;
use firn_grant::internal::messages::{Addition, Slot};
use firn_grant::internal::network::Endpoint;
use firn_grant::internal::secrets::AGENT_VARIABLE;
use firn_grant::{FreezeCtx, GrantStack};
use firn_proxy::Pin;
use firn_shell::Here;

use crate::advice::Advice;
use crate::request::{BaseRequest, Foundation, ProfileRef};
use crate::stacking::Freezer;
use crate::unfrozen::{Author, Reader, Record, UnfrozenPolicy};
use crate::{ComposeError, LiveRun, PolicyRequest, rules, run_id};

/// The authority that an invocation starts with.
#[derive(Clone, Debug)]
pub struct Ceiling {
    pub stack: GrantStack,
    pub pins: Vec<Pin>,
    /// What it was frozen against.
    pub ctx: FreezeCtx,
    pub remarks: Vec<Remark>,
    /// The id of the run that its programs belong to. At first that is this process's.
    pub run_id: Arc<str>,
    /// Set once it is a run that its user can see.
    pub live: Option<Arc<LiveRun>>,
    /// Who wrote the outermost of the requested layers.
    author: Option<Author>,
    requested: std::ops::Range<usize>,
}

/// Something in a policy that its author probably did not mean.
#[derive(Clone, Debug)]
pub struct Remark {
    pub text: String,
    /// Whether it is harmless, such as what this host made firn drop, and so no news on every run.
    pub routine: bool,
}

/// This process's working directory and environment.
pub fn here() -> Result<FreezeCtx, ComposeError> {
    FreezeCtx::of_process().map_err(ComposeError::WorkingDirectory)
}

impl Ceiling {
    /// Evaluates and freezes the request, both on this machine.
    pub fn compose(request: &PolicyRequest) -> Result<Self, ComposeError> {
        Self::compose_with(request, |_| ())
    }

    /// The same, with a chance to name more files to protect.
    pub fn compose_with(
        request: &PolicyRequest,
        amend: impl FnOnce(&mut UnfrozenPolicy),
    ) -> Result<Self, ComposeError> {
        Self::compose_in(here()?, request, amend)
    }

    /// The same, for any working directory. Relative files of profiles start from this process's.
    pub fn compose_in(
        ctx: FreezeCtx,
        request: &PolicyRequest,
        amend: impl FnOnce(&mut UnfrozenPolicy),
    ) -> Result<Self, ComposeError> {
        let mut unfrozen = UnfrozenPolicy::evaluate(request, &ctx, &Here::at(&ctx))?;
        amend(&mut unfrozen);
        let root = GrantStack::root();
        let ceiling = Self::freeze(&unfrozen, ctx.clone(), &root, request.pins.clone())?;
        let fifos = ceiling.wanted_fifos();
        let Some(base) = unfrozen.base.as_mut().filter(|_| !fifos.is_empty()) else {
            return Ok(ceiling);
        };
        (base.fragments).extend(fifos.iter().map(|fifo| Record::of_job_server(fifo)));
        Self::freeze(&unfrozen, ctx, &root, ceiling.pins)
    }

    /// Freezes a policy's records in `ctx`, and stacks them on `beneath`.
    pub fn freeze(
        unfrozen: &UnfrozenPolicy,
        ctx: FreezeCtx,
        beneath: &GrantStack,
        pins: Vec<Pin>,
    ) -> Result<Self, ComposeError> {
        let ctx = match &unfrozen.trusted {
            Some(trusted) => ctx.in_project(trusted.root()),
            None => ctx,
        };
        let mut freezer = Freezer::new(&ctx);
        let agent = ctx
            .var(AGENT_VARIABLE)
            .map(|socket| beneath.with_agent_socket(ctx.cwd().join(socket)));
        let stack = freezer.stack(unfrozen, agent.as_ref().unwrap_or(beneath))?;
        let end = stack.layers().len();
        let requested = end - unfrozen.layer_count()..end;
        let outermost = unfrozen.outermost();
        if let Some((position, _)) = outermost.filter(|(_, it)| it.follows_host_rules()) {
            rules::keep_home_unwritable(&stack, requested.start + position, &ctx)?;
        }
        let mut ceiling = Self {
            stack: rules::protect_the_rules(stack, unfrozen, &ctx)?,
            author: outermost.map(|(_, record)| record.author.clone()),
            remarks: freezer.remarks,
            pins,
            run_id: run_id().into(),
            live: None,
            ctx,
            requested,
        };
        if unfrozen.takes_approvals {
            ceiling.stack = ceiling.stack.taking_approvals();
        }
        let routine = false;
        let futile = ceiling
            .futile_variables()
            .map(|text| Remark { text, routine });
        ceiling.remarks.extend(futile.collect::<Vec<_>>());
        let distrust = unfrozen.distrust.clone();
        ceiling
            .remarks
            .extend(distrust.map(|text| Remark { text, routine }));
        Ok(ceiling)
    }

    /// A remark on each pin of a name that no layer allows. It is not for a script, whose grants may.
    pub fn idle_pins(&self) -> Vec<Remark> {
        let allowed: Vec<_> = self.stack.allowed_endpoints().collect();
        let is_allowed = |pin: &&Pin| {
            let mut endpoints = allowed.iter();
            endpoints.any(|it| matches!(it, Endpoint::Host(rule) if rule.names(&pin.host)))
        };
        let remark = |pin: &Pin| {
            let host = Addition::new(Slot::AllowedHost, pin.host.to_string());
            Remark {
                text: format!(
                    "{} opens nothing without {host}",
                    firn_proxy::Advice::Pin(pin.to_string())
                ),
                // Beside a closed network a spare address does no harm.
                routine: !allowed.is_empty() || self.stack.network() == Network::Managed,
            }
        };
        self.pins
            .iter()
            .filter(|pin| !is_allowed(pin))
            .map(remark)
            .collect()
    }

    pub(crate) fn built_in_base(&self) -> Option<&str> {
        match &self.author {
            Some(Author::BuiltIn(name)) => Some(name),
            _ => None,
        }
    }

    /// The default base by itself, if the outermost profile is a file that builds on a built-in one.
    pub(crate) fn ancestor(&self) -> Option<Self> {
        let Some(Author::File { derived: true, .. }) = self.author else {
            return None;
        };
        let request = PolicyRequest {
            foundation: Foundation::Base(BaseRequest {
                base: Some(ProfileRef::default_base()),
                ..BaseRequest::default()
            }),
            ..PolicyRequest::default()
        };
        Self::compose_in(self.ctx.clone(), &request, |_| ()).ok()
    }

    /// The layers that the flags asked for, without the host's own.
    pub fn requested_layers(&self) -> impl Iterator<Item = &Layer> {
        let layers = self.stack.layers().get(self.requested.clone());
        layers.into_iter().flatten().map(AsRef::as_ref)
    }
}

/// Evaluates, decodes and freezes one profile, as `firn check --profile` does.
pub fn check_profile(file: &Path) -> Result<Vec<Remark>, ComposeError> {
    let ctx = here()?;
    let surroundings = Here::new(ctx.cwd().to_owned());
    let record = Reader::new(&ctx, &surroundings).file(Advice::CheckedProfile.text(), file)?;
    let mut freezer = Freezer::new(&ctx);
    freezer.alone(&record)?;
    Ok(freezer.remarks)
}
