//! The policy of the run that this process is inside.

use std::path::PathBuf;

use firn_grant::GrantStack;
use firn_sandbox::internal::{OuterPolicy, is_inside_a_run, outer_policy};

use crate::{Ceiling, ComposeError, PolicyRequest, here};

impl Ceiling {
    /// The outer run's layers as they are now, beneath those of `request`. It is only for questions,
    /// and those are answered from the disk as this process sees it.
    pub fn of_outer_run(request: Option<&PolicyRequest>) -> Result<Self, ComposeError> {
        let ceiling = match request {
            Some(request) => Self::compose(request)?,
            None => Self::freeze(
                &Default::default(),
                here()?,
                &GrantStack::root(),
                Vec::new(),
            )?,
        };
        ceiling.for_questions()
    }

    /// This ceiling, with the layers of the run around it if there is one.
    #[doc(hidden)]
    pub fn for_questions(mut self) -> Result<Self, ComposeError> {
        self.stack = with_outer_layers(&self.stack)?;
        Ok(self)
    }
}

/// `stack` as the kernel holds it for this process's commands.
pub(crate) fn with_outer_layers(stack: &GrantStack) -> Result<GrantStack, ComposeError> {
    if !is_inside_a_run() {
        return Ok(stack.clone());
    }
    let OuterPolicy {
        stack: outer,
        scratch,
    } = outer_policy().map_err(ComposeError::OuterRun)?;
    let mut outer = outer.received();
    // Another directory of the scratch may hold the way to places of the host's.
    let tmpdir = std::env::var_os("TMPDIR").map(PathBuf::from);
    if let Some(tmpdir) =
        tmpdir.filter(|it| scratch.contains(it) && outer.session_scratch().is_none())
    {
        outer = outer.with_session_scratch(&tmpdir);
    }
    let own = stack.layers().iter();
    Ok(own.fold(outer, |stack, it| {
        stack.push(it.policy.clone(), it.origin.clone())
    }))
}
