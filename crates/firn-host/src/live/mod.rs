//! A run as its user sees and steers it while it lasts.

mod approval;
mod attendant;
mod desk;
mod questions;

use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::time::Duration;

use firn_grant::internal::messages::{Addition, escaped};
use firn_live::Run;
use firn_sandbox::internal::{Petition, Sandboxes};

pub(crate) use self::attendant::LaunchAttendant;
use self::desk::RunDesk;
use crate::watch::Refused;
use crate::{Ceiling, Denial};

/// How long a program's question waits unless it says otherwise.
pub const USUAL_WAIT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct LiveRun {
    /// `None` for a run that its user cannot see, which only serves the firns inside it.
    run: Option<Arc<Run>>,
    sandboxes: Arc<Sandboxes>,
    /// Set if the run asks.
    desk: Option<Arc<RunDesk>>,
    hasher: RandomState,
}

impl Ceiling {
    /// Makes what is launched under it one run, which `begin` describes.
    pub fn go_live(
        &mut self,
        begin: impl FnOnce(&Self, Option<Arc<dyn firn_live::Desk>>) -> Arc<Run>,
    ) -> Arc<LiveRun> {
        let sandboxes = Arc::<Sandboxes>::default();
        let desk = || RunDesk::new(self.stack.clone(), self.ctx.clone(), Arc::clone(&sandboxes));
        let desk = self.stack.takes_approvals().then(desk).map(Arc::new);
        let run = begin(self, desk.clone().map(|desk| desk as _));
        desk.iter().for_each(|desk| desk.serve(&run));
        let hasher = RandomState::new();
        let live = Arc::new(LiveRun {
            run: Some(run),
            sandboxes,
            desk,
            hasher,
        });
        self.live.insert(live).clone()
    }
}

impl LiveRun {
    /// Lets the user's other commands find it. The first sandbox does so too, if it can.
    pub fn register(&self) -> std::io::Result<()> {
        self.run.as_ref().map_or(Ok(()), Run::register)
    }

    /// Puts a question to the user for whatever has `ceiling`. The error says why it is not allowed.
    pub fn ask(
        &self,
        ceiling: &Ceiling,
        petition: Petition,
        is_gone: &dyn Fn() -> bool,
    ) -> Result<(), String> {
        desk::ask(
            self.desk.as_deref(),
            &ceiling.stack,
            petition,
            None,
            is_gone,
        )
    }

    /// Ends the commands of inner firns. Gives what would have made the approvals needless.
    pub fn end(&self) -> Vec<Addition> {
        self.sandboxes.close();
        self.desk.iter().flat_map(|desk| desk.approved()).collect()
    }

    pub(crate) fn approver(&self) -> Option<Arc<dyn firn_proxy::Approver>> {
        self.desk.clone().map(|desk| desk as _)
    }

    /// For a refusal of the guard's or the proxy's, which names no program.
    pub(crate) fn log_denial(&self, identity: impl Hash, denial: Denial) {
        self.log(identity, move || Some(Refused::new(denial.clone())));
    }

    /// Logs a refusal once for each `identity`.
    pub(crate) fn log(
        &self,
        identity: impl Hash,
        explain: impl Fn() -> Option<Refused> + Send + 'static,
    ) {
        let in_words = |refused: Refused| firn_live::Refusal {
            request: refused.request(),
            program: refused.program.as_ref().map(escaped),
            reasons: refused.denial.reasons(),
            flag: refused.denial.flag(),
        };
        if let Some(run) = &self.run {
            run.refused(self.hasher.hash_one(identity), move || {
                explain().map(in_words)
            });
        }
    }
}

impl fmt::Debug for LiveRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveRun").finish_non_exhaustive()
    }
}
