//! When the filter fails a call by itself. Each error is one that callers fall back from.

use libc::{EBUSY, ENOSYS, EOPNOTSUPP, EPERM};

use super::bpf::{Refusals, Test};
use crate::linux::plan::{Guarantee, Plan};

const NEW_NAMESPACES: i32 = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// They change a file through a descriptor that is open for reading.
const ATTRIBUTE_IOCTLS: [i32; 9] = [
    0x4008_6602,                   // FS_IOC_SETFLAGS
    0x4004_6602,                   // FS_IOC32_SETFLAGS
    0x401c_5820,                   // FS_IOC_FSSETXATTR
    0x4008_7602,                   // FS_IOC_SETVERSION
    0x4080_6685,                   // FS_IOC_ENABLE_VERITY
    0x800c_6613_u32.cast_signed(), // FS_IOC_SET_ENCRYPTION_POLICY
    0x4008_6604,                   // EXT4_IOC_SETVERSION
    0x0000_6609,                   // EXT4_IOC_MIGRATE
    0x4004_7211,                   // FAT_IOCTL_SET_ATTRIBUTES
];
/// The type and number of btrfs's and bcachefs's requests to make, copy, change and remove
/// subvolumes. They change names through a directory that is open for reading, unseen by Landlock.
const SUBVOLUME_IOCTLS: [i32; 12] = [
    0x9401, 0x940e, 0x940f, 0x9417, 0x9418, 0x941a, 0x9425, 0x943f, 0xbc10, 0xbc11, 0xbc1d, 0xbc1e,
];
/// `FIOSETOWN` and `SIOCSPGRP`.
const OWNER_IOCTLS: [i32; 2] = [0x8901, 0x8902];

pub(super) fn forbidden(_: &Plan, call: &mut Refusals) {
    call.fail(&[], EPERM);
}

pub(super) fn absent(_: &Plan, call: &mut Refusals) {
    call.fail(&[], ENOSYS);
}

pub(super) fn clone(_: &Plan, call: &mut Refusals) {
    call.fail(&[Test::has_any(0, NEW_NAMESPACES)], EPERM);
}

pub(super) fn unshare(_: &Plan, call: &mut Refusals) {
    let namespaces = NEW_NAMESPACES | libc::CLONE_NEWTIME;
    call.fail(&[Test::has_any(0, namespaces)], EPERM);
}

/// The supervisor would act outside any domain that a program put on itself.
pub(super) fn landlock(plan: &Plan, call: &mut Refusals) {
    if plan.performs() {
        call.fail(&[], EOPNOTSUPP);
    }
}

/// The kernel refuses a second listener only while the first is open. If the supervisor died, a
/// program could listen in its place, and let every trapped call through.
pub(super) fn listener(plan: &Plan, call: &mut Refusals) {
    if plan.has_supervisor() {
        let installs = Test::is(0, libc::SECCOMP_SET_MODE_FILTER as i32);
        let listens = Test::has_any(1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as i32);
        call.fail(&[installs, listens], EBUSY);
    }
}

/// The kernel would look the path up among the host's names. Many file systems give this error.
pub(super) fn file_handle(plan: &Plan, call: &mut Refusals) {
    if plan.rewrites_names() {
        call.fail(&[], EOPNOTSUPP);
    }
}

pub(super) fn ioctl(plan: &Plan, call: &mut Refusals) {
    let mut refuse = |requests: &[i32], mask| {
        for &request in requests {
            call.fail(&[Test::masked(1, mask, request)], EPERM);
        }
    };
    refuse(&[libc::TIOCSTI as _, libc::TIOCLINUX as _], -1);
    if plan.projection().restricts_fs() {
        refuse(&SUBVOLUME_IOCTLS, 0xffff);
    }
    if plan.supervises(Guarantee::Metadata) {
        refuse(&ATTRIBUTE_IOCTLS, -1);
    }
    if supervises_every_signal(plan) {
        refuse(&OWNER_IOCTLS, -1);
    }
}

/// The descriptor could be swapped after the supervisor had looked at it.
pub(super) fn signal_by_descriptor(plan: &Plan, call: &mut Refusals) {
    if supervises_every_signal(plan) {
        call.fail(&[], ENOSYS);
    }
}

/// Whether nothing else keeps a program from signalling the host's processes.
pub(super) fn supervises_every_signal(plan: &Plan) -> bool {
    plan.supervises(Guarantee::Signals) && !plan.has_namespaces()
}
