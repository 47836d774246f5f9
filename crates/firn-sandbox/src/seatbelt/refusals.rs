//! What Seatbelt cannot hold. It needs no macOS, so that it is tested everywhere.

use firn_grant::internal::enforcer::{Limits, Network, Projection};

use crate::Enforcer;
use crate::advice::Advice;
use crate::error::Cause;
use crate::launch_spec::LaunchSpec;

pub(crate) const NO_OBSERVER: &str = "macOS shows a program's calls to no ordinary process";

/// Refusing this would refuse the default policy, so the user is told instead.
pub(crate) const PARTLY_HELD: &str = "on macOS, firn protects git's files and editors' settings only at the top of the project, not in a nested repository or a subdirectory, and it announces no change to any of them";

const MOST_PORTS: usize = 1024;

/// What is weaker on macOS than this projection says.
pub fn shortfall(projection: &Projection) -> Option<&'static str> {
    (!projection.projects().is_empty()).then_some(PARTLY_HELD)
}

pub(crate) fn check(spec: &LaunchSpec) -> Result<(), Cause> {
    if spec.observer.is_some() {
        let (rule, remedy) = (Advice::Watching.text(), Advice::ReadSystemLog.text());
        return cannot_hold(rule, NO_OBSERVER, remedy);
    }
    if spec.witness.is_some() {
        return cannot_hold(
            "a record of the run",
            "macOS does not show firn a change before it is made",
            "run this on Linux",
        );
    }
    if let Some(Enforcer::Envelope | Enforcer::Supervised) = spec.enforcer {
        return cannot_hold(
            "the policy with that enforcer",
            "it is one of Linux's",
            Advice::TakeAnyEnforcer.text(),
        );
    }
    if spec.lender.is_some() || spec.projection().lends_credentials() {
        return cannot_hold(
            "a secret that programs use without holding it",
            "on macOS firn cannot keep other processes from a sandbox's proxy",
            "pass the credential itself with `plain, or run in a Linux machine",
        );
    }
    check_policy(spec.projection())
}

fn check_policy(projection: &Projection) -> Result<(), Cause> {
    let is_managed = projection.network() == Network::Managed;
    if !projection.pattern_trees().is_empty() {
        cannot_hold(
            "a pattern",
            "macOS cannot tell what moving a directory would take out from under one",
            "name each path in `deny` or `readonly` instead",
        )
    } else if is_managed && !projection.destinations().published().is_empty() {
        cannot_hold(
            "a published port",
            "macOS cannot keep other machines from a port that a program listens on",
            "leave the network open for that server, or run this on Linux",
        )
    } else if is_managed && projection.destinations().host_ports().len() > MOST_PORTS {
        cannot_hold(
            "that many ports",
            "macOS needs a rule for each, and firn writes at most 1,024",
            "allow a narrower range",
        )
    } else {
        check_limits(projection.limits())
    }
}

pub(crate) fn check_limits(limits: Limits) -> Result<(), Cause> {
    match (limits.memory, limits.processes) {
        (None, None) => Ok(()),
        _ => cannot_hold(
            "a limit on memory or processes",
            "on macOS, firn limits only time",
            "leave that limit out, or run this on Linux",
        ),
    }
}

pub(crate) fn cannot_hold(
    rule: &'static str,
    missing: &str,
    remedy: &'static str,
) -> Result<(), Cause> {
    Err(Cause::Unsupported {
        rule,
        missing: missing.into(),
        remedy,
    })
}
