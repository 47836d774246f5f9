//! Freezing a plan into the most that this invocation may do.

use std::path::Path;

use firn_grant::internal::Layer;
use firn_grant::{Fragment, FreezeCtx, GrantStack, Policy, PolicyError, Warning};
use firn_shell::Here;

use crate::net::NetRules;
use crate::plan::{Author, Base, Plan, Reader, Record};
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
    /// Who wrote the outermost of the plan's layers.
    author: Option<Author>,
    planned: std::ops::Range<usize>,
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
        amend: impl FnOnce(&mut Plan),
    ) -> Result<Self, ComposeError> {
        let ctx = here()?;
        let mut plan = Plan::evaluate(request, &ctx, &Here::new(ctx.cwd().to_owned()))?;
        amend(&mut plan);
        Self::freeze(&plan, ctx, &GrantStack::root(), request.net.clone())
    }

    /// Freezes a plan's records in `ctx`, and stacks them on `beneath`.
    pub fn freeze(
        plan: &Plan,
        ctx: FreezeCtx,
        beneath: &GrantStack,
        net: NetRules,
    ) -> Result<Self, ComposeError> {
        let mut freezer = Freezer::new(&ctx);
        let mut stack = freezer.stack(plan, beneath)?;
        if net.is_managed() {
            stack = stack.with_managed_network();
        }
        let planned = beneath.layers().len()..stack.layers().len();
        if plan.outermost().is_some_and(Record::follows_host_rules) {
            rules::keep_home_unwritable(&stack, planned.start, &ctx)?;
        }
        let environment = EnvFilter::for_stack(&stack, &plan.keep_env);
        let stack = rules::protect_the_rules(stack, plan, &ctx)?;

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
        remarks.extend(net.remarks(stack.network()));
        Ok(Self {
            author: plan.outermost().map(|record| record.author.clone()),
            stack,
            environment,
            net,
            ctx,
            remarks,
            planned,
        })
    }

    pub(crate) fn built_in_base(&self) -> Option<&str> {
        match &self.author {
            Some(Author::BuiltIn(name)) => Some(name),
            _ => None,
        }
    }

    /// The layers that the flags asked for, without the host's own.
    pub(crate) fn planned_layers(&self) -> impl Iterator<Item = &Layer> {
        let layers = self.stack.layers().get(self.planned.clone());
        layers.into_iter().flatten().map(AsRef::as_ref)
    }
}

/// Evaluates, decodes and freezes one profile, as `firn check --profile` does.
pub fn check_profile(file: &Path) -> Result<Vec<Remark>, ComposeError> {
    let ctx = here()?;
    let surroundings = Here::new(ctx.cwd().to_owned());
    let record = Reader::new(&ctx, &surroundings).file("--profile", file)?;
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

    fn stack(&mut self, plan: &Plan, beneath: &GrantStack) -> Result<GrantStack, ComposeError> {
        let mut stack = beneath.clone();
        if let Some(Base { record, fragments }) = &plan.base {
            let mut policy = self.decode(record, Policy::decode)?;
            for record in fragments {
                let fragment = self.decode(record, Fragment::decode)?;
                policy = policy.extend(fragment.with_origin(record.origin()));
            }
            // An engine's base has its owner's name before it, and a client's flags do not add to it.
            let origin = match rules::annotated(record) {
                origin if record.flag == "--base" => origin.extensible(),
                origin => origin,
            };
            stack = stack.push(policy, origin);
        }
        for record in &plan.layers {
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
