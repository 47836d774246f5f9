//! Adding a mount to a view in which commands are running.
//!
//! The new tree is put together out of their sight, so no command sees a denied object bare. The
//! mounts that it would cover are moved into it, since a working directory stays with its mount.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use firn_grant::internal::enforcer::{Access, Excluded, Exclusion, Projection};
use rustix::fs::{FileType, Mode, mknodat};
use rustix::io::{Errno, Result as SysResult};

use super::mounts::{self, AS_IS};
use super::tree::{Tree, new_directory};
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{is_mount_root, kind_of, pin_at, pin_under, unguessable};
use crate::linux::plan::{Layout, Mount, Source};

/// Makes the view that shows `old` show `new`, which has more.
pub(super) fn widen(
    tree: &Tree,
    old: &Layout,
    new: &Layout,
    projection: &Projection,
) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for (path, mount) in new.mounts().skip(1) {
        let (top, before) = old.enclosing(path);
        let step = match (top == path).then_some(before.source) {
            Some(source) if source == mount.source => continue,
            Some(Source::Host { .. }) if tree.is_missing(path) => continue,
            Some(Source::Host { .. }) => make_writable(tree, path).on("open", path),
            _ => graft(tree, new, projection, path, mount),
        };
        outcome = outcome.and(step);
    }
    // The mask of an excluded program is a copy of the mount that it lies in.
    let exclusions = projection
        .exclusions()
        .iter()
        .filter(|it| it.kind() == Excluded::Run);
    for path in exclusions.map(Exclusion::real) {
        if new.source_at(path).is_writable() && projection.permits(Access::Write, path) {
            let _ = make_writable(tree, path);
        }
    }
    outcome
}

fn make_writable(tree: &Tree, path: &Path) -> SysResult<()> {
    match mounts::make_writable(pin_under(&tree.root, path)?) {
        // It is read-only on the host, or the host has just removed it.
        Err(Errno::PERM | Errno::INVAL) => Ok(()),
        changed => changed,
    }
}

fn graft(
    tree: &Tree,
    layout: &Layout,
    projection: &Projection,
    path: &Path,
    mount: &Mount,
) -> Result<(), Failure> {
    // A mask hides the way there, so no command can use the name, or remove it.
    if path
        .parent()
        .is_some_and(|above| projection.excludes(Access::Read, above))
    {
        return Ok(());
    }
    let Some(new) = tree.copy_for(layout, path, mount)? else {
        return Ok(());
    };
    let bench = workbench(tree, path, &new).on("mount", path)?;
    (tree.stage.masks).apply_beneath(path, bench.as_fd(), layout, projection)?;
    let is_child = |it: &&Path| {
        it.parent()
            .is_some_and(|above| layout.enclosing(above).0 == path)
    };
    let children = layout
        .beneath(path)
        .map(|(child, _)| child)
        .filter(is_child);
    let shown = |child| {
        Some((
            child,
            pin_under(&tree.root, child)
                .ok()
                .filter(|it| is_mount_root(it))?,
        ))
    };
    let mut children: Vec<_> = children.filter_map(shown).collect();
    // A copy stands in for each until it has been moved.
    children.retain(|(child, old)| {
        pin_under(&bench, child).is_ok_and(|place| mounts::bind(old, place, AS_IS).is_ok())
    });
    let finish = || {
        tree.attach(layout, pin_under(&bench, path)?, path, &mut None)?;
        let put_back =
            |(child, old): &(&Path, OwnedFd)| mounts::attach(old, pin_under(&tree.root, child)?);
        children.iter().try_for_each(put_back)
    };
    finish().on("mount", path)
}

/// A directory that no command sees, under which `new` is mounted at `path`.
fn workbench(tree: &Tree, path: &Path, new: &OwnedFd) -> SysResult<OwnedFd> {
    let bench = new_directory(&tree.stage.memory, unguessable("bench-")?.as_ref())?;
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let mut names = parent.iter().skip(1).map(Path::new);
    let parent = names.try_fold(pin_at(&bench, ".".as_ref())?, new_directory)?;
    match kind_of(new)? {
        FileType::Directory => drop(new_directory(&parent, name.as_ref())?),
        _ => mknodat(&parent, name, FileType::RegularFile, Mode::empty(), 0)?,
    }
    mounts::attach_in(new, parent, name).and(Ok(bench))
}
