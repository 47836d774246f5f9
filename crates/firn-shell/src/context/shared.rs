//! What every thread of a session shares.

use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock};

use firn_grant::{GrantStack, Refusal};
use firn_sandbox::Command;
use firn_sandbox::internal::Residents;

use super::TrailHook;
use super::bases::Bases;
use super::scratch::Scratch;
use super::sources::Sources;
use super::tracer::Tracer;
use crate::cancel::Cancel;
use crate::editor::Editor;
use crate::locked;
use crate::process::JobTable;
use crate::value::Worker;

/// Adjusts each launch, which is to run under this stack, and perhaps in an `audit` block.
pub(crate) type Prepare = Arc<dyn Fn(&mut Command, &GrantStack, Option<TrailHook>) + Send + Sync>;
/// Hears of each refusal by the guard.
pub(crate) type RefusalHook = Arc<dyn Fn(&Refusal) + Send + Sync>;

pub(crate) struct Shared {
    pub(crate) args: Vec<String>,
    pub(crate) bases: Bases,
    pub(crate) sources: Sources,
    /// The variables that a grant takes from the process, whatever a scope sets.
    pub(crate) own_variables: [(&'static str, OsString); 2],
    pub(crate) tracer: Option<Tracer>,
    pub(crate) prepare: Option<Prepare>,
    pub(crate) on_refusal: Option<RefusalHook>,
    pub(crate) editor: Option<Arc<dyn Editor>>,
    pub(crate) residents: Residents,
    pub(crate) scratch: Scratch,
    pub(crate) workers: Mutex<Vec<Arc<Worker>>>,
    pub(crate) jobs: Arc<JobTable>,
    pub(crate) wound_up: OnceLock<()>,
}

impl Shared {
    /// Ends the jobs and workers, and removes the temporary files. A second caller waits for that.
    pub(crate) fn wind_up(&self, session: &Cancel) {
        self.wound_up.get_or_init(|| {
            self.jobs.end_all();
            // A worker's clean-up may start another.
            while let Some(worker) = { locked(&self.workers).pop() } {
                worker.stop();
                let _ = worker.wait(&session.for_clean_up());
            }
            self.scratch.remove();
        });
    }
}
