//! The ways in which a confined child may differ from the guard. `docs/known-limits.md` states each.
//!
//! Every condition is judged before the operation is made.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use libc::{EACCES, EBUSY, ENOENT, EROFS, EXDEV};

use super::model::{Allowance, Model, Withholds};
use super::operation::Kind::{self, *};
use super::operation::Need;
use super::trial::Trial;
use super::world::is_directory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    // The child gets less than the policy permits.
    /// A name that an exclusion is reached through keeps its place.
    WayToExclusion,
    /// So does the name of a place to write.
    WritePlaceName,
    /// A rename or a link cannot let a file run that could not.
    RunBoundary,
    /// Programs do not run in a place to write that was removed and made again.
    RemadeWritePlace,
    /// Without namespaces, only a directory can be made ready for a place to write that is absent.
    AwaitedProgram,
    /// Where the whole disk is writable, an allowance to run does not pass to a new object.
    ReplacedRunPlace,
    /// In an envelope, a path cannot pass through a name that is not shown.
    HiddenRoute,
    /// In an envelope, renames and links between two places to write fail.
    TwoMounts,
    /// In an envelope, a place to write cannot always be removed.
    MountedWritePlace,
    /// In an envelope, an exclusion from running is a mount.
    MountedBan,
    /// Without namespaces, a new name beside an excluded program, or beside one of its ancestors,
    /// holds nothing that runs.
    BesideExcludedProgram,
    /// In an envelope, renames and links fail across the edge of a place that an approval surrounds.
    FormerMount,
    /// In an envelope, the name of such a place is kept, as are those above it.
    FormerMountName,
    /// In an envelope, such a place cannot be removed if it was surrounded twice, or holds another.
    BuriedMount,
    /// A program in an approved place has no rule to run by, unless it got one at launch.
    ApprovedProgram,

    // The child gets more.
    /// A directory that is not granted lists the names that lead to allowances.
    Skeleton,
    /// Where the whole disk is writable, an allowance to run moves with its object.
    MovedRunPlace,
    /// A child can run a permitted program through a link that has a denied name.
    BannedLinkName,

    // The operation is permitted, but what follows would race with firn. The trial ends.
    /// An excluded program in a writable place can be moved.
    MovedBan,
    /// A link can lead an exclusion from running elsewhere.
    RelinkedBan,

    // The model knows nothing of the outcome. The trial ends.
    /// A free name beside a granted file is the run's own.
    BesideGrantedFile,
}

/// The errors with which an operation may fail, although it is possible and permitted.
pub(super) fn excused_errors(trial: &Trial<'_>, kind: Kind, needs: &[Need]) -> Vec<(Limit, i32)> {
    let (to, from) = (&*needs[0].walk.real, &*needs[needs.len() - 1].walk.real);
    let mut excuses = between(trial, kind, to, from);
    if kind == Exchange {
        excuses.extend(between(trial, kind, from, to));
    }
    if trial.in_envelope() {
        excuses.extend(needs.iter().flat_map(|need| hidden_route(trial, need)));
    }
    excuses
}

/// The two paths are the same for an operation that has one.
fn between(trial: &Trial<'_>, kind: Kind, to: &Path, from: &Path) -> Vec<(Limit, i32)> {
    let mut excuses = Vec::new();
    if trial.in_envelope() {
        excuses.extend(mounts(trial, kind, to, from));
    }
    // Landlock's first ABI has the supervisor perform writes under any policy.
    if trial.model.restricts_files() || trial.lab.setting.abi() == 1 {
        excuses.extend(kept_names(trial, kind, to, from));
    }
    let has_rule = |real| trial.launch.rule_over(real).is_some();
    if kind == Run && !has_rule(to) {
        excuses.extend(why_no_rule(trial, to).map(|limit| (limit, EACCES)));
    }
    if matches!(kind, Link | Rename | Exchange) && !has_rule(from) && has_rule(to.parent().unwrap())
    {
        excuses.push((Limit::RunBoundary, EXDEV));
    }
    excuses
}

fn those_that_apply<const N: usize>(
    rows: [(bool, Limit, i32); N],
) -> impl Iterator<Item = (Limit, i32)> {
    rows.into_iter()
        .filter_map(|(applies, limit, errno)| applies.then_some((limit, errno)))
}

