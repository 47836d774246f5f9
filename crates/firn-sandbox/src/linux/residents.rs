//! Envelopes that stay alive between commands.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use firn_process::Group;

use super::blueprint::Blueprint;
use super::confined::Confined;
use super::failure::Failure;
use super::sandbox::Sandbox;
use crate::launch_spec::LaunchSpec;

/// Past this many, the idle envelope that was used longest ago ends.
const MOST_RESIDENTS: usize = 8;

/// One envelope for each projection in use. Its commands share `/tmp` and loopback, and skip the
/// cost of building it.
#[derive(Clone, Default)]
pub struct Residents {
    envelopes: Arc<Mutex<Vec<Arc<Sandbox>>>>,
    /// The last envelope that the host forbade, and how. Asking again would cost each command a
    /// keeper.
    forbidden: Arc<Mutex<Option<(Blueprint, Failure)>>>,
}

impl Residents {
    /// Has `attempt` launch in an envelope, unless the host has forbidden one like it.
    pub(super) fn unless_forbidden(
        &self,
        blueprint: &Blueprint,
        attempt: impl FnOnce() -> Result<Confined, Failure>,
    ) -> Result<Confined, Failure> {
        let forbidden = || {
            self.forbidden
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some((_, failure)) = forbidden()
            .as_ref()
            .filter(|(last, _)| last.serves(blueprint))
        {
            return Err(failure.clone());
        }
        attempt().inspect_err(|failure| {
            if failure.forbids_envelope() {
                *forbidden() = Some((blueprint.clone(), failure.clone()));
            }
        })
    }

    pub(super) fn launch(
        &self,
        spec: &LaunchSpec,
        blueprint: &Blueprint,
    ) -> Result<Confined, Failure> {
        match self.launch_once(spec, blueprint) {
            Err(Failure::Stale | Failure::Escaped(_) | Failure::Moved(_) | Failure::Gone) => {
                self.launch_once(spec, blueprint)
            }
            launched => launched,
        }
    }

    fn launch_once(&self, spec: &LaunchSpec, blueprint: &Blueprint) -> Result<Confined, Failure> {
        let sandbox = self.find_or_start(spec, blueprint)?;
        Confined::launch(&sandbox, spec, &blueprint.directory).inspect_err(|failure| {
            if !matches!(failure, Failure::Exec(_) | Failure::Directory(_)) {
                self.lock()
                    .retain(|resident| !Arc::ptr_eq(resident, &sandbox));
            }
        })
    }

    fn find_or_start(
        &self,
        spec: &LaunchSpec,
        blueprint: &Blueprint,
    ) -> Result<Arc<Sandbox>, Failure> {
        let mut residents = self.lock();
        let serving = residents.iter().enumerate();
        // One that was added for an exposed stream must not take the others' `/tmp` from them.
        let first = serving
            .filter(|(_, built)| built.serves(spec, blueprint))
            .min_by_key(|(_, built)| built.blueprint.exposed_stream);
        let sandbox = match first {
            Some((index, _)) => residents.remove(index),
            None => {
                let blueprint = Blueprint {
                    resident: true,
                    group: Group::Inherit,
                    ..blueprint.clone()
                };
                Sandbox::start_for(spec, blueprint)?
            }
        };
        let is_idle = |resident: &Arc<Sandbox>| Arc::strong_count(resident) == 1;
        while residents.len() >= MOST_RESIDENTS
            && let Some(oldest) = residents.iter().position(is_idle)
        {
            residents.remove(oldest);
        }
        residents.push(Arc::clone(&sandbox));
        Ok(sandbox)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<Sandbox>>> {
        self.envelopes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
