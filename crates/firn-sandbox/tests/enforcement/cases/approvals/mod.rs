//! Places that a run is given while it lasts. The differential test has the random ones.

pub(super) mod places;
pub(super) mod races;

use firn_grant::GrantStack;

use crate::harness::{Lab, Probe, Run};

/// A probe whose run takes approvals.
struct Asking<'a> {
    lab: &'a Lab,
    run: Run,
    stack: GrantStack,
    probe: Probe,
}

impl<'a> Asking<'a> {
    #[track_caller]
    fn start(lab: &'a Lab, grant: &str) -> Self {
        let (run, stack) = (Run::default(), lab.stack(grant).taking_approvals());
        let probe = run.try_launch(lab, &stack, |_| {}).unwrap();
        Self {
            lab,
            run,
            stack,
            probe,
        }
    }

    /// Gives each of the rules in turn.
    #[track_caller]
    fn approve(&self, rules: &str) {
        for rule in rules.split(", ") {
            let fragment = self.lab.fragment(rule);
            self.run.approve(&self.stack, fragment).unwrap();
        }
    }
}
