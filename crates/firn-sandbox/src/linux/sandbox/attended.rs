//! What a run does with a sandbox while its commands last: widening it, and hearing its refusals.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::enforcer::Projection;
use serde::de::DeserializeOwned;

use super::Sandbox;
use crate::blocked::Blocked;
use crate::decision::Decision;
use crate::error::Cause;
use crate::launch_spec::LaunchSpec;
use crate::lender::Loan;
use crate::linux::blueprint::Blueprint;
use crate::linux::channel::{Channel, Order};
use crate::linux::failure::Failure;
use crate::lock;

impl Sandbox {
    /// Gives an order that the keeper answers.
    pub(in crate::linux) fn consult<T: DeserializeOwned>(
        &self,
        order: &Order,
    ) -> io::Result<(T, Vec<OwnedFd>)> {
        let (reply, far) = Channel::pair()?;
        self.order(order, &[far.as_fd()])?;
        drop(far);
        reply.receive()
    }

    /// As it is now, without its loan.
    pub(in crate::linux) fn projection(&self) -> Arc<Projection> {
        Arc::clone(&lock(&self.widened).0)
    }

    pub(in crate::linux) fn loan_directory(&self) -> Option<&Path> {
        self.loan.as_deref().map(Loan::directory)
    }

    /// Gives it the approvals that its stack has had since the last call.
    pub(in crate::linux) fn widen(&self) -> Result<(), String> {
        let approvals = self.stack.approvals();
        if lock(&self.widened).1 == approvals {
            return Ok(());
        }
        let outer = self.outer();
        outer.iter().try_for_each(|outer| outer.widen())?;
        let (wider, covers) = match outer {
            Some(outer) => (
                Arc::new(self.stack.projection().inside(&outer.projection())),
                outer.covers(),
            ),
            None => (self.stack.projection(), Vec::new()),
        };
        let widened = Arc::new(self.projection().widened_to(&wider));
        *lock(&self.widened) = (widened, approvals);
        match self.consult(&Order::Widen(wider, covers)) {
            Ok((Err::<(), _>(Failure::Step(step)), _)) => Err(step.to_string()),
            Ok((Err(Failure::Redirected(path)), _)) => {
                Err(Cause::Redirected(path.into()).to_string())
            }
            // It has ended.
            _ => Ok(()),
        }
    }

    /// Whether it holds a launch that asks for `wanted`, now and after any approval.
    pub(in crate::linux) fn serves(&self, spec: &LaunchSpec, wanted: &Blueprint) -> bool {
        self.blueprint.serves_under(&self.projection(), wanted)
            && self.stack.widens_as(spec.admitted.stack())
    }

    /// Passes a refusal on to the run's log.
    pub(in crate::linux) fn overhear(&self, decision: &Decision) {
        if let Some(attendant) = &self.attendant
            && Blocked::by(decision, &self.blueprint.projection).is_some()
        {
            attendant.refused(&self.stack, decision);
        }
    }
}
