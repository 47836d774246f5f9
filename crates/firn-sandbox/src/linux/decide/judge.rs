//! The verdict on one use of one place.

use std::path::Path;

use firn_grant::internal::enforcer::{Access, Projection, floor, within};
use rustix::io::Errno;

use super::action::Action;
use super::facts::{Hidden, Lookup, Place, Zone};
use super::patterns::unmatched;
use crate::decision::{Attempt, FileUse, Location, Permission, Rule, Verdict};
use crate::linux::plan::Plan;
use crate::running::runs_everywhere;

pub(super) type Judgment = Result<Permission, Rule>;

/// The policy's verdict, with what the sandbox adds of its own.
pub(super) fn judge<H>(plan: &Plan, access: Access, place: &Place<H>) -> Judgment {
    judge_as(plan, access, place, place.is_directory())
}

/// The same, for a name that is about to be, or not to be, a directory's.
pub(super) fn judge_as<H>(
    plan: &Plan,
    access: Access,
    place: &Place<H>,
    is_directory: bool,
) -> Judgment {
    unmatched(plan, access, place, is_directory)?;
    let (projection, path) = (plan.projection(), &*place.path);
    match place.zone {
        Zone::Nameless => Ok(Permission::Own),
        Zone::BehindScratch => by_policy(projection, access, path),
        _ if plan.is_scratch(path) => {
            if let Some(exclusion) = plan.exclusion_in_scratch(access, path) {
                return Err(Rule::Excluded(exclusion.kind(), exclusion.real().into()));
            }
            let runs = projection.scratch_runs() || runs_everywhere(projection);
            match access != Access::Run || runs {
                true => Ok(Permission::Scratch),
                false => Err(Rule::ScratchProgram),
            }
        }
        // The rest of the sandbox's own directory is the keeper's, whatever the policy covers.
        _ if access == Access::Write
            && plan.private_directory().is_some_and(|it| within(it, path)) =>
        {
            Err(Rule::Outsider)
        }
        // Without a mount namespace, programs need the host's own.
        _ if access != Access::Run && !plan.has_namespaces() && is_shared_memory(path) => {
            unless_excluded(projection, access, path)
        }
        _ => by_policy(projection, access, path),
    }
}

fn is_shared_memory(path: &Path) -> bool {
    within(floor::SHARED_MEMORY.as_ref(), path) && path != floor::SHARED_MEMORY
}

fn by_policy(projection: &Projection, access: Access, path: &Path) -> Judgment {
    if projection.permits(access, path) {
        return Ok(Permission::Policy);
    }
    unless_excluded(projection, access, path).and(Err(Rule::Unlisted))
}

/// The floor needs no allowance, but an exclusion beats it too.
pub(super) fn unless_excluded(projection: &Projection, access: Access, path: &Path) -> Judgment {
    if !projection.excludes(access, path) {
        return Ok(Permission::Floor);
    }
    Err(match projection.exclusion_against(access, path) {
        Some(exclusion) => Rule::Excluded(exclusion.kind(), exclusion.real().into()),
        None => Rule::DeniedName,
    })
}

/// Refuses a name that must stay as it is, because an exclusion or a place is reached through it.
/// Where the kernel makes the call, nothing holds the way to an excluded program.
pub(super) fn unpinned(plan: &Plan, path: &Path) -> Result<(), Rule> {
    let exclusion = plan.projection().exclusion_through(path);
    match exclusion.filter(|_| !plan.hands_back_writes_at(path)) {
        Some(exclusion) => Err(Rule::LeadsToExclusion(exclusion.real().into())),
        None if plan.leads_to_place(path) => Err(Rule::LeadsToPlace),
        None => Ok(()),
    }
}

/// What to answer when a path cannot be resolved. The kernel knows the exact error. But a missing
/// parent may be made before it looks, and Landlock would then refuse a permitted call.
pub(super) fn unresolved<'a, H>(plan: &Plan, errno: Errno) -> Action<'a, H> {
    match plan.may_hand_back_writes() && !matches!(errno, Errno::NOENT | Errno::NOTDIR) {
        true => Action::HandBack,
        false => Action::Fail(errno),
    }
}

/// The verdicts on one call, as they are reached.
pub(super) struct Findings<'p> {
    pub(super) plan: &'p Plan,
    verdicts: Vec<(Attempt, Verdict)>,
}

