//! Mounting by descriptor, so that no path is walked twice.

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::io::Result;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags,
    fsconfig_create, fsconfig_set_string, fsmount, fsopen, move_mount, open_tree, unmount,
};

use crate::linux::paths::{checked, name_for};

pub(super) const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
pub(super) const NO_EXEC: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_NOEXEC;
pub(super) const AS_IS: MountAttrFlags = MountAttrFlags::empty();

/// A new file system, not yet attached.
pub(super) fn fresh(
    kind: &str,
    options: &[(&str, &str)],
    attributes: MountAttrFlags,
) -> Result<OwnedFd> {
    let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
    for (key, value) in options {
        fsconfig_set_string(&context, *key, *value)?;
    }
    fsconfig_create(&context)?;
    fsmount(
        &context,
        FsMountFlags::FSMOUNT_CLOEXEC,
        attributes | MountAttrFlags::MOUNT_ATTR_NOSUID,
    )
}

/// A second view of `object` and the mounts under it, not yet attached.
pub(super) fn copy(object: impl AsFd, attributes: MountAttrFlags) -> Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(object, c"", flags)?;
    if !attributes.is_empty() {
        change(&tree, attributes, AS_IS, libc::AT_RECURSIVE)?;
    }
    Ok(tree)
}

/// The masks and the other mounts in it stay as they are.
pub(super) fn make_writable(mount: OwnedFd) -> Result<()> {
    change(&mount, AS_IS, READ_ONLY, 0)
}

fn change(mount: &OwnedFd, set: MountAttrFlags, clear: MountAttrFlags, flags: i32) -> Result<()> {
    let change = libc::mount_attr {
        attr_set: set.bits().into(),
        attr_clr: clear.bits().into(),
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: the kernel reads an empty string and one `mount_attr` of the size given.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            flags | libc::AT_EMPTY_PATH,
            &raw const change,
            size_of_val(&change),
        )
    })
    .map(drop)
}

pub(super) fn attach(tree: impl AsFd, target: impl AsFd) -> Result<()> {
    move_mount(
        tree,
        c"",
        target,
        c"",
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH,
    )
}

/// The same, onto a name that no command can change.
pub(super) fn attach_in(tree: impl AsFd, directory: impl AsFd, name: &OsStr) -> Result<()> {
    move_mount(
        tree,
        c"",
        directory,
        name,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
    )
}

/// Files that are open on it stay usable.
pub(super) fn detach(mount: OwnedFd) -> Result<()> {
    unmount(name_for(&mount), UnmountFlags::DETACH)
}

pub(super) fn bind(object: impl AsFd, target: impl AsFd, attributes: MountAttrFlags) -> Result<()> {
    attach(copy(object, attributes)?, target)
}
