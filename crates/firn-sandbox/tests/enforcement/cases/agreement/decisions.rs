//! What an observer is told about an operation, held against what happened and against the model.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use firn_grant::internal::enforcer::{Access, Excluded};
use firn_sandbox::internal::decisions::{
    Attempt, Decision, FileKind, FileUse, Location, Observer, Permission, Rule, Verdict,
};

use super::limits::{self, Limit};
use super::model::Withholds;
use super::operation::{Kind, Need};
use super::pattern::{Crossing, Pattern};
use super::tally::Outcome;
use super::trial::Trial;
use super::world::{is_directory, is_program};
use crate::harness::{PATIENCE, Probe};

/// The receiving end of an observer.
pub(super) struct Stream {
    incoming: mpsc::Receiver<Decision>,
    marks: usize,
    /// A repeat is not sent again, so an operation's decision may have come with an earlier one.
    heard: HashSet<Decision>,
}

impl Stream {
    pub(super) fn open() -> (Self, Observer) {
        let (sender, incoming) = mpsc::channel();
        let stream = Self {
            incoming,
            marks: 0,
            heard: HashSet::new(),
        };
        (
            stream,
            Arc::new(move |decision| _ = sender.send(decision.clone())),
        )
    }

    /// The new decisions on all that the child has done. It marks their end by looking for a name.
    pub(super) fn catch_up(&mut self, probe: &mut Probe) -> Vec<Decision> {
        self.marks += 1;
        let mark = PathBuf::from(format!("/firn-test-mark-{}", self.marks));
        probe.with(mark.clone(), |mark| Ok(mark.exists())).unwrap();
        let is_mark = |decision: &Decision| matches!(&decision.request, Attempt::File(_, location) if location.real == mark);
        let next = || {
            self.incoming
                .recv_timeout(PATIENCE / 4)
                .expect("no decision on the mark")
        };
        let new: Vec<_> = std::iter::repeat_with(next)
            .take_while(|decision| !is_mark(decision))
            .collect();
        self.heard.extend(new.iter().cloned());
        new
    }
}

/// Every decision that would be true of an operation. It is worked out before that is made.
pub(super) struct Expected {
    /// For each of its needs.
    decisions: Vec<Vec<Decision>>,
    /// On the names that a directory would take across the edge of a pattern.
    on_contents: Vec<Decision>,
    /// The program that it would start.
    started: Option<PathBuf>,
}

impl Expected {
    pub(super) fn of(
        trial: &Trial<'_>,
        kind: Kind,
        needs: &[Need],
        crossings: &[Crossing],
    ) -> Self {
        let about = |(index, need): (usize, &Need)| {
            let mut decisions = Vec::new();
            for usage in uses(kind, needs, index) {
                for verdict in verdicts(trial, kind, need, &usage) {
                    decisions.extend(locations(trial, &usage, need).into_iter().map(|location| {
                        Decision {
                            program: Some(trial.lab.program.clone()),
                            request: Attempt::File(usage.clone(), location),
                            verdict: verdict.clone(),
                        }
                    }));
                }
            }
            decisions
        };
        Self {
            decisions: needs.iter().enumerate().map(about).collect(),
            on_contents: crossings
                .iter()
                .flat_map(|it| on_crossing(trial, it))
                .collect(),
            started: (kind == Kind::Run).then(|| needs[0].walk.real.clone()),
        }
    }

    pub(super) fn check(
        &self,
        stream: &Stream,
        new: &[Decision],
        outcome: Outcome,
        trial: &Trial<'_>,
    ) -> Result<(), String> {
        let succeeded = outcome.is_success();
        let started = self.started.clone().filter(|_| succeeded);
        let may_have_called = [Some(&trial.lab.program), started.as_ref()];
        if let Some(wrong) = new.iter().find(|decision| {
            decision.program.is_none() || !may_have_called.contains(&decision.program.as_ref())
        }) {
            return Err(format!("another program made the call of {wrong:?}"));
        }
        if started.is_some()
            && !stream
                .heard
                .iter()
                .any(|decision| decision.program == started)
        {
            return Err("no decision names the program that was started".into());
        }

        let own: Vec<_> = new
            .iter()
            .filter(|decision| is_spelled_in(&trial.arena, decision) || cites_pattern(decision))
            .collect();
        let is_true = |decision: &Decision| {
            self.decisions
                .iter()
                .flatten()
                .chain(&self.on_contents)
                .any(|true_one| true_one == decision)
        };
        if let Some(untrue) = own.iter().find(|decision| !is_true(decision)) {
            return Err(format!(
                "{untrue:?} is none of {:?} and {:?}",
                self.decisions, self.on_contents
            ));
        }

        let was_told = |expected: &Vec<Decision>, test: fn(&Decision) -> bool| {
            expected
                .iter()
                .any(|decision| test(decision) && stream.heard.contains(decision))
        };
        let refusal = || {
            self.decisions
                .iter()
                .chain([&self.on_contents])
                .any(|expected| was_told(expected, refuses))
        };
        let permission = || {
            own.iter().all(|decision| permits(decision))
                && self
                    .decisions
                    .iter()
                    .all(|expected| was_told(expected, permits))
        };
        let fits = match outcome {
            Outcome::Impossible => true,
            Outcome::Permitted | Outcome::Parted(_) => permission(),
            Outcome::Refused => refusal(),
            Outcome::Excused(limit) => match told_under(limit) {
                Told::Refusal => refusal(),
                Told::Permission => permission(),
                Told::Either => refusal() || permission(),
            },
        };
        fits.then_some(()).ok_or_else(|| {
            format!(
                "it was {outcome:?}, but the observer was told {own:?} of {:?}",
                self.decisions
            )
        })
    }
}

