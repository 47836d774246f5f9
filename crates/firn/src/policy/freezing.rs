//! Turning what was asked for into a policy. The binary takes this path too.

use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use firn_grant::FreezeCtx;
use firn_grant::internal::messages::escaped;
use firn_host::{BaseRequest, Ceiling, ComposeError, Foundation, PolicyRequest, ProfileRef, here};
use firn_sandbox::internal::is_inside_a_run;

use super::{Frozen, Policy, PolicyBuilder};
use crate::ErrorKind;
use crate::advice::Advice;
use crate::error::Cause;

/// What only the binary asks of a policy.
#[derive(Default)]
#[doc(hidden)]
pub struct Extras {
    /// A file that no program may change, whatever the layers say.
    pub audit: Option<PathBuf>,
    /// One that no program may change, if any layer restricts files.
    pub protected: Option<PathBuf>,
    pub takes_approvals: bool,
}

#[doc(hidden)]
pub fn builder_for(request: PolicyRequest) -> PolicyBuilder {
    PolicyBuilder {
        request,
        ..PolicyBuilder::default()
    }
}

#[doc(hidden)]
pub fn freeze(builder: &PolicyBuilder, extras: Extras) -> Result<Policy, Cause> {
    if let Some(fault) = &builder.first_fault {
        return Err(ErrorKind::Policy.because(fault));
    }
    refuse_what_cannot_be_held(builder, &extras)?;
    let mut request = builder.request.clone();
    let mut ctx = match &builder.directory {
        Some(directory) => {
            anchor_files(&mut request)?;
            context_in(directory)?
        }
        None => here()?,
    };
    // Otherwise a warning could take the name for a misspelling.
    for (name, value) in &builder.values {
        ctx = ctx.with_var(name, value);
    }
    let mut ceiling = Ceiling::compose_in(ctx, &request, |plan| {
        plan.audit = extras.audit;
        plan.is_recorded = builder.is_recorded;
        plan.takes_approvals = extras.takes_approvals;
        plan.protected.extend(extras.protected);
    })?;
    seal(&mut ceiling, builder)?;
    let record = (builder.is_recorded).then(|| builder.record.settled(&ceiling.ctx));
    Ok(Policy(Arc::new(Frozen {
        record: record.transpose()?,
        ceiling: Arc::new(ceiling),
        enforcer: builder.enforcer,
        launcher: OnceLock::new(),
    })))
}

fn refuse_what_cannot_be_held(builder: &PolicyBuilder, extras: &Extras) -> Result<(), Cause> {
    let ask = firn_host::Advice::Ask;
    if extras.takes_approvals && !cfg!(target_os = "linux") {
        return Err(ErrorKind::Unsupported.because(format_args!(
            "{ask} cannot be used here, as only on Linux can firn widen a sandbox that is running; leave it out"
        )));
    }
    let outermost_only = (extras.takes_approvals.then(|| ask.to_string()))
        .or_else(|| builder.is_recorded.then(|| Advice::Record.to_string()))
        .or_else(|| (builder.request.pins.first()).map(|_| Advice::Resolve.to_string()));
    match outermost_only.filter(|_| is_inside_a_run()) {
        Some(setting) => Err(ErrorKind::Unsupported.because(format_args!(
            "{setting} cannot be used inside a run; give it to the outermost firn, where it holds for this command too"
        ))),
        None => Ok(()),
    }
}

/// A profile is read from this process's directory, and must be protected under that same name.
fn anchor_files(request: &mut PolicyRequest) -> Result<(), ComposeError> {
    let mut profiles = Vec::from_iter(&mut request.restrict);
    if let Foundation::Base(BaseRequest { base, extend, .. }) = &mut request.foundation {
        profiles.extend(base.iter_mut().chain(extend));
    }
    for profile in profiles {
        if let ProfileRef::File(file) = profile {
            *file = path::absolute(&file).map_err(ComposeError::WorkingDirectory)?;
        }
    }
    Ok(())
}

fn context_in(directory: &Path) -> Result<FreezeCtx, Cause> {
    let real = directory
        .canonicalize()
        .and_then(|real| match real.is_dir() {
            true => Ok(real),
            false => Err(std::io::ErrorKind::NotADirectory.into()),
        });
    let real = real.map_err(|error| {
        ErrorKind::Policy.because(format_args!(
            "cannot use the working directory {}: {error}; name a directory that exists",
            escaped(directory)
        ))
    })?;
    Ok(FreezeCtx::new(real, std::env::vars_os()))
}

fn seal(ceiling: &mut Ceiling, PolicyBuilder { values, .. }: &PolicyBuilder) -> Result<(), Cause> {
    let value_of = |name: &str| values.get(name).cloned().or_else(|| std::env::var_os(name));
    if let Err(error) = ceiling.seal_from(0, value_of) {
        return Err(Cause::Seal(error, std::mem::take(&mut ceiling.remarks)));
    }
    let is_held = |name: &&String| ceiling.stack.seals().iter().any(|it| it.name() == *name);
    match values.keys().find(|name| !is_held(name)) {
        Some(name) => Err(ErrorKind::Secret.because(format_args!(
            "{} has a sealed value, but the policy does not seal that variable; seal it for its hosts, in the base and in each layer that has `secrets`",
            escaped(name)
        ))),
        None => Ok(()),
    }
}
