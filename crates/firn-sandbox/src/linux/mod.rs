//! Enforcement on Linux.
//!
//! The caller starts a *keeper*, which builds the sandbox, starts commands in it and ends whatever
//! they leave. The two speak over a socket, and the keeper ends everything when that closes.

mod accommodations;
mod account_names;
mod blueprint;
mod channel;
mod clean_start;
mod confined;
mod decide;
mod doctor;
mod envelope;
mod errands;
mod failure;
mod family;
mod fork;
mod gauge;
mod keeper;
mod keeper_requests;
mod live_plan;
mod moved;
mod nesting;
mod network;
mod paths;
mod place_requests;
mod plan;
mod recorder;
mod reporters;
mod residents;
mod rights;
mod sandbox;
mod sandboxes;
mod signals;
mod spares;
mod streams;
mod supervisor;
mod survey;
mod syscalls;
mod system_v;

pub use clean_start::{await_keepers, fork_keeper_early};
pub(crate) use confined::Confined;
pub use doctor::{diagnose, plan_summary};
pub(crate) use gauge::Gauge;
#[cfg(any(test, fuzzing))]
pub use nesting::fuzz;
pub(crate) use nesting::{Outer, delegate};
pub use nesting::{OuterPolicy, ask_outside, is_inside_a_run, outer_policy};
pub use residents::Residents;
pub(crate) use sandbox::Sandbox as Tree;
pub use sandboxes::Sandboxes;

use firn_process::{Group, terminal};

use crate::launch_spec::LaunchSpec;
use crate::{Enforcer, LaunchError};
use blueprint::Blueprint;
use failure::Failure;
use sandbox::Sandbox;

pub(crate) fn spawn(
    spec: &mut LaunchSpec,
    residents: Option<&Residents>,
) -> Result<Confined, LaunchError> {
    let blueprint = Blueprint::of(spec)?;
    let launched = match spec.enforcer {
        // It takes the outer sandbox's tier.
        _ if spec.outer.is_some() => launch(spec, blueprint),
        Some(Enforcer::Supervised) => launch(spec, blueprint.without_namespaces()),
        Some(Enforcer::Envelope) => launch_in_envelope(spec, &blueprint, residents),
        None => match launch_in_envelope(spec, &blueprint, residents) {
            Err(Failure::NoEnvelope(_)) => launch(spec, blueprint.without_namespaces()),
            launched => launched,
        },
    };
    launched.map_err(|failure| {
        if spec.group == Group::Foreground {
            // The keeper may have taken the terminal before the program failed to start.
            let _ = terminal::take_back();
        }
        failure.explain(spec)
    })
}

fn launch_in_envelope(
    spec: &LaunchSpec,
    blueprint: &Blueprint,
    residents: Option<&Residents>,
) -> Result<Confined, Failure> {
    let alone = || launch(spec, blueprint.clone());
    let Some(residents) = residents else {
        return alone();
    };
    residents.unless_forbidden(blueprint, || match blueprint.can_reside() {
        true => residents.launch(spec, blueprint),
        false => alone(),
    })
}

fn launch(spec: &LaunchSpec, blueprint: Blueprint) -> Result<Confined, Failure> {
    let directory = blueprint.directory.clone();
    Confined::launch(&Sandbox::start_for(spec, blueprint)?, spec, &directory)
}
