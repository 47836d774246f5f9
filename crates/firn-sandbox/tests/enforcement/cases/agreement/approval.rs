//! A place that a user gives to a run while it lasts.

use std::path::PathBuf;

use firn_grant::GrantStack;
use firn_grant::internal::enforcer::Access;
use firn_sandbox::internal::Sandboxes;

use super::model::Model;
use super::tally::Feature;
use crate::harness::grant::Rule;
use crate::harness::walk::Walk;

#[derive(Debug)]
pub(super) struct Approval {
    pub access: Access,
    pub spelled: PathBuf,
    pub real: PathBuf,
}

/// The kinds of place that are each widened in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Approved {
    Any,
    AboveAllowance,
    AboveExclusion,
    ReadableAlready,
    File,
    Absent,
    ThroughLink,
}

impl Approved {
    pub(super) const ALL: [Self; 7] = [
        Self::Any,
        Self::AboveAllowance,
        Self::AboveExclusion,
        Self::ReadableAlready,
        Self::File,
        Self::Absent,
        Self::ThroughLink,
    ];
}

impl Approval {
    /// `None` unless firn would put it to the user of a run under `ceiling`.
    pub(super) fn of(access: Access, spelled: PathBuf, ceiling: &GrantStack) -> Option<Self> {
        let real = Walk::of(&spelled, true).real;
        let refusal = ceiling.judge(access.of(&spelled)).err()?;
        refusal.sole_addition()?;
        spelled.to_str().and(real.to_str())?;
        Sandboxes::can_be_given(&real).then_some(Self {
            access,
            spelled,
            real,
        })
    }

    pub(super) fn rule(&self) -> Rule {
        let verb = match self.access {
            Access::Write => "write",
            _ => "read",
        };
        (verb.into(), self.spelled.clone())
    }

    /// `model` does not have it yet.
    pub(super) fn features(&self, model: &Model<'_>) -> Vec<Feature> {
        let real = &self.real;
        let holds = |inner: &PathBuf| inner != real && inner.starts_with(real);
        let applies = |kind: &Approved| match kind {
            Approved::Any => true,
            Approved::AboveAllowance => model.outermost_places().any(|it| holds(&it)),
            Approved::AboveExclusion => model.exclusions.iter().any(|it| holds(&it.real)),
            Approved::ReadableAlready => model.permits(Access::Read, real),
            Approved::File => real.is_file(),
            Approved::Absent => !real.exists(),
            Approved::ThroughLink => self.spelled != *real,
        };
        let kinds = Approved::ALL.into_iter().filter(applies);
        kinds.map(Feature::Approved).collect()
    }
}
