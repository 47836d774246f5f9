//! Other hosts, simulated within the calling process.

use std::ffi::c_long;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::mpsc;
use std::{fs, io, thread};

use libc::*;
use rustix::mount::MountFlags;
use rustix::process::{getegid, geteuid};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lack {
    /// Docker's default filter.
    Namespaces,
    /// Ubuntu 24.04, where a user namespace can be made but not used.
    Mounts,
}

const MOUNT_CALLS: [c_long; 7] = [
    SYS_mount,
    SYS_umount2,
    SYS_pivot_root,
    SYS_open_tree,
    SYS_move_mount,
    SYS_fsopen,
    SYS_mount_setattr,
];

pub(crate) fn simulate(lack: Lack) {
    refuse(&MOUNT_CALLS, EPERM);
    if lack == Lack::Namespaces {
        refuse(&[SYS_unshare, SYS_setns, SYS_pidfd_getfd], EPERM);
        refuse(&[SYS_clone3], ENOSYS);
        let first_argument = std::mem::offset_of!(seccomp_data, args) as u32;
        let namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET;
        let program = [
            load(0),
            unless(BPF_JEQ, SYS_clone as u32, 3),
            load(first_argument),
            unless(BPF_JSET, namespaces as u32, 1),
            answer(SECCOMP_RET_ERRNO | EPERM as u32),
            answer(SECCOMP_RET_ALLOW),
        ];
        install(&program, 0);
    }
}

/// Makes these calls fail in this thread and all that it starts.
pub(crate) fn refuse(calls: &[c_long], errno: i32) {
    install(&answering(calls, SECCOMP_RET_ERRNO | errno as u32), 0);
}

pub(crate) fn landlock_abi() -> i64 {
    sys!(SYS_landlock_create_ruleset, 0, 0, 1).unwrap_or(0)
}

/// firn asks for the ABI once. This has `launch` ask in a thread that is given a false answer and
/// cannot fork. From then on firn uses only what that ABI has.
pub(super) fn claim_abi(abi: i64, launch: impl FnOnce() + Send) {
    let (hand_over, handed) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            refuse(&[SYS_clone, SYS_clone3], EAGAIN);
            let program = answering(&[SYS_landlock_create_ruleset], SECCOMP_RET_USER_NOTIF);
            hand_over
                .send(install(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER))
                .unwrap();
            launch();
        });
        // SAFETY: the call that made this descriptor gave it to nobody else.
        let listener = unsafe { OwnedFd::from_raw_fd(handed.recv().unwrap() as i32) };
        let mut question = [0_u64; size_of::<seccomp_notif>() / 8];
        sys!(
            SYS_ioctl,
            listener.as_raw_fd(),
            SECCOMP_IOCTL_NOTIF_RECV,
            question.as_mut_ptr()
        )
        .unwrap();
        let reply = seccomp_notif_resp {
            id: question[0],
            val: abi,
            error: 0,
            flags: 0,
        };
        sys!(
            SYS_ioctl,
            listener.as_raw_fd(),
            SECCOMP_IOCTL_NOTIF_SEND,
            &raw const reply
        )
        .unwrap();
    });
}

/// Gives this single-threaded process mounts of its own, and the right to change them.
pub(crate) fn enter_namespaces() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    sys!(SYS_unshare, CLONE_NEWUSER | CLONE_NEWNS)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    Ok(rustix::mount::mount_change(
        "/",
        rustix::mount::MountPropagationFlags::PRIVATE | rustix::mount::MountPropagationFlags::REC,
    )?)
}

/// Only after [`enter_namespaces`].
pub(crate) fn mount_tmpfs(path: &str, options: &std::ffi::CStr) {
    rustix::mount::mount("tmpfs", path, "tmpfs", MountFlags::empty(), options).unwrap();
}

fn answering(calls: &[c_long], verdict: u32) -> Vec<sock_filter> {
    let tests = calls
        .iter()
        .flat_map(|call| [unless(BPF_JEQ, *call as u32, 1), answer(verdict)]);
    [load(0)]
        .into_iter()
        .chain(tests)
        .chain([answer(SECCOMP_RET_ALLOW)])
        .collect()
}

fn install(program: &[sock_filter], flags: c_ulong) -> i64 {
    rustix::thread::set_no_new_privs(true).unwrap();
    let program = sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut(),
    };
    sys!(
        SYS_seccomp,
        SECCOMP_SET_MODE_FILTER,
        flags,
        &raw const program
    )
    .unwrap()
}

fn load(offset: u32) -> sock_filter {
    sock_filter {
        code: (BPF_LD | BPF_W | BPF_ABS) as u16,
        jt: 0,
        jf: 0,
        k: offset,
    }
}

fn unless(test: u32, value: u32, skip: u8) -> sock_filter {
    sock_filter {
        code: (BPF_JMP | test | BPF_K) as u16,
        jt: 0,
        jf: skip,
        k: value,
    }
}

fn answer(verdict: u32) -> sock_filter {
    sock_filter {
        code: (BPF_RET | BPF_K) as u16,
        jt: 0,
        jf: 0,
        k: verdict,
    }
}
