//! The rules that a command runs under.

use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::floor::DEVICES;
use firn_grant::internal::enforcer::{Access, Excluded};
use landlock::{AccessFs, AccessNet, BitFlags};
use rustix::fs::{FileType, fstat, fstatfs};

use super::abi::Rights;
use super::programs;
use super::ruleset::{Builder, Ruleset};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{Identity, pin_allowance, pin_if_there};
use crate::linux::plan::{Guarantee, Layout, Mechanism, Plan, ReadRules, Source};
use crate::linux::spares::Spares;
use crate::linux::streams;

/// The types of 9p and eCryptfs, where Landlock can refuse what a rule on a directory allows.
const IGNORE_RULES: [u32; 2] = [0x0102_1997, 0xf15f];

/// `root` is the command's `/`.
pub(in crate::linux) fn for_command(
    plan: &Plan,
    root: BorrowedFd<'_>,
    standard_streams: &[OwnedFd],
    own_queues: Option<&OwnedFd>,
    spares: &Spares,
) -> Result<(Ruleset, Option<ReadRules>), Failure> {
    let holds_files = plan.holds(Guarantee::Writes, Mechanism::Landlock);
    let holds_running = plan.holds(Guarantee::Programs, Mechanism::Landlock);
    let mut handled = if holds_files {
        plan.abi().file_rights()
    } else {
        AccessFs::Refer.into()
    };
    handled.set(AccessFs::Execute, holds_running);

    // The supervisor binds and addresses UDP sockets, and hands back the calls on any other.
    let network = match plan.shares_loopback() && !plan.mutes_datagrams() {
        true => AccessNet::BindUdp | AccessNet::ConnectSendUdp,
        false => BitFlags::EMPTY,
    };

    let mut rules = Builder::with_network(plan.abi(), handled, network)?;
    match plan.layout() {
        _ if !holds_files => rules.allow(root, AccessFs::Refer)?,
        Some(layout) => {
            allow_view(&mut rules, plan, layout, root)?;
            allow_streams(&mut rules, standard_streams);
        }
        None => allow_sockets(&mut rules, plan, root)?,
    }
    if let Some(queues) = own_queues {
        rules.allow(queues, AccessFs::ReadFile | AccessFs::WriteFile)?;
    }
    let programs = match holds_running {
        true => programs::allow(&mut rules, plan, root, spares)?,
        false => Some(Vec::new()),
    };
    let mut reading = programs.map(ReadRules::for_programs);
    if let Some(reading) = &mut reading {
        allow_reading(&mut rules, plan, root, reading)?;
    }
    Ok((rules.finish()?, reading))
}

/// Without namespaces, the supervisor opens all that this leaves out.
fn allow_reading(
    rules: &mut Builder,
    plan: &Plan,
    root: BorrowedFd<'_>,
    reading: &mut ReadRules,
) -> Result<(), Failure> {
    for tree in plan.trees_to_read(reading) {
        // A file is too often replaced, which would leave its rule behind.
        if let Some(object) = pin_if_there(root, tree)?
            && let found = fstat(&object).on("open", tree)?
            && FileType::from_raw_mode(found.st_mode) == FileType::Directory
            && fstatfs(&object).is_ok_and(|it| !IGNORE_RULES.contains(&(it.f_type as u32)))
        {
            rules.allow(object, AccessFs::ReadFile | AccessFs::ReadDir)?;
            reading.add_tree(tree, Identity::of(&found));
        }
    }
    Ok(())
}

fn allow_view(
    rules: &mut Builder,
    plan: &Plan,
    layout: &Layout,
    root: BorrowedFd<'_>,
) -> Result<(), Failure> {
    // The view holds nothing that may not be read.
    rules.allow(root, AccessFs::ReadFile | AccessFs::ReadDir)?;
    let write_file = AccessFs::WriteFile | AccessFs::Truncate;
    let mut grant = |path: &Path, rights: Rights| {
        pin_if_there(root, path)?.map_or(Ok(()), |object| rules.allow(object, rights))
    };
    let devices = Path::new("/dev");
    let is_the_hosts = |source| matches!(source, Source::Host { .. });
    let one_rule_will_do = !plan.may_gain_files()
        && !is_the_hosts(layout.enclosing(devices).1.source)
        && !layout
            .beneath(devices)
            .any(|(_, mount)| is_the_hosts(mount.source));
    if one_rule_will_do {
        grant(devices, write_file)?;
    }
    for (path, mount) in layout.mounts().filter(|(_, mount)| !mount.is_awaited()) {
        match mount.source {
            Source::Device | Source::Terminals if one_rule_will_do => {}
            _ if mount.supervised.is_some() => {}
            Source::Scratch | Source::Host { writable: true } => {
                grant(path, plan.abi().write_rights() | AccessFs::ResolveUnix)?
            }
            Source::Device | Source::Terminals | Source::Processes => grant(path, write_file)?,
            Source::Skeleton | Source::Host { writable: false } => {}
        }
    }
    if layout.enclosing(devices).1.source != Source::Skeleton {
        DEVICES
            .iter()
            .try_for_each(|device| grant(device.as_ref(), write_file))?;
    }
    Ok(())
}

/// Lets `/dev/stdout` and its kind open a stream again, in no wider a mode.
fn allow_streams(rules: &mut Builder, standard_streams: &[OwnedFd]) {
    for stream in standard_streams {
        if let Some(open) = streams::reopenable(std::os::fd::AsFd::as_fd(stream)) {
            let mut rights = Rights::EMPTY;
            rights.set(AccessFs::ReadFile, open.reads);
            rights.set(AccessFs::WriteFile | AccessFs::Truncate, open.writes);
            // A file with no name anywhere takes no rule, and needs none.
            let _ = rules.allow(stream, rights);
        }
    }
}

/// Datagrams to named sockets are not trapped, so the kernel lets them into the trees that hold
/// no exclusion.
fn allow_sockets(rules: &mut Builder, plan: &Plan, root: BorrowedFd<'_>) -> Result<(), Failure> {
    let projection = plan.projection();
    let is_whole = |place: &Path| {
        let mut exclusions = projection
            .followed()
            .filter(|it| it.kind() != Excluded::Run);
        let mut trees = projection.pattern_trees().iter();
        projection.permits(Access::Write, place)
            && !trees.any(|tree| place.starts_with(tree.under().real()))
            && !exclusions.any(|exclusion| exclusion.real().starts_with(place))
    };
    let places = projection
        .allowances(Access::Write)
        .iter()
        .map(|allowance| allowance.path());
    for place in places
        .filter(|place| is_whole(place))
        .chain(plan.own_directories())
    {
        if let Some(object) = pin_allowance(root, place)? {
            rules.allow(object, AccessFs::ResolveUnix)?;
        }
    }
    Ok(())
}
