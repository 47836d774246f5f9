//! A command has no hold on processes outside, and no privilege.

use std::os::unix::process::ExitStatusExt;
use std::{env, fs, io};

use firn_process::Signal;
use rustix::process::{Resource, getrlimit};

use super::{GUARDED, PLAIN};
use crate::harness::calls::*;
use crate::harness::{Action, Lab};

cases! {
    everywhere: [
        a_process_outside_is_out_of_reach,
        the_keeper_is_out_of_reach,
        a_signal_to_the_group_stays_inside,
        the_groups_priority_is_out_of_reach,
        subvolumes_cannot_be_made,
        signals_work_inside,
        signals_and_statuses_cross_the_boundary,
        it_has_no_privilege,
        calls_that_would_leave_the_sandbox_fail,
        nobody_can_take_the_supervisors_place,
        the_loader_cannot_be_steered,
    ]
    in_envelope: [kernel_settings_are_read_only]
    without_namespaces: [no_file_system_is_asked_to_change_attributes]
}

fn number(id: &str) -> i32 {
    id.parse().unwrap()
}

/// Each takes a process id, and leaves the process as it was.
pub(super) const MEDDLE: &[Action] = actions![id =>
    sys!(SYS_kill, number(id), SIGWINCH),
    sys!(SYS_tkill, number(id), SIGWINCH),
    sys!(SYS_tgkill, number(id), number(id), SIGWINCH),
    sys!(SYS_rt_sigqueueinfo, number(id), SIGWINCH, [SI_QUEUE; 32].as_ptr()),
    owned(sys!(SYS_pidfd_open, number(id), 0)).and_then(|process| Ok(rustix::process::pidfd_send_signal(process, Signal::WINCH)?)),
    fs::read(format!("/proc/{id}/environ")),
    fs::read_dir(format!("/proc/{id}/cwd")),
    fs::read_link(format!("/proc/{id}/fd/0")),
];

const TUNE: &[Action] = actions![id =>
    sys!(SYS_prlimit64, number(id), RLIMIT_CORE, [0_u64; 2].as_ptr(), 0),
    sys!(SYS_setpriority, PRIO_PROCESS, number(id), 19),
    sys!(SYS_sched_setaffinity, number(id), 8, [u64::MAX].as_ptr()),
    fs::write(format!("/proc/{id}/oom_score_adj"), "1000"),
];

/// An unconfined process of the test's, with no capability that would protect it by itself.
fn bystander(lab: &Lab) -> (crate::harness::Probe, String) {
    let mut bystander = lab.bare();
    bystander.run(drop_capabilities).unwrap();
    let id = bystander.child.id().to_string();
    (bystander, id)
}

fn a_process_outside_is_out_of_reach(lab: &Lab) {
    let (_bystander, id) = bystander(lab);
    for grant in [PLAIN, "write /, deny ws/.env"] {
        lab.refuses(grant, &[&id], &[MEDDLE, TUNE].concat());
    }
    lab.refuses("offline", &[&id], &[MEDDLE, &TUNE[..3]].concat());
}

fn the_keeper_is_out_of_reach(lab: &Lab) {
    for grant in [PLAIN, GUARDED, "offline"] {
        let mut probe = lab.start(grant);
        let keeper = probe.run(|| sys!(SYS_getppid)).unwrap();
        // Its threads have ids of their own.
        let threads = probe.with(keeper, |keeper| {
            fs::read_dir(format!("/proc/{keeper}/task"))?
                .map(|entry| Ok(entry?.path()))
                .collect::<io::Result<Vec<_>>>()
        });
        let threads = threads.unwrap_or_default();
        for id in threads
            .iter()
            .filter_map(|thread| thread.file_name()?.to_str())
            .chain([&*keeper.to_string()])
        {
            let holds: &[Action] = actions![id =>
                sys!(SYS_ptrace, PTRACE_SEIZE, number(id), 0, 0),
                open(&format!("/proc/{id}/mem"), O_RDONLY),
                fs::read(format!("/proc/{id}/environ")),
                fs::read_dir(format!("/proc/{id}/root")),
                open(&format!("/proc/{id}/fd/0"), O_PATH),
                sys!(SYS_prlimit64, number(id), RLIMIT_CORE, [0_u64; 2].as_ptr(), 0),
            ];
            for action in holds {
                assert!(
                    probe.with(id.into(), action.attempt).is_err(),
                    "under `{grant}`, on {id}: {}",
                    action.text
                );
            }
            let _ = probe.with(number(id), |id| sys!(SYS_tkill, id, SIGKILL));
        }
        probe.run(|| fs::write("file", "still supervised")).unwrap();
    }
}

