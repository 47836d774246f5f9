//! Deciding on an open.

use std::path::Path;

use firn_grant::internal::enforcer::{Access, floor, within};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::action::{Action, LookStep, Opening, Step};
use super::facts::{Lent, Lookup, Place, Zone};
use super::judge::{Findings, Judgment, judge, unless_excluded, unresolved};
use super::looks::locate;
use super::patterns::{follows_a_match, unmatched};
use crate::decision::{FileKind, FileUse, Permission, Rule};
use crate::linux::plan::{Plan, Source};
use crate::linux::syscalls::Open;

pub(super) fn open<'a, H>(found: &mut Findings, file: &'a Lookup<H>, how: Open) -> Action<'a, H> {
    let plan = found.plan;
    if how.only_locates() {
        return locate(found, file, how);
    }
    let usage = match how.writes() {
        true => FileUse::Write,
        false if how.flags.contains(OFlags::DIRECTORY) => FileUse::List,
        false => FileUse::Read,
    };
    let place = match &file.inside {
        Ok(place) => place,
        Err(errno) => {
            match how.creates() {
                true => found.on_new_name(FileUse::Create, file, None),
                false => found.on_object(usage, file, None),
            }
            return match plan.may_hand_back_opens() {
                true => unresolved(plan, *errno),
                false => Action::Fail(*errno),
            };
        }
    };
    let judgment = judge_open(plan, place, how);
    let may_create = how.creates().then(|| judge(plan, Access::Write, place));
    match (&may_create, place.found) {
        (Some(may_create), Err(_)) => found.on_new_name(FileUse::Create, file, Some(may_create)),
        (Some(_), Ok(_)) if how.is_exclusive() => found.on_look(file),
        _ => found.on_object(usage, file, Some(&judgment)),
    }

    let perform = |opening| Action::Perform(Step::Open(place, how, opening));
    let is_matched = matches!(may_create, Some(Err(Rule::Matches(..))));
    if how.creates() && !is_matched && plan.layout().is_some_and(|l| l.awaits(&place.path, false)) {
        return perform(Opening::NewPlace);
    }
    let is_kernels = match place.zone {
        Zone::Nameless => plan.may_hand_back_opens(),
        _ => plan.hands_back_opens_at(&place.path) && !follows_a_match(plan, place),
    };
    let may_wait = place.found == Ok(FileKind::Special) && !how.is_exclusive();
    match (judgment, may_create) {
        _ if is_kernels && !place.is_diverted => Action::HandBack,
        (Ok(Permission::Policy), None) if is_read_by_rule(plan, place, how) => Action::HandBack,
        (Err(Rule::Unlisted), None) if !how.writes() && is_way(plan, place) => {
            perform(Opening::SameObject)
        }
        (Err(_), _) => Action::Fail(refusal(plan, place, how)),
        (Ok(Permission::Own), _) if place.lent != Lent::No => perform(Opening::SameObject),
        _ if lacks_names(plan, place, how) => perform(Opening::Completed),
        _ if is_terminal_alias(&place.path) => perform(Opening::Terminal),
        (_, Some(Err(_))) => perform(Opening::Existing),
        // It may wait, so it cannot keep directories from moving, as making a file must.
        _ if may_wait
            && how.writes()
            && (plan.is_in_project(&place.path) || plan.is_recorded()) =>
        {
            perform(Opening::SameObject)
        }
        (_, Some(_)) if may_wait && plan.has_patterns() => perform(Opening::Existing),
        _ if may_wait && plan.changes_in_turn() && (how.writes() || how.creates()) => {
            perform(Opening::Existing)
        }
        _ => perform(Opening::Freely),
    }
}

fn is_read_by_rule<H>(plan: &Plan, place: &Place<H>, how: Open) -> bool {
    how.can_only_read()
        && place.zone == Zone::Ordinary
        && place.is_entry
        && !place.is_diverted
        && plan.hands_back_reads_at(&place.path)
}

