//! Enforcement on Linux.
//!
//! The caller starts a *keeper*, which builds the sandbox, starts commands in it and ends whatever
//! they leave. The two speak over a socket, and the keeper ends everything when that closes.

mod accommodations;
mod blueprint;
mod channel;
mod clean_start;
mod confined;
mod decide;
mod doctor;
mod envelope;
mod failure;
mod fork;
mod keeper;
mod live_plan;
mod network;
mod paths;
mod place_requests;
mod plan;
mod reporters;
mod residents;
mod rights;
mod sandbox;
mod streams;
mod supervisor;
mod survey;
mod syscalls;

use std::sync::Arc;

pub use clean_start::fork_keeper_early;
pub(crate) use confined::Confined;
pub use doctor::{diagnose, plan_summary};
pub use residents::Residents;

use firn_process::{Group, terminal};

use crate::{Command, Enforcer, LaunchError};
use blueprint::Blueprint;
use failure::Failure;
use sandbox::Sandbox;

pub(crate) fn spawn(command: &Command) -> Result<Confined, LaunchError> {
    let blueprint = Blueprint::of(command)?;
    let launched = match command.enforcer {
        Some(Enforcer::Supervised) => launch(command, blueprint.without_namespaces()),
        Some(Enforcer::Envelope) => launch_in_envelope(command, &blueprint),
        None => match launch_in_envelope(command, &blueprint) {
            Err(Failure::NoEnvelope(_)) => launch(command, blueprint.without_namespaces()),
            launched => launched,
        },
    };
    launched.map_err(|failure| {
        if command.group == Group::Foreground {
            // The keeper may have taken the terminal before the program failed to start.
            let _ = terminal::take_back();
        }
        failure.explain(command)
    })
}

fn launch_in_envelope(command: &Command, blueprint: &Blueprint) -> Result<Confined, Failure> {
    match &command.residents {
        Some(residents) if blueprint.can_reside() => residents.launch(command, blueprint),
        _ => launch(command, blueprint.clone()),
    }
}

fn launch(command: &Command, blueprint: Blueprint) -> Result<Confined, Failure> {
    let sandbox = Arc::new(Sandbox::start(blueprint, command.gateway.as_deref())?);
    sandbox.launch(command, &sandbox.blueprint.directory)
}
