//! Putting a script, or a block of one, under limits.

use firn_grant::Origin;
use firn_grant::internal::enforcer::{Limit, Limits};
use firn_sandbox::internal::{Budget, Demand, Overrun};

use super::Context;
use crate::cancel::Cancel;
use crate::error::Result;

impl Context {
    /// Starts the stack's limits afresh, for a script or a line. Gives the token to run it under.
    pub(crate) fn start_limits(&mut self, cancel: Cancel) -> Result<Cancel> {
        let limits = self.stack().limits();
        if limits.is_unlimited() {
            return Ok(cancel);
        }
        let stack = self.stack().clone();
        self.add_limits(limits, move |limit| stack.setter_of(limit), &cancel)
    }

    /// Gives a token that stops with `cancel`, and when one of these limits is passed.
    pub(crate) fn add_limits(
        &mut self,
        limits: Limits,
        setter_of: impl Fn(Limit) -> Option<Origin> + Send + Sync + 'static,
        cancel: &Cancel,
    ) -> Result<Cancel> {
        let limited = cancel.child();
        let work = limited.clone();
        let stop = move |limit, demand| {
            let setter = setter_of(limit);
            let overrun = Overrun { limit, setter };
            // First, so that no clean-up starts in between.
            if demand == Demand::Kill {
                work.for_clean_up().stop_at(&overrun);
            }
            work.stop_at(&overrun);
        };
        self.budget = Some(Budget::start(limits, self.budget.as_ref(), stop)?);
        Ok(limited)
    }
}