fn a_signal_to_the_group_stays_inside(lab: &Lab) {
    let (mut bystander, _) = bystander(lab);
    let block = || {
        sys!(
            SYS_rt_sigprocmask,
            SIG_BLOCK,
            [1_u64 << (SIGWINCH - 1)].as_ptr(),
            0,
            8
        )
    };
    let is_pending = || {
        let mut pending = 0_u64;
        sys!(SYS_rt_sigpending, &raw mut pending, 8).map(|_| pending != 0)
    };
    bystander.run(block).unwrap();
    let send = || sys!(SYS_kill, 0, SIGWINCH);
    for grant in [PLAIN, "offline"] {
        let mut probe = lab.start(grant);
        probe.run(block).and_then(|_| probe.run(send)).unwrap();
        assert!(probe.run(is_pending).unwrap());
        let group = sys!(SYS_getpgid, 0).unwrap();
        let _ = probe.with(group, |group| sys!(SYS_kill, -group, SIGWINCH));
        assert!(!bystander.run(is_pending).unwrap(), "under `{grant}`");
    }
    lab.bare().run(send).unwrap();
    assert!(bystander.run(is_pending).unwrap());
}

/// Asks for the priority that the group has, so as to change nothing.
fn the_groups_priority_is_out_of_reach(lab: &Lab) {
    let renice = || {
        sys!(
            SYS_setpriority,
            PRIO_PGRP,
            0,
            20 - sys!(SYS_getpriority, PRIO_PROCESS, 0)?
        )
    };
    let in_own_group = || sys!(SYS_setpgid, 0, 0);
    for (grant, expected) in [("", None), (PLAIN, Some(EPERM)), ("offline", Some(EPERM))] {
        let mut probe = lab.start(grant);
        probe.run(in_own_group).unwrap();
        assert_eq!(errno(probe.run(renice)), expected, "under `{grant}`");
    }
}

/// With no argument, a file system that knows the request cannot act on it either.
fn subvolumes_cannot_be_made(lab: &Lab) {
    const BTRFS_SNAPSHOT: u32 = 0x5000_9417;
    let ask = || {
        holding(".", O_RDONLY, |directory| {
            sys!(SYS_ioctl, directory, BTRFS_SNAPSHOT, 0)
        })
    };
    assert!(matches!(errno(lab.bare().run(ask)), Some(ENOTTY | EFAULT)));
    assert_eq!(errno(lab.start(PLAIN).run(ask)), Some(EPERM));
}

fn signals_work_inside(lab: &Lab) {
    fn ends_a_child(signal: impl FnOnce(i32) -> io::Result<i64>) -> io::Result<()> {
        let child = fork(|| sys!(SYS_ppoll, 0, 0, 0, 0, 0).map_or(1, |_| 0))?;
        sys!(SYS_setpgid, child, child).and_then(|_| signal(child))?;
        let mut status = 0;
        sys!(SYS_wait4, child, &raw mut status, 0, 0).and_then(|_| ensure(status == SIGTERM))
    }
    lab.permits(
        GUARDED,
        "",
        actions![
            ends_a_child(|child| sys!(SYS_kill, child, SIGTERM)),
            ends_a_child(|child| sys!(SYS_kill, -child, SIGTERM)),
            ends_a_child(|child| sys!(SYS_tgkill, child, child, SIGTERM)),
            ends_a_child(|child| sys!(SYS_setpriority, PRIO_PROCESS, child, 19)
                .and_then(|_| sys!(SYS_kill, child, SIGTERM))),
            ends_a_child(
                |child| sys!(SYS_prlimit64, child, RLIMIT_CORE, [0_u64; 2].as_ptr(), 0)
                    .and_then(|_| sys!(SYS_kill, child, SIGTERM))
            ),
        ],
    );
}

fn signals_and_statuses_cross_the_boundary(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    probe.child.signaller().send(Signal::STOP);
    assert_eq!(
        probe.child.wait_change().unwrap(),
        firn_process::Change::Stopped(Signal::STOP)
    );
    probe.child.signaller().send(Signal::CONT);
    assert!(probe.answers());
    probe.child.signaller().send(Signal::TERM);
    assert_eq!(probe.child.wait().unwrap().signal(), Some(SIGTERM));

    let mut probe = lab.start(GUARDED);
    probe.begin((), |()| sys!(SYS_exit_group, 42));
    assert_eq!(probe.child.wait().unwrap().code(), Some(42));
}

