//! The seam between the proxy and a user who may open a destination while the run lasts.

use firn_grant::GrantStack;
use firn_grant::internal::network::Destination;

pub trait Approver: Send + Sync {
    /// Whether a connection that is refused now would wait for an answer.
    fn is_present(&self) -> bool;

    /// Makes a question of a destination that `stack` refuses, if an approval could open it. It
    /// returns at once unless somebody is present.
    fn consider(&self, stack: &GrantStack, destination: &Destination);
}
