//! The policy of the run that this process is inside.

use std::path::{Path, PathBuf};

use firn_grant::GrantStack;
use firn_sandbox::internal::{OuterPolicy, outer_policy};

use crate::{Ceiling, ComposeError, PolicyRequest, here};

impl Ceiling {
    /// The outer run's layers as they are now, beneath those of `request`. It is only for questions,
    /// and those are answered from the disk as this process sees it.
    pub fn of_outer_run(request: Option<&PolicyRequest>) -> Result<Self, ComposeError> {
        let OuterPolicy { stack, scratch } = outer_policy().map_err(ComposeError::OuterRun)?;
        let mut ceiling = match request {
            Some(request) => Self::compose(request)?,
            None => Self::freeze(
                &Default::default(),
                here()?,
                &GrantStack::root(),
                Vec::new(),
            )?,
        };
        let mut outer = stack.received();
        // Another directory of the scratch may hold the way to places of the host's.
        let tmpdir = ceiling.ctx.var("TMPDIR").map(Path::new);
        let is_scratch = |it: &&Path| scratch.contains(&PathBuf::from(it));
        if let Some(tmpdir) = tmpdir
            .filter(is_scratch)
            .filter(|_| outer.session_scratch().is_none())
        {
            outer = outer.with_session_scratch(tmpdir);
        }
        let own = ceiling.stack.layers().iter();
        ceiling.stack = own.fold(outer, |stack, it| {
            stack.push(it.policy.clone(), it.origin.clone())
        });
        Ok(ceiling)
    }
}