pub(super) fn is_write_place(trial: &Trial<'_>, real: &Path) -> bool {
    trial.model.write_place(real) == Some(real)
}

pub(super) fn leads_to_former_mount(trial: &Trial<'_>, real: &Path) -> bool {
    let mut mounts = trial.mounts.surrounded(&trial.model);
    trial.in_envelope() && mounts.any(|mount| mount.starts_with(real))
}

fn leads_to_exclusion(trial: &Trial<'_>, real: &Path) -> bool {
    reached_through(trial, real).next().is_some()
}

/// The exclusions, and the directories with patterns, that have `real` on their way.
pub(super) fn reached_through<'t>(
    trial: &'t Trial<'_>,
    real: &'t Path,
) -> impl Iterator<Item = &'t Path> {
    let exclusions = trial.exclusions_so_far.iter().map(|it| (&it.way, &it.real));
    let patterns = trial.model.patterns.iter().map(|it| (&it.way, &it.under));
    let all = exclusions.chain(patterns);
    all.filter(move |(way, _)| way.iter().any(|name| name == real))
        .map(|(_, end)| &**end)
}

fn kept_names(
    trial: &Trial<'_>,
    kind: Kind,
    to: &Path,
    from: &Path,
) -> impl Iterator<Item = (Limit, i32)> {
    let rows = |limit, is_kept: fn(&Trial<'_>, &Path) -> bool| {
        let (to_is_kept, from_is_kept) = (is_kept(trial, to), is_kept(trial, from));
        those_that_apply([
            (matches!(kind, Symlink | Link) && to_is_kept, limit, EACCES),
            (
                kind == Remove && to_is_kept && to.is_symlink(),
                limit,
                EACCES,
            ),
            (
                matches!(kind, Rename | Exchange) && from_is_kept,
                limit,
                EBUSY,
            ),
            (kind == Rename && to_is_kept, limit, EXDEV),
        ])
    };
    rows(Limit::WayToExclusion, leads_to_exclusion)
        .chain(rows(Limit::WritePlaceName, is_write_place))
        .chain(rows(Limit::FormerMountName, leads_to_former_mount))
}

fn mounts(
    trial: &Trial<'_>,
    kind: Kind,
    to: &Path,
    from: &Path,
) -> impl Iterator<Item = (Limit, i32)> {
    let model = &trial.model;
    let bans = || {
        let all = trial.exclusions_so_far.iter();
        let bans = all.filter(|exclusion| exclusion.withholds == Withholds::Running);
        bans.map(|ban| &*ban.real).filter(|real| real.exists())
    };
    let is_ban = |real| bans().any(|ban| ban == real);
    // A link is made to the object, and a rename takes a name from its directory.
    let origin = if kind == Link {
        from
    } else {
        from.parent().unwrap()
    };
    let is_crossed =
        |mount: &Path| origin.starts_with(mount) != to.parent().unwrap().starts_with(mount);
    let crosses_ban = bans().any(is_crossed);
    let is_beneath_ban = bans().any(|ban| to.parent().unwrap().starts_with(ban));
    let moves = matches!(kind, Link | Rename | Exchange);
    let removes_place = kind == Remove && is_write_place(trial, to);
    let former_mounts = || trial.mounts.surrounded(model);
    let removes_mount = removes_place || (kind == Remove && former_mounts().any(|it| it == to));
    let holds_former_mount = former_mounts().any(|it| it != to && it.starts_with(to));
    // The kernel holds the places that there were at launch, even inside an approved one.
    let is_kernels = |real| trial.model_at_launch.write_place(real) == Some(real);
    // Where the parent is on no read-only mount, it is Landlock that refuses.
    let parent = to.parent().unwrap();
    let is_in_scratch = (to.starts_with("/tmp") && !is_mounted_in_tmp(trial, parent))
        || is_room_beside_file(trial, parent);
    let refusal_beside = match is_in_scratch || !is_write_place(trial, to) {
        true => EACCES,
        false => EROFS,
    };
    let is_beneath_directory = to.parent().unwrap().starts_with(&trial.directory);
    those_that_apply([
        (
            moves && model.write_place(to) != model.write_place(from),
            Limit::TwoMounts,
            EXDEV,
        ),
        (
            matches!(kind, Rename | Exchange) && is_kernels(from) && is_kernels(to),
            Limit::WritePlaceName,
            refusal_beside,
        ),
        (
            removes_mount && (leads_to_exclusion(trial, to) || is_beneath_ban),
            Limit::MountedWritePlace,
            EBUSY,
        ),
        (
            kind == Remove && is_kernels(to) && is_directory(to) && !is_beneath_directory,
            Limit::MountedWritePlace,
            refusal_beside,
        ),
        (
            matches!(kind, Remove | Rename | Exchange) && (is_ban(to) || is_ban(from)),
            Limit::MountedBan,
            EBUSY,
        ),
        (moves && crosses_ban, Limit::MountedBan, EXDEV),
        (
            moves && former_mounts().any(is_crossed),
            Limit::FormerMount,
            EXDEV,
        ),
        (
            removes_mount && (trial.mounts.is_buried(to) || holds_former_mount),
            Limit::BuriedMount,
            EBUSY,
        ),
    ])
}

