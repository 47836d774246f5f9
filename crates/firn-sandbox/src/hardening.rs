//! What every restrictive launch gets, whatever holds it.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Far above any build, and far below what a fork bomb needs to stall the host.
const PROCESS_CAP: u64 = 16_384;

/// No core file fits in one byte. Linux pipes a dump to the host's collector under any other limit,
/// even zero.
const CORE_BYTES: u64 = if cfg!(target_os = "linux") { 1 } else { 0 };

/// Forbids core dumps and caps processes. Safe between `fork` and `exec`.
pub(crate) fn lower_limits() -> rustix::io::Result<()> {
    let may_be_set = getrlimit(Resource::Core).maximum != Some(0);
    let [current, maximum] = [Some(if may_be_set { CORE_BYTES } else { 0 }); 2];
    setrlimit(Resource::Core, Rlimit { current, maximum })?;
    lower(Resource::Nproc, PROCESS_CAP)
}

pub(crate) fn lower(resource: Resource, cap: u64) -> rustix::io::Result<()> {
    let capped = |limit: Option<u64>| Some(limit.map_or(cap, |limit| limit.min(cap)));
    let Rlimit { current, maximum } = getrlimit(resource);
    setrlimit(
        resource,
        Rlimit {
            current: capped(current),
            maximum: capped(maximum),
        },
    )
}
