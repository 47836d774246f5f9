//! The policy that `why` and `show` answer for.

use firn_host::Ceiling;

use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::Failure;

/// What `firn run` would have with these flags. Inside a run, no flags mean that run's own policy.
pub(crate) fn under(policy: &PolicyArgs) -> Result<Ceiling, Failure> {
    let request = policy.request(Fallback::Reasonable);
    #[cfg(target_os = "linux")]
    if firn_sandbox::internal::is_inside_a_run() {
        let has_flags =
            policy.names_a_policy() || !request.settings.is_empty() || !request.keep_env.is_empty();
        return Ok(Ceiling::of_outer_run(has_flags.then_some(&request))?);
    }
    Ok(Ceiling::compose(&request)?)
}
