//! How often each outcome came, and how often an excuse may.

use std::collections::BTreeMap;
use std::fmt;

use super::approval::Approved;
use super::limits::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    Permitted,
    Refused,
    /// It would fail unconfined too.
    Impossible,
    Excused(Limit),
    /// It was permitted, and it ends the trial.
    Parted(Limit),
}

impl Outcome {
    pub(super) fn is_success(self) -> bool {
        use Limit::*;
        matches!(
            self,
            Self::Permitted
                | Self::Parted(_)
                | Self::Excused(Skeleton | MovedRunPlace | BannedLinkName)
        )
    }
}

/// What a run of some length must have come across.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Feature {
    /// Only a pattern refused it.
    RefusedAsMatch,
    RefusedForItsContents,
    MovedFullDirectory,
    MovedDirectoryWithMatch,
    /// It would have been refused at launch.
    PermittedByApproval,
    /// The outermost sandbox would have permitted it.
    RefusedOnlyInside,
    ThreeLevels,
    /// Any operation there.
    InTmp,
    Approved(Approved),
}

#[derive(Default)]
pub(super) struct Tally {
    outcomes: BTreeMap<Outcome, u32>,
    features: BTreeMap<Feature, u32>,
}

/// How many of 100,000 operations fall under a limit, in the tier where that is most.
/// Approvals leave many more separate places than a random stack has.
fn usual_rate(limit: Limit, with_approvals: bool) -> u32 {
    use Limit::*;
    match limit {
        FormerMount | FormerMountName | BuriedMount | ApprovedProgram if !with_approvals => 0,
        FormerMount => 800,
        FormerMountName => 660,
        WritePlaceName if with_approvals => 440,
        TwoMounts | BesideGrantedFile if with_approvals => 250,
        ApprovedProgram => 540,
        BuriedMount => 70,
        WayToExclusion => 1750,
        MountedBan => 600,
        HiddenRoute => 290,
        Skeleton => 180,
        BesideExcludedProgram => 120,
        MovedBan | BesideGrantedFile => 90,
        RunBoundary => 75,
        WritePlaceName | RelinkedBan => 55,
        TwoMounts | MountedWritePlace | MovedRunPlace => 20,
        RemadeWritePlace | AwaitedProgram | ReplacedRunPlace | BannedLinkName => 10,
    }
}

impl Tally {
    pub(super) fn add(&mut self, outcome: Outcome) {
        *self.outcomes.entry(outcome).or_default() += 1;
    }

    pub(super) fn note(&mut self, feature: Feature) {
        *self.features.entry(feature).or_default() += 1;
    }

    pub(super) fn has_each(&self, features: &[Feature]) -> bool {
        features.iter().all(|it| self.features.contains_key(it))
    }

    pub(super) fn total(&self) -> u32 {
        self.outcomes.values().sum()
    }

    pub(super) fn has(&self, outcome: Outcome) -> bool {
        self.outcomes.contains_key(&outcome)
    }

    /// The usual count and a quarter, and room for chance. Excuses come in bursts, as one world
    /// can give many, so that room is wider than independent events would need.
    fn ceiling(&self, outcome: Outcome) -> Option<u32> {
        let (Outcome::Excused(limit) | Outcome::Parted(limit)) = outcome else {
            return None;
        };
        let with_approvals = self.has_each(&[Feature::Approved(Approved::Any)]);
        let usual =
            f64::from(self.total()) * f64::from(usual_rate(limit, with_approvals)) / 100_000.0;
        Some((1.25 * usual + 7.0 * usual.sqrt()) as u32 + 10)
    }

    pub(super) fn is_under_ceilings(&self) -> bool {
        self.outcomes
            .iter()
            .all(|(outcome, count)| self.ceiling(*outcome).is_none_or(|most| *count <= most))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} operations", self.total())?;
        for (outcome, count) in &self.outcomes {
            write!(f, "\n{count:>8} {outcome:?}")?;
            if let Some(most) = self.ceiling(*outcome) {
                write!(f, ", of at most {most}")?;
            }
        }
        write!(f, "\n   among them {:?}", self.features)
    }
}
