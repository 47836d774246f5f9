//! Freezing a policy into the most that this invocation may do.

use std::path::Path;

use firn_grant::internal::authoring::Layer;
use firn_grant::{Fragment, FreezeCtx, GrantStack, Policy, PolicyError, Warning};
use firn_proxy::NetRules;
use firn_shell::Here;

use crate::advice::Advice;
use crate::unfrozen::{Author, Base, Reader, Record, UnfrozenPolicy};
use crate::{ComposeError, EnvFilter, PolicyRequest, rules};

/// The authority that an invocation starts with.
#[derive(Clone, Debug)]
pub struct Ceiling {
    pub stack: GrantStack,
    pub environment: EnvFilter,
    pub net: NetRules,
    /// What it was frozen against.
    pub ctx: FreezeCtx,
    pub remarks: Vec<Remark>,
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
        let ctx = here()?;
        let mut unfrozen =
            UnfrozenPolicy::evaluate(request, &ctx, &Here::new(ctx.cwd().to_owned()))?;
        amend(&mut unfrozen);
        Self::freeze(&unfrozen, ctx, &GrantStack::root(), request.net.clone())
    }

    /// Freezes a policy's records in `ctx`, and stacks them on `beneath`.
    pub fn freeze(
        unfrozen: &UnfrozenPolicy,
        ctx: FreezeCtx,
        beneath: &GrantStack,
        net: NetRules,
    ) -> Result<Self, ComposeError> {
        let mut freezer = Freezer::new(&ctx);
        let mut stack = freezer.stack(unfrozen, beneath)?;
        if net.is_managed() {
            stack = stack.with_managed_network();
        }
        let requested = beneath.layers().len()..stack.layers().len();
        if unfrozen.outermost().is_some_and(Record::follows_host_rules) {
            rules::keep_home_unwritable(&stack, requested.start, &ctx)?;
        }
        let environment = EnvFilter::for_stack(&stack, &unfrozen.keep_env);
        let stack = rules::protect_the_rules(stack, unfrozen, &ctx)?;

        let mut remarks = freezer.remarks;
        let shadowed = stack
            .shadowed()
            .into_iter()
            .map(|warning| warning.to_string());
        let others = shadowed.chain(environment.warnings());
        remarks.extend(others.map(|text| Remark {
            text,
            routine: false,
        }));
        let idle = net.idle_flags(stack.network()).into_iter();
        remarks.extend(idle.map(|flag| Remark {
            text: flag.text,
            routine: flag.harmless,
        }));
        Ok(Self {
            author: unfrozen.outermost().map(|record| record.author.clone()),
            stack,
            environment,
            net,
            ctx,
            remarks,
            requested,
        })
    }

    pub(crate) fn built_in_base(&self) -> Option<&str> {
        match &self.author {
            Some(Author::BuiltIn(name)) => Some(name),
            _ => None,
        }
    }

    /// The layers that the flags asked for, without the host's own.
    pub(crate) fn requested_layers(&self) -> impl Iterator<Item = &Layer> {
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
    freezer.decode(&record, Policy::decode)?;
    Ok(freezer.remarks)
}

pub(crate) struct Freezer<'a> {
    ctx: &'a FreezeCtx,
    pub(crate) remarks: Vec<Remark>,
}

type Decoder<T> = fn(&firn_grant::Data, &FreezeCtx) -> Result<(T, Vec<Warning>), PolicyError>;

impl<'a> Freezer<'a> {
    pub(crate) fn new(ctx: &'a FreezeCtx) -> Self {
        let remarks = Vec::new();
        Self { ctx, remarks }
    }

    fn stack(
        &mut self,
        unfrozen: &UnfrozenPolicy,
        beneath: &GrantStack,
    ) -> Result<GrantStack, ComposeError> {
        let mut stack = beneath.clone();
        if let Some(Base { record, fragments }) = &unfrozen.base {
            let mut policy = self.decode(record, Policy::decode)?;
            for record in fragments {
                let fragment = self.decode(record, Fragment::decode)?;
                policy = policy.extend(fragment.with_origin(record.origin().extension()));
            }
            // An engine's base has its owner's name before it, and a client's flags do not add to it.
            let origin = match rules::annotated(record) {
                origin if record.flag == Advice::Base.text() => origin.extensible(),
                origin => origin,
            };
            stack = stack.push(policy, origin);
        }
        for record in &unfrozen.layers {
            stack = stack.push(self.decode(record, Policy::decode)?, record.origin());
        }
        Ok(stack)
    }

    pub(crate) fn decode<T>(
        &mut self,
        record: &Record,
        decoder: Decoder<T>,
    ) -> Result<T, ComposeError> {
        let ctx = match record.follows_host_rules() {
            true => self.ctx.clone().for_built_in(),
            false => self.ctx.clone(),
        };
        let (decoded, warnings) =
            decoder(&record.data, &ctx).map_err(|error| ComposeError::Freeze {
                origin: record.origin(),
                error,
            })?;
        self.remarks.extend(warnings.iter().map(|warning| Remark {
            text: format!("{}: {warning}", record.origin()),
            routine: warning.is_routine(),
        }));
        Ok(decoded)
    }
}
