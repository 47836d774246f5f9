//! What this Mac can enforce, found by a real launch.

use std::path::Path;
use std::sync::Arc;

use firn_grant::internal::enforcer::Projection;
use firn_grant::{Data, FreezeCtx, GrantStack, Origin, Policy};

use crate::advice::Advice;
use crate::diagnosis::{Diagnosis, Finding, LimitHolder, PlanSummary};
use crate::seatbelt::refusals::{NO_OBSERVER, PARTLY_HELD};
use crate::{Command, Enforcer};

const GUARANTEES: [(&str, &str); 4] = [
    ("Files", "Seatbelt's rules on paths"),
    ("Programs", "Seatbelt's rules on exec"),
    ("Network", "Seatbelt's rules on sockets"),
    (
        "Other processes",
        "Seatbelt's rules on signals and services",
    ),
];

const LIMITS: [&str; 8] = [
    "This back end is type-checked and tested against a model of Seatbelt, but has not run on a Mac.",
    "Patterns, published ports, sealed secrets, logins, records, approvals and sandboxes inside sandboxes need Linux, and are refused.",
    "The names, sizes and times of unreadable files can be looked up, and shared memory is the host's.",
    "An absent directory on the way to an exclusion or to a write place cannot be made inside; make it first.",
    "Exclusions are resolved at launch, and do not follow a link that the host makes later.",
    "Loopback is the host's: offline closes it, and a Managed network opens only its own ports.",
    "Under a Managed network, programs that ask macOS to verify certificates, as Go's do, cannot.",
    "Set-user-ID programs, such as ps, do not start.",
];

/// Seatbelt holds every guarantee by itself, so there is nothing to plan.
pub fn plan_summary(
    _: Arc<Projection>,
    _: &Path,
    _: Enforcer,
    _: Option<i32>,
) -> Option<PlanSummary> {
    None
}

pub fn diagnose() -> Diagnosis {
    let failure = try_a_launch().err().map(|error| error.to_string());
    let tried = GUARANTEES.map(|(guarantee, mechanism)| Finding {
        guarantee,
        held: failure.is_none(),
        mechanism: failure.clone().unwrap_or_else(|| mechanism.into()),
        remedy: None,
    });
    let watching = Finding {
        guarantee: Advice::WatchingFeatures.text(),
        held: false,
        mechanism: NO_OBSERVER.into(),
        remedy: Some(Advice::ReadSystemLog.to_string()),
    };
    let held_files = Finding {
        guarantee: "Held files in subdirectories",
        held: false,
        mechanism: PARTLY_HELD.into(),
        remedy: Some("name each one in `readonly`".into()),
    };
    Diagnosis {
        system: format!(
            "macOS, Darwin {}",
            rustix::system::uname().release().to_string_lossy()
        ),
        enforcer: failure.is_none().then_some(Enforcer::Seatbelt),
        findings: tried.into_iter().chain([held_files, watching]).collect(),
        limits: LIMITS.map(String::from).into(),
        limit_holder: LimitHolder::Nothing,
    }
}

/// The launch's own probes try the rules.
fn try_a_launch() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new("/");
    let fs = Data::record([("read", Data::list([]))]);
    let record = Data::record([("fs", fs), ("net", Data::tag("offline"))]);
    let (policy, _) = Policy::decode(&record, &FreezeCtx::of_process()?)?;
    let stack = GrantStack::root().push(policy, Origin::default());
    let status = Command::new(stack.admit("/usr/bin/true", root, None)?)
        .current_dir(root)
        .status()?;
    match status.success() {
        true => Ok(()),
        false => Err(format!("/usr/bin/true failed inside a sandbox, with {status}").into()),
    }
}