/// An inner envelope covers what only an outer one has there.
pub(super) fn is_mounted_in_tmp(trial: &Trial<'_>, real: &Path) -> bool {
    let mut levels = trial.outer_models().chain([trial.model.clone()]);
    real.starts_with("/tmp") && levels.any(|model| model.allows(Access::Read, real))
}

/// The first name that the path passes and leaves again, and that an envelope does not show.
pub(super) fn hidden_route(trial: &Trial<'_>, need: &Need) -> impl Iterator<Item = (Limit, i32)> {
    let model = &trial.model;
    // An inner envelope shows no link that an outer one hides.
    let is_inherited =
        |link: &Path| (trial.outer_models()).all(|outer| shows(&outer, link, |_| true));
    let mut aside = need
        .walk
        .passed
        .iter()
        .filter(|name| !need.walk.real.starts_with(name));
    let hidden = aside.find(|name| !shows(model, name, is_inherited));
    those_that_apply([
        (
            hidden.is_some_and(|name| model.excludes(Access::Read, name)),
            Limit::HiddenRoute,
            EACCES,
        ),
        (
            hidden.is_some_and(|name| !model.permits(Access::Read, name.parent().unwrap())),
            Limit::HiddenRoute,
            ENOENT,
        ),
    ])
}

fn shows(model: &Model<'_>, name: &Path, keeps_link: impl Fn(&Path) -> bool) -> bool {
    let is_mounted = |it: &&Allowance| model.permits(Access::Read, &it.real) && it.real.exists();
    let is_on_way = |it: &Allowance| {
        let mut links = it.links.iter().filter(|link| link.starts_with(name));
        it.real.starts_with(name) || links.any(|link| keeps_link(link))
    };
    !model.excludes(Access::Read, name)
        && (model.allows(Access::Read, name)
            || model.allowances().filter(is_mounted).any(is_on_way))
}

fn leads_to(name: &Path, allowance: &Allowance) -> bool {
    let mut ends = allowance.links.iter().chain([&allowance.real]);
    ends.any(|end| end.starts_with(name))
}

/// For a program that the policy permits, and that lies beneath no rule of the launch.
fn why_no_rule(trial: &Trial<'_>, program: &Path) -> Option<Limit> {
    let (model, launch) = (&trial.model, &trial.launch);
    let is_beside = launch.excluded_programs.iter().any(|excluded| {
        let names = program.ancestors();
        let beside = names.take_while(|name| !excluded.starts_with(name)).last();
        beside.is_some_and(|name| launch.is_new(name))
    });
    if lacked_rule_before_approval(trial, program) {
        return Some(Limit::ApprovedProgram);
    }
    let run_place = program
        .ancestors()
        .take_while(|above| model.lists_to_run(above))
        .last()?;
    let write_place = (trial.model_at_launch.write_place(program)).or(model.write_place(program))?;
    if model.writes_whole_disk() && launch.is_new(run_place) {
        Some(Limit::ReplacedRunPlace)
    } else if launch.had(write_place) && launch.is_new(write_place) {
        Some(Limit::RemadeWritePlace)
    } else if !trial.in_envelope() && write_place == program && launch.is_new(program) {
        Some(Limit::AwaitedProgram)
    } else {
        is_beside.then_some(Limit::BesideExcludedProgram)
    }
}

