//! Calls that would leave or attack the sandbox. Each fails with an error that callers fall back from.

use std::ffi::c_long;

use firn_grant::internal::enforcer::Network;
use libc::{EACCES, ENOSYS, EPERM};

use super::Traps;
use super::bpf::Action::{Allow, Fail, Trap};
use super::bpf::{Table, Test};
use crate::linux::blueprint::Blueprint;

const MOUNTS_AND_NAMESPACES: &[c_long] = &[
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_chroot,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_setns,
];

const KERNEL_SURFACE: &[c_long] = &[
    libc::SYS_bpf,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_kexec_load,
    libc::SYS_kexec_file_load,
    libc::SYS_open_by_handle_at,
    libc::SYS_fanotify_init,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
];

/// `clone3` keeps its flags in memory, where a filter cannot read them.
const AS_IF_ABSENT: &[c_long] = &[
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_keyctl,
];

/// Objects that the whole host shares unless there is an IPC namespace.
const HOST_IPC: &[c_long] = &[
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

const NEW_NAMESPACES: i32 = libc::CLONE_NEWUSER
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

/// `FS_IOC_SETFLAGS`, its 32-bit form, `FS_IOC_FSSETXATTR`, `FS_IOC_SETVERSION` and
/// `FS_IOC_ENABLE_VERITY`: they change a file through a descriptor that is open for reading.
const ATTRIBUTE_IOCTLS: [i32; 5] = [
    0x4008_6602,
    0x4004_6602,
    0x401c_5820,
    0x4008_7602,
    0x4080_6685,
];
/// The type and number of btrfs's and bcachefs's requests to make, copy, change and remove
/// subvolumes. They change names through a directory that is open for reading, unseen by Landlock.
const SUBVOLUME_IOCTLS: [i32; 12] = [
    0x9401, 0x940e, 0x940f, 0x9417, 0x9418, 0x941a, 0x9425, 0x943f, 0xbc10, 0xbc11, 0xbc1d, 0xbc1e,
];
/// `FIOSETOWN` and `SIOCSPGRP`.
const OWNER_IOCTLS: [i32; 2] = [0x8901, 0x8902];
const F_SETOWN_EX: i32 = 15;
/// The socket type without `SOCK_NONBLOCK` and `SOCK_CLOEXEC`.
pub(super) const SOCKET_TYPE: i32 = 0xf;

pub(super) fn add(table: &mut Table, blueprint: &Blueprint, traps: &Traps) {
    table.always(MOUNTS_AND_NAMESPACES, Fail(EPERM));
    table.always(KERNEL_SURFACE, Fail(EPERM));
    table.always(AS_IF_ABSENT, Fail(ENOSYS));
    table.when(
        libc::SYS_clone,
        &[Test::has_any(0, NEW_NAMESPACES)],
        Fail(EPERM),
    );
    table.when(
        libc::SYS_unshare,
        &[Test::has_any(0, NEW_NAMESPACES | libc::CLONE_NEWTIME)],
        Fail(EPERM),
    );
    refuse_ioctls(table, &[libc::TIOCSTI as i32, libc::TIOCLINUX as i32]);

    // With any first argument but a single process, these reach the caller's whole group.
    for (call, process) in [(libc::SYS_setpriority, 0), (libc::SYS_ioprio_set, 1)] {
        table.when(call, &[Test::is_not(0, process)], Fail(EPERM));
    }
    if blueprint.projection.restricts_fs() {
        for request in SUBVOLUME_IOCTLS {
            table.when(
                libc::SYS_ioctl,
                &[Test::masked(1, 0xffff, request)],
                Fail(EPERM),
            );
        }
    }

    if traps.performs() {
        // The supervisor would act outside any domain that a program put on itself.
        table.always(
            &[
                libc::SYS_landlock_create_ruleset,
                libc::SYS_landlock_add_rule,
            ],
            Fail(libc::EOPNOTSUPP),
        );
    }
    if traps.metadata {
        refuse_ioctls(table, &ATTRIBUTE_IOCTLS);
    }
    if traps.named_sockets {
        // Each datagram can name its own destination, in memory that a filter cannot read.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let local_datagrams = [
                Test::is(0, libc::AF_UNIX),
                Test::masked(1, SOCKET_TYPE, kind),
            ];
            table.when(libc::SYS_socket, &local_datagrams, Fail(EACCES));
            table.when(libc::SYS_socketpair, &local_datagrams, Trap);
        }
    }
    if blueprint.projection.network() != Network::Open {
        restrict_families(table, blueprint, traps);
    }
    if !blueprint.has_namespaces() {
        share_the_host(table, traps);
    }
}

fn refuse_ioctls(table: &mut Table, requests: &[i32]) {
    for &request in requests {
        table.when(libc::SYS_ioctl, &[Test::is(1, request)], Fail(EPERM));
    }
}

/// A network namespace does not hold every family: `AF_VSOCK` reaches the hypervisor from any.
fn restrict_families(table: &mut Table, blueprint: &Blueprint, traps: &Traps) {
    let permitted = if traps.custody { Trap } else { Allow };
    table.when(libc::SYS_socket, &[Test::is(0, libc::AF_UNIX)], permitted);
    table.when(
        libc::SYS_socket,
        &[
            Test::is(0, libc::AF_NETLINK),
            Test::is(2, libc::NETLINK_ROUTE),
        ],
        permitted,
    );
    for family in [libc::AF_INET, libc::AF_INET6] {
        let family = Test::is(0, family);
        if blueprint.has_namespaces() {
            table.when(libc::SYS_socket, &[family], permitted);
        } else if traps.ports {
            for protocol in [0, libc::IPPROTO_TCP] {
                let tcp = [
                    family,
                    Test::masked(1, SOCKET_TYPE, libc::SOCK_STREAM),
                    Test::is(2, protocol),
                ];
                table.when(libc::SYS_socket, &tcp, permitted);
            }
        } else if blueprint.observed {
            table.when(libc::SYS_socket, &[family], Trap);
        }
    }
    if blueprint.has_namespaces() {
        table.when(
            libc::SYS_socket,
            &[Test::is(0, libc::AF_NETLINK)],
            permitted,
        );
    }
    table.always(&[libc::SYS_socket], Fail(EACCES));
    if traps.ports {
        // TCP Fast Open connects without calling `connect`.
        for (call, flags) in [
            (libc::SYS_sendto, 3),
            (libc::SYS_sendmsg, 2),
            (libc::SYS_sendmmsg, 3),
        ] {
            table.when(
                call,
                &[Test::has_any(flags, libc::MSG_FASTOPEN)],
                Fail(libc::EOPNOTSUPP),
            );
        }
    }
}

fn share_the_host(table: &mut Table, traps: &Traps) {
    table.always(HOST_IPC, Fail(ENOSYS));
    if traps.performs() {
        // The supervisor could not read the calls of a program that made itself undumpable.
        table.when(
            libc::SYS_prctl,
            &[Test::is(0, libc::PR_SET_DUMPABLE), Test::is(1, 0)],
            Fail(0),
        );
    }
    if traps.signals {
        table.always(&[libc::SYS_pidfd_send_signal], Fail(ENOSYS));
        table.when(libc::SYS_fcntl, &[Test::is(1, F_SETOWN_EX)], Fail(EPERM));
        refuse_ioctls(table, &OWNER_IOCTLS);
    }
}