impl<'p> Findings<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        let verdicts = Vec::new();
        Self { plan, verdicts }
    }

    pub(super) fn into_iter(self) -> impl Iterator<Item = (Attempt, Verdict)> {
        self.verdicts.into_iter()
    }

    pub(super) fn note(&mut self, attempt: Attempt, judgment: Judgment) {
        self.verdicts.push((attempt, verdict(judgment)));
    }

    /// For a use that needs an object. `judgment` is the one on its place inside, if it has one.
    pub(super) fn on_object<H>(
        &mut self,
        usage: FileUse,
        lookup: &Lookup<H>,
        judgment: Option<&Judgment>,
    ) {
        match (&lookup.inside, judgment, &lookup.hidden) {
            (Ok(place), Some(judgment), _) if place.found.is_ok() => {
                self.at_place(usage, lookup, place, verdict(judgment.clone()))
            }
            (_, _, Some(hidden)) if hidden.found.is_some() => self.at_hidden(usage, lookup, hidden),
            (Ok(place), ..) => self.at_place(usage, lookup, place, Verdict::Absent),
            (Err(_), ..) => {}
        }
    }

    /// For a use that makes a name.
    pub(super) fn on_new_name<H>(
        &mut self,
        usage: FileUse,
        lookup: &Lookup<H>,
        judgment: Option<&Judgment>,
    ) {
        match (&lookup.inside, judgment, &lookup.hidden) {
            (Ok(place), Some(judgment @ Ok(_)), _) | (Ok(place), Some(judgment), None) => {
                self.at_place(usage, lookup, place, verdict(judgment.clone()))
            }
            (_, _, Some(hidden)) => self.at_hidden(usage, lookup, hidden),
            _ => {}
        }
    }

    /// For a call that learns only whether the name is there.
    pub(super) fn on_look<H>(&mut self, lookup: &Lookup<H>) {
        if let Some(parent) = self
            .hidden_parent(lookup)
            .filter(|parent| parent.found.is_some())
        {
            return self.refuse_hidden(FileUse::Look, lookup, parent, Rule::HiddenWay);
        }
        let seen = |place| judge(self.plan, Access::Read, place).or(Ok(Permission::Visible));
        let judgment = lookup.inside.as_ref().ok().map(seen);
        self.on_object(FileUse::Look, lookup, judgment.as_ref());
    }

    /// For a directory that is to be made beyond a way that could not be taken.
    pub(super) fn on_unreached_directory<H>(&mut self, lookup: &Lookup<H>) {
        match self.hidden_parent(lookup) {
            Some(parent) => self.refuse_hidden(FileUse::Make, lookup, parent, Rule::HiddenWay),
            None => self.on_new_name(FileUse::Make, lookup, None),
        }
    }

    /// A parent of a place to write needs no allowance to be seen or made.
    fn hidden_parent<'l, H>(&self, lookup: &'l Lookup<H>) -> Option<&'l Hidden> {
        let hidden = lookup.hidden.as_ref();
        hidden.filter(|hidden| self.plan.leads_to_write_place(&hidden.path))
    }

    fn at_place<H>(
        &mut self,
        usage: FileUse,
        lookup: &Lookup<H>,
        place: &Place<H>,
        verdict: Verdict,
    ) {
        // With no observer, only a refusal is of use: an accommodation may answer it.
        if !self.plan.is_observed() && !matches!(verdict, Verdict::Refused(_)) {
            return;
        }
        let location = Location {
            real: place.path.clone(),
            spelled: lookup.spelled.clone(),
            found: place.found.ok(),
        };
        self.verdicts
            .push((Attempt::File(usage, location), verdict));
    }

    /// The call fails, as the envelope does not show the way.
    fn at_hidden<H>(&mut self, usage: FileUse, lookup: &Lookup<H>, hidden: &Hidden) {
        let rule = by_policy(self.plan.projection(), usage.access(), &hidden.path).err();
        self.refuse_hidden(usage, lookup, hidden, rule.unwrap_or(Rule::HiddenWay));
    }

    fn refuse_hidden<H>(
        &mut self,
        usage: FileUse,
        lookup: &Lookup<H>,
        hidden: &Hidden,
        rule: Rule,
    ) {
        let location = Location {
            real: hidden.path.clone(),
            spelled: lookup.spelled.clone(),
            found: hidden.found,
        };
        self.note(Attempt::File(usage, location), Err(rule));
    }
}

fn verdict(judgment: Judgment) -> Verdict {
    judgment.map_or_else(Verdict::Refused, Verdict::Permitted)
}