/// A watch tells the names in a directory, as listing it would.
pub(super) fn watch<'a, H>(
    found: &mut Findings,
    object: &'a Lookup<H>,
    watcher: Option<&'a Result<H, Errno>>,
    events: u32,
) -> Action<'a, H> {
    let plan = found.plan;
    let judge = |place| judge_open(plan, place, Open::new(libc::O_RDONLY as u64, 0));
    let judgment = object.inside.as_ref().ok().map(judge);
    found.on_object(FileUse::Read, object, judgment.as_ref());
    match (object.object(), judgment, watcher) {
        (_, _, Some(Err(errno))) => Action::Fail(*errno),
        (Err(errno), ..) => Action::Fail(errno),
        (Ok(place), Some(Err(rule)), _) if rule != Rule::Unlisted || !is_way(plan, place) => {
            Action::Fail(Errno::ACCESS)
        }
        (Ok(place), _, Some(Ok(watcher))) => Action::Perform(Step::Watch {
            object: &place.handle,
            watcher,
            events,
        }),
        // The caller would watch the host's directory.
        (Ok(place), _, None) if place.zone == Zone::Way => Action::Fail(Errno::ACCESS),
        (Ok(place), _, None) if place.is_diverted => LookStep::Watch(place).perform(),
        (Ok(_), _, None) => Action::HandBack,
    }
}

pub(super) fn judge_open<H>(plan: &Plan, place: &Place<H>, how: Open) -> Judgment {
    let may = |access| {
        judge_system_file(plan, access, place).unwrap_or_else(|| judge(plan, access, place))
    };
    let judgment = match (how.reads(), how.writes()) {
        (true, true) => may(Access::Write).and_then(|permit| may(Access::Read).and(Ok(permit))),
        (_, false) => may(Access::Read),
        (false, true) => may(Access::Write),
    };
    // A standard stream, or a terminal made inside, can be opened again wherever it lies.
    judgment.or_else(|rule| match place.lent {
        Lent::Stream { reads, writes } if (reads || !how.reads()) && (writes || !how.writes()) => {
            Ok(Permission::Own)
        }
        Lent::Terminal => Ok(Permission::Own),
        _ => Err(rule),
    })
}

/// The verdict on what every program may open or none may; `None` for other files.
fn judge_system_file<H>(plan: &Plan, access: Access, place: &Place<H>) -> Option<Judgment> {
    let path = &*place.path;
    let is_open = match place.zone {
        Zone::OwnProcess => true,
        Zone::OtherProcess | Zone::Outsider => false,
        // It lists the host's objects. `ipcs` then asks the supervisor, which knows the run's.
        _ if !plan.has_namespaces() && within("/proc/sysvipc".as_ref(), path) => false,
        _ if within(floor::PROCESSES.as_ref(), path) => access == Access::Read,
        _ if floor::is_device(path) || is_envelope_device(plan, path) => true,
        _ => return None,
    };
    Some(match is_open {
        true => unmatched(plan, access, place, place.is_directory())
            .and_then(|()| unless_excluded(plan.projection(), access, path)),
        false => Err(Rule::Outsider),
    })
}

fn is_envelope_device(plan: &Plan, path: &Path) -> bool {
    let source = plan.layout().map(|layout| layout.source_at(path));
    matches!(source, Some(Source::Device | Source::Terminals))
}

/// Whether it is a directory that the sandbox made, which holds only the way to allowances.
pub(super) fn is_way<H>(plan: &Plan, place: &Place<H>) -> bool {
    let source = plan.layout().map(|layout| layout.source_at(&place.path));
    place.zone == Zone::Way
        || (place.is_directory()
            && place.zone == Zone::Ordinary
            && source.is_some_and(Source::is_staged))
}

/// An envelope has mounted the completed file already.
fn lacks_names<H>(plan: &Plan, place: &Place<H>, how: Open) -> bool {
    let only_reads = !how.writes() && !how.creates();
    only_reads && !plan.has_namespaces() && plan.missing_names().are_missing_from(&place.path)
}

/// Programs that go through `/proc` pass over a process that has ended, and stop at any other error.
pub(super) fn is_unseen_process<H>(plan: &Plan, place: &Place<H>) -> bool {
    place.zone == Zone::Outsider && !plan.has_namespaces()
}

fn is_terminal_alias(path: &Path) -> bool {
    path.as_os_str() == floor::CONTROLLING_TERMINAL || floor::is_terminal_maker(path)
}

/// The kernel finds these faults before it asks for permission.
fn refusal<H>(plan: &Plan, place: &Place<H>, how: Open) -> Errno {
    match place.found {
        _ if is_unseen_process(plan, place) => Errno::NOENT,
        Err(Errno::NOENT) if how.creates() => Errno::ACCESS,
        Err(errno) => errno,
        Ok(_) if how.is_exclusive() => Errno::EXIST,
        Ok(FileKind::Link) => Errno::LOOP,
        Ok(FileKind::Directory) if how.writes() && !how.is_nameless() => Errno::ISDIR,
        Ok(_) => Errno::ACCESS,
    }
}