/// Without namespaces a rule needs a place that may be read. In a place that may only be read, it
/// needs the very object.
fn lacked_rule_before_approval(trial: &Trial<'_>, program: &Path) -> bool {
    let then = &trial.model_at_launch;
    let could_have_rule = |it: &&Path| {
        then.lists_to_run(it) && (trial.in_envelope() || then.allows(Access::Read, it))
    };
    let ruled = program.ancestors().take_while(could_have_rule).last();
    ruled.is_none_or(|it| !then.allows(Access::Write, it) && trial.launch.is_new(it))
}

/// For a program that ran, although the guard would not launch it.
pub(super) fn for_run(trial: &Trial<'_>, need: &Need) -> Option<Limit> {
    let (model, launch, real) = (&trial.model, &trial.launch, &need.walk.real);
    if model.permits(Access::Run, real) {
        return model
            .bans_name_of(&need.spelled)
            .then_some(Limit::BannedLinkName);
    }
    let was_moved = launch
        .rule_over(real)
        .is_some_and(|ruled| launch.is_new(ruled));
    (model.writes_whole_disk() && was_moved && !model.excludes(Access::Run, real))
        .then_some(Limit::MovedRunPlace)
}

/// For a listing that the policy refuses.
pub(super) fn for_listing(trial: &Trial<'_>, directory: &Path, names: &[Vec<u8>]) -> Option<Limit> {
    let model = &trial.model;
    // Where layers overlap, one layer's allowance may lie inside another's.
    let grants_something = |allowance: &&Allowance| {
        let mut inside = model
            .allowances()
            .filter(|inner| allowance.covers(&inner.real));
        inside.any(|inner| model.allows(Access::Read, &inner.real))
    };
    let is_on_the_way = |name: &Path| {
        let mut granting = model.allowances().filter(grants_something);
        granting.any(|allowance| leads_to(name, allowance))
    };
    let mut listed = names
        .iter()
        .map(|name| directory.join(OsStr::from_bytes(name)));
    let holds = is_on_the_way(directory) && listed.all(|name| is_on_the_way(&name));
    holds.then_some(Limit::Skeleton)
}

/// Whether an operation would carry off an object that is excluded from running.
pub(super) fn moves_ban(trial: &Trial<'_>, kind: Kind, needs: &[Need]) -> bool {
    kind.moves(needs).iter().any(|(from, _)| {
        trial.model.exclusions.iter().any(|ban| {
            ban.withholds == Withholds::Running && ban.real.starts_with(from) && ban.real.exists()
        })
    })
}

/// Whether a path ends in, or passes, a free name beside a file that is granted alone. In an
/// envelope, the directories that hold such names are the run's own too, as are their modes.
pub(super) fn is_beside_granted_file(trial: &Trial<'_>, kind: Kind, need: &Need) -> bool {
    let real = &need.walk.real;
    let mut names = need.walk.passed.iter().chain([real]);
    (kind == Chmod && is_room_beside_file(trial, real))
        || names.any(|name| {
            name.symlink_metadata().is_err()
                && !trial.model.allows(Access::Write, name)
                && !trial.model.excludes(Access::Write, name)
                && (trial.launch.granted_files.iter()).any(|file| file.parent() == name.parent())
        })
}

fn is_room_beside_file(trial: &Trial<'_>, real: &Path) -> bool {
    let mut files = trial.launch.granted_files.iter();
    trial.in_envelope()
        && is_directory(real)
        && !trial.model.allows(Access::Read, real)
        && files.any(|file| real.starts_with(file.parent().unwrap()))
}

/// An inner firn cannot send an allowance that is spelled through a link that is not Unicode.
pub(super) fn can_be_sent(inner: &Model<'_>) -> bool {
    let mut links = inner.allowances().flat_map(|it| &it.links);
    links.all(|link| {
        link.read_link()
            .unwrap()
            .to_str()
            .and(link.to_str())
            .is_some()
    })
}
