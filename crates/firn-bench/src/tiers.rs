//! The two tiers, and the same script timed in each beside a bare run.

use anyhow::{Context, Result};

use crate::lab::Lab;
use crate::measure::timed;
use crate::row::compare;

const ENVELOPE: &str = "--enforcer=envelope";
pub(crate) const SUPERVISED: &str = "--enforcer=supervised";

/// The flag for each, and what it adds to a row's name.
pub(crate) const TIERS: [(&str, &str); 2] = [(ENVELOPE, ""), (SUPERVISED, ", without namespaces")];

/// Scripts for `sh`, which run in the project. Only `script` is timed, or confined.
#[derive(Default)]
pub(crate) struct Job<'a> {
    pub(crate) name: &'a str,
    pub(crate) variables: &'a [(&'a str, &'a str)],
    /// Comes before each run.
    pub(crate) reset: &'a str,
    pub(crate) script: &'a str,
    /// Follows each run, and fails unless the work was done.
    pub(crate) check: &'a str,
    pub(crate) rounds: usize,
    /// In the order of `TIERS`.
    pub(crate) targets: [f64; 2],
}

impl Job<'_> {
    /// Under the default profile.
    pub(crate) fn beside_bare(&self, lab: &Lab) -> Result<()> {
        let words = ["sh", "-c", self.script];
        let [envelope, supervised] = TIERS.map(|(tier, _)| lab.confined(&[tier], &words));
        let mut contenders = [lab.command(words), envelope, supervised];
        for command in &mut contenders {
            command.envs(self.variables.iter().copied());
        }
        let checked = |command: &mut _| {
            lab.shell(self.reset)?;
            let time = timed(command)?;
            lab.shell(self.check)
                .with_context(|| format!("{command:?} did not do its work"))?;
            Ok(time)
        };
        let [bare, confined @ ..] = lab.medians_by(checked, self.rounds, contenders)?;
        for (((_, suffix), time), target) in TIERS.into_iter().zip(confined).zip(self.targets) {
            let work = format!("{}{suffix}", self.name);
            compare(&work, time, "bare", bare, Some(target));
        }
        Ok(())
    }
}