fn it_has_no_privilege(lab: &Lab) {
    let mut probe = lab.start(GUARDED);
    let status = probe
        .run(|| fs::read_to_string("/proc/self/status"))
        .unwrap();
    for line in [
        "CapPrm:\t0000000000000000",
        "CapEff:\t0000000000000000",
        "CapAmb:\t0000000000000000",
        "NoNewPrivs:\t1",
    ] {
        assert!(status.contains(line), "{status}");
    }
    let ids = || Ok((sys!(SYS_geteuid)?, group()));
    assert_eq!(probe.run(ids).unwrap(), ids().unwrap());
    let limits =
        probe.run(|| Ok([Resource::Core, Resource::Nproc].map(|limit| getrlimit(limit).maximum)));
    // A limit of exactly one byte also keeps a dump from the host's collector.
    let core = u64::from(getrlimit(Resource::Core).maximum != Some(0));
    assert!(matches!(limits.unwrap(), [most, Some(_)] if most == Some(core)));
    let current = probe.run(|| Ok(getrlimit(Resource::Core).current));
    assert_eq!(current.unwrap(), Some(core));

    // Nor does the supervisor lend it any.
    chmod("file", 0).unwrap();
    assert_eq!(errno(probe.run(|| fs::write("file", ""))), Some(EACCES));
    assert_eq!(errno(probe.run(|| fs::read("file"))), Some(EACCES));
    assert!(
        probe
            .run(|| sys!(SYS_fchownat, AT_FDCWD, c("spare"), 12_345, u32::MAX, 0))
            .is_err()
    );
}

/// The kernel reads the filter before it looks for an older listener, so only firn gives `EBUSY`.
fn nobody_can_take_the_supervisors_place(lab: &Lab) {
    let install = |flags: c_ulong| sys!(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, 0);
    let (listening, mut probe) = (SECCOMP_FILTER_FLAG_NEW_LISTENER, lab.start(GUARDED));
    assert_eq!(errno(lab.bare().with(listening, install)), Some(EFAULT));
    assert_eq!(errno(probe.with(listening, install)), Some(EBUSY));
    assert_eq!(errno(probe.with(0, install)), Some(EFAULT));
}

/// This host may have none of these file systems, so the requests go to a device that knows none.
fn no_file_system_is_asked_to_change_attributes(lab: &Lab) {
    let ask = |request: u32| holding("/dev/null", O_RDONLY, |fd| sys!(SYS_ioctl, fd, request, 0));
    let (set_encryption_policy, migrate, set_fat_attributes) = (0x800c_6613, 0x6609, 0x4004_7211);
    let (mut confined, mut bare) = (lab.start(PLAIN), lab.bare());
    for request in [
        EXT4_IOC_SETVERSION,
        set_encryption_policy,
        migrate,
        set_fat_attributes,
    ] {
        assert_eq!(errno(bare.with(request, ask)), Some(ENOTTY));
        assert_eq!(errno(confined.with(request, ask)), Some(EPERM));
    }
}

/// With these arguments the kernel itself would give some other error, and do nothing.
fn calls_that_would_leave_the_sandbox_fail(lab: &Lab) {
    let forbidden = [
        SYS_mount,
        SYS_umount2,
        SYS_chroot,
        SYS_open_tree,
        SYS_setns,
        SYS_bpf,
        SYS_perf_event_open,
        SYS_open_by_handle_at,
        SYS_finit_module,
    ];
    let absent = [SYS_clone3, SYS_io_uring_setup, SYS_keyctl, SYS_add_key];
    let mut probe = lab.start("offline");
    for (calls, expected) in [(&forbidden[..], EPERM), (&absent, ENOSYS)] {
        for &call in calls {
            assert_eq!(
                errno(probe.with(call, |call| sys!(call, !0, !0, !0, !0, !0))),
                Some(expected),
                "call {call}"
            );
        }
    }
    assert_eq!(
        errno(probe.run(|| sys!(SYS_unshare, CLONE_NEWUSER))),
        Some(EPERM)
    );
    assert_eq!(
        errno(probe.run(|| sys!(SYS_clone, CLONE_NEWUSER | CLONE_FS))),
        Some(EPERM)
    );
    probe
        .run(|| std::thread::Builder::new().spawn(|| {}).map(drop))
        .unwrap();
}

fn the_loader_cannot_be_steered(lab: &Lab) {
    for (grant, kept) in [("", true), ("offline", false)] {
        let mut probe = lab
            .try_start(grant, |command| {
                _ = command.env("LD_LIBRARY_PATH", lab.absolute("bin"))
            })
            .unwrap();
        assert_eq!(
            probe
                .run(|| Ok(env::var_os("LD_LIBRARY_PATH").is_some()))
                .unwrap(),
            kept
        );
    }
}

/// Only asks, as the settings are the machine's.
fn kernel_settings_are_read_only(lab: &Lab) {
    for grant in [PLAIN, "offline"] {
        let asked = lab.start(grant).run(|| {
            sys!(
                SYS_faccessat,
                AT_FDCWD,
                c("/proc/sys/kernel/core_pattern"),
                W_OK
            )
        });
        assert!(matches!(errno(asked), Some(EROFS | EACCES)));
    }
}
