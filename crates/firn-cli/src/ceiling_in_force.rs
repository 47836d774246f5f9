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
    let ceiling = Ceiling::compose(&request)?;
    #[cfg(target_os = "macos")]
    let ceiling = with_macos_warnings(ceiling);
    Ok(ceiling)
}

/// Says where an answer is not what a program would really meet.
#[cfg(target_os = "macos")]
fn with_macos_warnings(mut ceiling: Ceiling) -> Ceiling {
    use firn_sandbox::internal::{is_sandboxed, shortfall};

    let unseen = is_sandboxed().then_some(
        "on macOS, firn cannot see the rules of the sandbox that it is in, so this answer leaves them out",
    );
    let texts = shortfall(&ceiling.stack.projection())
        .into_iter()
        .chain(unseen);
    ceiling.remarks.extend(texts.map(|text| firn_host::Remark {
        text: text.into(),
        routine: false,
    }));
    ceiling
}