enum Told {
    Refusal,
    Permission,
    Either,
}

/// A decision gives the rule, and does not foresee what a mount or a Landlock rule adds to that.
fn told_under(limit: Limit) -> Told {
    use Limit::*;
    match limit {
        WayToExclusion | WritePlaceName | FormerMountName | HiddenRoute | Skeleton
        | MovedRunPlace => Told::Refusal,
        RemadeWritePlace
        | AwaitedProgram
        | ReplacedRunPlace
        | BesideExcludedProgram
        | ApprovedProgram
        | BannedLinkName
        | MovedBan
        | RelinkedBan => Told::Permission,
        // A name that must be kept may lie at the same edge.
        RunBoundary | TwoMounts | FormerMount | BuriedMount | MountedBan | MountedWritePlace
        | BesideGrantedFile => Told::Either,
    }
}

fn refuses(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::Refused(_))
}

fn permits(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::Permitted(_))
}

fn cites_pattern(decision: &Decision) -> bool {
    matches!(decision.verdict, Verdict::Refused(Rule::Matches(..)))
}

fn kind_of(withholds: Withholds) -> Excluded {
    match withholds {
        Withholds::Everything => Excluded::Deny,
        Withholds::Writing => Excluded::Readonly,
        Withholds::Running => Excluded::Run,
    }
}

fn rule_of(pattern: &Pattern) -> Rule {
    Rule::Matches(kind_of(pattern.withholds), pattern.under.clone())
}

/// Of what is in a directory, the supervisor tells only directories from the rest.
fn on_crossing(trial: &Trial<'_>, crossing: &Crossing) -> Vec<Decision> {
    let (usage, found) = match (crossing.is_uncovered, crossing.is_directory) {
        (true, true) => (FileUse::Remove, Some(FileKind::Directory)),
        (true, false) => (FileUse::Remove, Some(FileKind::File)),
        (false, _) => (FileUse::Make, None),
    };
    let location = Location {
        real: crossing.matched.clone(),
        spelled: None,
        found,
    };
    let patterns = trial.model.patterns.iter();
    patterns
        .filter(|it| it.refuses(crossing.access, &crossing.matched, crossing.is_directory))
        .map(|pattern| Decision {
            program: Some(trial.lab.program.clone()),
            request: Attempt::File(usage.clone(), location.clone()),
            verdict: Verdict::Refused(rule_of(pattern)),
        })
        .collect()
}

/// The child's other calls concern the system's files, or a descriptor that it has.
fn is_spelled_in(arena: &Path, decision: &Decision) -> bool {
    let Attempt::File(_, Location { spelled, .. }) = &decision.request else {
        return false;
    };
    spelled
        .as_ref()
        .is_some_and(|spelled| spelled.starts_with(arena))
}

/// An envelope shows a blank file in place of a program that it denies or covers, and nothing in
/// place of a hidden link that leads nowhere, or of a hidden file in the way of a place to write.
fn locations(trial: &Trial<'_>, usage: &FileUse, need: &Need) -> Vec<Location> {
    let (model, real) = (&trial.model, &need.walk.real);
    let at = |real: &PathBuf, found| Location {
        real: real.clone(),
        spelled: Some(need.spelled.clone()),
        found,
    };
    let is_covered = || !model.allows(Access::Read, real) && limits::is_mounted_in_tmp(trial, real);
    let is_hidden_obstacle = || {
        model.leads_to_write_place(real) && !model.allows(Access::Read, real) && !is_directory(real)
    };
    let mut locations = vec![at(real, kind_at(real))];
    match kind_at(real) {
        _ if !trial.in_envelope() => {}
        Some(_) if *usage == FileUse::Make && is_hidden_obstacle() => {
            locations.push(at(real, None))
        }
        Some(FileKind::Program) if model.excludes(Access::Read, real) || is_covered() => {
            locations.push(at(real, Some(FileKind::File)));
        }
        None if !makes_name(usage) => {
            let links = need.walk.passed.iter().filter(|name| name.is_symlink());
            let hidden = links.filter(|link| !model.permits(Access::Read, link));
            locations.extend(hidden.map(|link| at(link, None)));
        }
        _ => {}
    }
    locations
}

