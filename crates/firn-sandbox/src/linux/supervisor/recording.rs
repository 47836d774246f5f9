//! A step that has been decided on, as the change that a recorded run's witness hears of.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::within;
use firn_grant::internal::recording::{Change, Move, Target};
use rustix::fs::{Mode, OFlags, RenameFlags, fstat};
use rustix::io::{Errno, Result};

use super::handle::{Handle, reopen};
use crate::decision::FileKind;
use crate::linux::decide::{Lookup, Opening, Place, Resolved, SocketStep, Step, Zone};
use crate::linux::paths::{Identity, checked};
use crate::linux::plan::Plan;
use crate::linux::syscalls::{self, Open};

/// `None` if it cannot change anything in a recorded directory.
pub(super) fn change_of(
    plan: &Plan,
    resolved: &Resolved<'_, Handle>,
    step: &Step<'_, Handle>,
) -> Result<Option<Change>> {
    if !plan.is_recorded() {
        return Ok(None);
    }
    let by_path = |path: &Path| plan.records(path).then(|| Target::Path(path.into()));
    let one = |change: fn(Target) -> Change, place: &Place<Handle>| {
        let target = is_recorded(plan, place).then(|| target(plan, place));
        target.transpose().map(|target| target.map(change))
    };
    // An object elsewhere may have a name in a recorded directory too, or have had one.
    let altering = |change: fn(Target) -> Change, place: &Place<Handle>| match is_hosts(plan, place)
        && place.found.is_ok()
    {
        true => Ok(Some(change(target(plan, place)?))),
        false => one(change, place),
    };
    match (step, resolved) {
        (&Step::Open(file, how, opening), _) => match (opening_as(file, how), opening) {
            (None, _) => Ok(None),
            (Some(change), Opening::NewPlace) => Ok(by_path(&file.path).map(change)),
            (Some(change), _) => altering(change, file),
        },
        (Step::Change(file, syscalls::Change::Length(_)), _) => altering(Change::Rewrite, file),
        (Step::Change(object, _), _) => altering(Change::Describe, object),
        (Step::Make(name, _) | Step::Socket(SocketStep::BindName(_, _, name)), _) => {
            one(Change::Make, name)
        }
        (Step::Remove(..), Resolved::Remove(name, _)) => one(Change::Remove, place(name)?),
        (Step::MakePlace(path, _), _) => Ok(by_path(path).map(Change::Make)),
        (Step::RemovePlace(path, _), _) => Ok(by_path(path).map(Change::Remove)),
        (Step::Save { to, .. }, _) => Ok(by_path(to).map(Change::Replace)),
        (Step::Link { .. }, Resolved::Link { from, to }) => {
            Ok(both(plan, place(from)?, place(to)?)?.map(Change::Link))
        }
        // It would leave a device where the witness expects nothing. Many file systems refuse it so.
        (Step::Rename { flags, .. }, _) if flags.contains(RenameFlags::WHITEOUT) => {
            Err(Errno::INVAL)
        }
        (Step::Rename { flags, .. }, Resolved::Rename { from, to, .. }) => {
            let change = match flags.contains(RenameFlags::EXCHANGE) {
                true => Change::Exchange,
                false => Change::Rename,
            };
            Ok(both(plan, place(from)?, place(to)?)?.map(change))
        }
        _ => Ok(None),
    }
}

fn place(lookup: &Lookup<Handle>) -> Result<&Place<Handle>> {
    lookup.inside.as_ref().map_err(|errno| *errno)
}

/// A pipe may keep its opener waiting, and the plan has it opened only if it is still that pipe.
fn opening_as(file: &Place<Handle>, how: Open) -> Option<fn(Target) -> Change> {
    let goes_on_writing = [OFlags::WRONLY, OFlags::RDWR].contains(&(how.flags & OFlags::ACCMODE));
    match () {
        () if how.is_nameless() || file.found == Ok(FileKind::Special) => None,
        () if how.is_exclusive() && file.found.is_ok() => Some(Change::Make),
        () if goes_on_writing => Some(Change::Open),
        () if how.writes() => Some(Change::Rewrite),
        () => how.creates().then_some(Change::Make),
    }
}

/// The kernel makes and changes nothing through `.` or `..`.
fn is_changeable(Place { handle, zone, .. }: &Place<Handle>) -> bool {
    (handle.is_entry() || handle.is_on_object()) && *zone != Zone::Nameless
}

/// An envelope's scratch is a file system of its own.
fn is_hosts(plan: &Plan, place: &Place<Handle>) -> bool {
    is_changeable(place) && !(plan.has_namespaces() && plan.is_scratch(&place.path))
}

/// Whether it lies in a recorded directory, or holds one.
fn is_recorded(plan: &Plan, place: &Place<Handle>) -> bool {
    let is_above = || plan.recorded().iter().any(|tree| within(&place.path, tree));
    is_hosts(plan, place) && (plan.records(&place.path) || is_above())
}

fn both(plan: &Plan, from: &Place<Handle>, to: &Place<Handle>) -> Result<Option<Move>> {
    let is_ours = is_recorded(plan, from) || is_recorded(plan, to) || from.handle.is_deleted;
    if !is_ours || !is_changeable(from) || !is_changeable(to) {
        return Ok(None);
    }
    match (is_hosts(plan, from), is_hosts(plan, to)) {
        (true, true) => {}
        (false, false) => return Ok(None),
        _ => return Err(Errno::XDEV),
    }
    let is_elsewhere = |it: &&Place<Handle>| it.handle.is_deleted || !plan.records(&it.path);
    Ok(Some(Move {
        from: target(plan, from)?,
        to: target(plan, to)?,
        brings_open_file: [from, to]
            .into_iter()
            .filter(is_elsewhere)
            .any(has_a_writer),
    }))
}

/// The kernel gives no lease on such a file. One that it gives ends here with its descriptor.
fn has_a_writer(place: &Place<Handle>) -> bool {
    let is_file = matches!(place.found, Ok(FileKind::File | FileKind::Program));
    let open = || reopen(place.handle.pin()?, OFlags::NONBLOCK, Mode::empty());
    let lease = |file: OwnedFd| {
        // SAFETY: the call takes no pointer. The keeper blocks the signal that a lease can bring.
        checked(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) })
    };
    is_file && open().and_then(lease).is_err()
}

fn target(plan: &Plan, place: &Place<Handle>) -> Result<Target> {
    let (handle, path) = (&place.handle, place.path.clone());
    let object = handle.identity;
    // The directory around a mount may be the envelope's own.
    let is_mount = || plan.layout().is_some_and(|it| it.is_write_place(&path));
    match (place.found, object) {
        (Err(errno), _) if errno != Errno::NOENT => Err(errno),
        (_, Some(object)) if handle.is_deleted => Ok(Target::Unnamed(object)),
        (_, Some(object)) if handle.is_on_object() || is_mount() => {
            Ok(Target::Object(path, object))
        }
        _ => match fstat(&handle.anchor)? {
            removed if removed.st_nlink == 0 => Err(Errno::NOENT),
            directory => Ok(Target::Entry {
                path,
                directory: Identity::of(&directory),
                object,
            }),
        },
    }
}
