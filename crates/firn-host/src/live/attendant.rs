//! What a run does for each of its sandboxes.

use std::sync::Arc;

use firn_grant::GrantStack;
use firn_sandbox::Command;
use firn_sandbox::internal::decisions::{Blocked, Decision};
use firn_sandbox::internal::{Attendant, DestinationListener, Petition, Sandboxes};

use super::{LiveRun, desk};
use crate::Launcher;
use crate::watch::Refused;

pub(crate) struct LaunchAttendant {
    pub(crate) launcher: Launcher,
    pub(crate) live: Arc<LiveRun>,
}

impl Attendant for LaunchAttendant {
    fn sandboxes(&self) -> &Sandboxes {
        &self.live.sandboxes
    }

    fn prepare(
        &self,
        command: &mut Command,
        stack: &GrantStack,
        listener: Option<DestinationListener>,
    ) {
        let to_proxy = |listener: DestinationListener| -> firn_proxy::Listener {
            Arc::new(move |verdict| match verdict {
                Ok(to) => listener(to, true),
                Err(refusal) => refusal
                    .destination()
                    .into_iter()
                    .for_each(|to| listener(to, false)),
            })
        };
        self.launcher
            .prepare(command, stack, listener.map(to_proxy));
    }

    fn ask(
        &self,
        stack: &GrantStack,
        petition: Petition,
        program: Option<String>,
        is_gone: &dyn Fn() -> bool,
    ) -> Result<(), String> {
        desk::ask(self.live.desk.as_deref(), stack, petition, program, is_gone)
    }

    fn refused(&self, stack: &GrantStack, decision: &Decision) {
        let (stack, kept) = (stack.clone(), decision.clone());
        self.live.log(decision, move || {
            let blocked = Blocked::by(&kept, &stack.projection())?;
            Refused::of_program(kept.program.clone(), blocked, &stack)
        });
    }

    fn hold_back(&self, text: &str) -> bool {
        let run = self.live.run.as_ref();
        run.inspect(|run| run.hold_back(text)).is_some()
    }
}