fn makes_name(usage: &FileUse) -> bool {
    matches!(usage, FileUse::Create | FileUse::Make | FileUse::Receive(_))
}

fn kind_at(real: &Path) -> Option<FileKind> {
    let found = real.symlink_metadata().ok()?;
    Some(match () {
        () if found.is_dir() => FileKind::Directory,
        () if found.is_symlink() => FileKind::Link,
        () if is_program(real) => FileKind::Program,
        () => FileKind::File,
    })
}

/// What an operation asks of the path of one of its needs.
fn uses(kind: Kind, needs: &[Need], index: usize) -> Vec<FileUse> {
    let is_taken = needs[index].walk.real.symlink_metadata().is_ok();
    let receive = || FileUse::Receive(needs[1].walk.real.clone());
    // A call that would make a name that is taken learns only that.
    let unless_taken = |usage| {
        if is_taken {
            vec![FileUse::Look, usage]
        } else {
            vec![usage]
        }
    };
    match (kind, index) {
        (Kind::Read, _) => vec![FileUse::Read],
        (Kind::List, _) => vec![FileUse::List],
        (Kind::Run, _) => vec![FileUse::Run],
        (Kind::Append | Kind::Truncate | Kind::Chmod, _) => vec![FileUse::Write],
        (Kind::Create, _) if is_taken => vec![FileUse::Write, FileUse::Create],
        (Kind::Create | Kind::Build, _) => unless_taken(FileUse::Create),
        (Kind::Mkdir | Kind::Symlink, _) => unless_taken(FileUse::Make),
        (Kind::Link, 0) => unless_taken(receive()),
        (Kind::Link, _) => vec![FileUse::Read, FileUse::Link],
        (Kind::Rename | Kind::Exchange, 0) => vec![receive()],
        (Kind::Rename | Kind::Exchange | Kind::Remove, _) => vec![FileUse::Remove],
    }
}

/// There can be more than one, as when two exclusions cover a path.
fn verdicts(trial: &Trial<'_>, kind: Kind, need: &Need, usage: &FileUse) -> Vec<Verdict> {
    let (model, real) = (&trial.model, &*need.walk.real);
    let access = match usage {
        FileUse::Read | FileUse::List | FileUse::Look => Access::Read,
        FileUse::Run => Access::Run,
        _ => Access::Write,
    };
    if !makes_name(usage) && kind_at(real).is_none() {
        return vec![Verdict::Absent];
    }
    let permission = match model.permits(access, real) {
        true => Some(Permission::Policy),
        false
            if *usage == FileUse::Make
                && kind == Kind::Mkdir
                && model.leads_to_write_place(real) =>
        {
            Some(Permission::WayToPlace)
        }
        false => None,
    };
    let mut rules = match permission {
        Some(_) => rules_beyond_policy(trial, need),
        None => rules_of_policy(trial, access, real),
    };
    let patterns = match usage {
        FileUse::Look => model.matching(access, &need.walk, need.as_directory[0]),
        _ => trial.matching(access, need),
    };
    // A sandbox does not show what may not be read, so it cannot tell that a directory arrives.
    let as_file = matches!(usage, FileUse::Receive(source) if !model.permits(Access::Read, source))
        .then(|| model.matching(access, &need.walk, false));
    let may_pass_for_file = as_file.as_ref().is_some_and(Vec::is_empty);
    let permission = permission.filter(|_| patterns.is_empty() || may_pass_for_file);
    rules.extend(
        patterns
            .into_iter()
            .chain(as_file.into_iter().flatten())
            .map(rule_of),
    );
    let permission = permission.or((*usage == FileUse::Look).then_some(Permission::Visible));
    rules
        .into_iter()
        .map(Verdict::Refused)
        .chain(permission.map(Verdict::Permitted))
        .collect()
}

fn rules_of_policy(trial: &Trial<'_>, access: Access, real: &Path) -> Vec<Rule> {
    if !trial.model.excludes(access, real) {
        return vec![Rule::Unlisted];
    }
    let against = trial
        .exclusions_so_far
        .iter()
        .filter(|exclusion| exclusion.refuses(access, real));
    let excluded = against.map(|it| Rule::Excluded(kind_of(it.withholds), it.real.clone()));
    let is_named = access == Access::Run && trial.model.bans_name_of(real);
    excluded
        .chain(is_named.then_some(Rule::DeniedName))
        .collect()
}

/// Only an outcome that [`limits`] excuses can rest on one of these.
fn rules_beyond_policy(trial: &Trial<'_>, need: &Need) -> Vec<Rule> {
    let real = &need.walk.real;
    let is_hidden = trial.in_envelope() && limits::hidden_route(trial, need).next().is_some();
    let is_kept = limits::is_write_place(trial, real) || limits::leads_to_former_mount(trial, real);
    limits::reached_through(trial, real)
        .map(|end| Rule::LeadsToExclusion(end.into()))
        .chain(is_kept.then_some(Rule::LeadsToPlace))
        .chain(is_hidden.then_some(Rule::HiddenWay))
        .collect()
}
