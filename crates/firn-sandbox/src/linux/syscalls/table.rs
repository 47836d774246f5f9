//! The table of system calls. One that is not here is allowed, unless it is newer than the table.

use std::ffi::c_long;

use libc::*;
use rustix::fs::{Access, AtFlags, RenameFlags};
use rustix::io::{Errno, Result};

use super::arguments::{Memory, Reader, known};
use super::bpf::{Cases, Refusals};
use super::call::{
    Call, Change, DoorCall, New, Open, ProcessCall, RawCall, SocketCall, TracingCall, Vectors,
    Watch, permissions,
};
use super::ipc::IpcKind::{Memory as Segment, Messages, Semaphores};
use super::messages::{AddressRoom, Receiving, Sending, Span};
use super::question::{Buffer, Question};
use super::spelling::Target::OpenFile;
use super::spelling::{Spelled, Target};
use super::{door, ipc, owners, refusals, socket_traps, traps};
use crate::linux::plan::Plan;
use Handling::{Performed, Refused, Watched};

const SYS_FCHMODAT2: c_long = 452;
/// The libc crate lacks it for musl on AArch64.
const SYS_KEXEC_FILE_LOAD: c_long = if cfg!(target_arch = "x86_64") {
    320
} else {
    294
};

/// A newer kernel could act on another, and no decision would have allowed for it.
const KNOWN_RENAME_FLAGS: i32 = (RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT) as i32;

type Decoder = fn(&Reader, [u64; 6]) -> Result<Call>;

enum Handling {
    /// The filter fails it, in the cases that the function adds.
    Refused(fn(&Plan, &mut Refusals)),
    /// The filter traps it in those cases, and the supervisor may make the call for its caller.
    Performed(fn(&Plan, &mut Cases), Decoder),
    /// The same, but the kernel makes it, unless its path leads into a double.
    Watched(fn(&Plan, &mut Cases), Decoder),
}

/// The commonest calls come first, as the decoder searches in this order.
#[rustfmt::skip]
const CALLS: &[(c_long, Handling)] = &[
    // Opening, and making, removing and moving names.
    (SYS_openat, Performed(traps::open::<2>, |r, [a, b, c, d, ..]| Ok(Call::Open(r.path(a, b)?, Open::new(c, d))))),
    (SYS_openat2, Performed(traps::writing, |r, [a, b, c, d, ..]| Ok(Call::Open(r.path(a, b)?, r.open_how(c, d)?)))),
    (SYS_mkdirat, Performed(traps::writing, |r, [a, b, c, ..]| Ok(Call::Make(r.path(a, b)?, New::Directory(permissions(c)))))),
    (SYS_mknodat, Performed(traps::writing, |r, [a, b, c, d, ..]| Ok(Call::Make(r.path(a, b)?, New::node(c, d))))),
    (SYS_symlinkat, Performed(traps::writing, |r, [a, b, c, ..]| Ok(Call::Make(r.path(b, c)?, New::Symlink(r.text(a)?))))),
    (SYS_linkat, Performed(traps::writing, |r, [a, b, c, d, e, _]| Ok(Call::Link { from: r.linked(a, b, e)?, to: r.path(c, d)? }))),
    (SYS_unlinkat, Performed(traps::writing, |r, [a, b, c, ..]| Ok(remove(r.path(a, b)?, known(c, AT_REMOVEDIR)?)))),
    (SYS_renameat, Performed(traps::writing, |r, [a, b, c, d, ..]| Ok(rename(r.path(a, b)?, r.path(c, d)?, 0)))),
    (SYS_renameat2, Performed(traps::writing, |r, [a, b, c, d, e, _]| known(e, KNOWN_RENAME_FLAGS).and_then(|e| Ok(rename(r.path(a, b)?, r.path(c, d)?, e))))),
    (SYS_umask, Performed(traps::umask, |_, [a, ..]| Ok(Call::Umask(permissions(a & 0o777))))),

    // Changing an object.
    (SYS_truncate, Performed(traps::truncate, |r, [a, b, ..]| Ok(Call::Change(r.followed(a)?, Change::Length(b.cast_signed()))))),
    (SYS_fchmod, Performed(traps::permissions, |_, [a, b, ..]| Ok(Call::Change(OpenFile(a as i32), Change::mode(b))))),
    (SYS_fchmodat, Performed(traps::permissions, |r, [a, b, c, ..]| Ok(Call::Change(r.target(a, b, 0)?, Change::mode(c))))),
    (SYS_FCHMODAT2, Performed(traps::permissions, |r, [a, b, c, d, ..]| Ok(Call::Change(r.target(a, b, d)?, Change::mode(c))))),
    (SYS_fchown, Performed(owners::trap_chown::<1>, |_, [a, b, c, ..]| Ok(Call::Change(OpenFile(a as i32), Change::owner(b, c))))),
    (SYS_fchownat, Performed(owners::trap_chown::<2>, |r, [a, b, c, d, e, _]| Ok(Call::Change(r.target(a, b, e)?, Change::owner(c, d))))),
    (SYS_utimensat, Performed(traps::metadata, |r, [a, b, c, d, ..]| Ok(Call::Change(r.timed(a, b, d)?, r.times(c, 1)?)))),
    (SYS_setxattr, Performed(owners::trap_setxattr, |r, [a, b, c, d, e, _]| Ok(Call::Change(r.followed(a)?, r.attribute(b, c, d, e)?)))),
    (SYS_lsetxattr, Performed(owners::trap_setxattr, |r, [a, b, c, d, e, _]| Ok(Call::Change(r.unfollowed(a)?, r.attribute(b, c, d, e)?)))),
    (SYS_fsetxattr, Performed(owners::trap_setxattr, |r, [a, b, c, d, e, _]| Ok(Call::Change(OpenFile(a as i32), r.attribute(b, c, d, e)?)))),
    (SYS_removexattr, Performed(traps::metadata, |r, [a, b, ..]| Ok(Call::Change(r.followed(a)?, r.removal(b)?)))),
    (SYS_lremovexattr, Performed(traps::metadata, |r, [a, b, ..]| Ok(Call::Change(r.unfollowed(a)?, r.removal(b)?)))),
    (SYS_fremovexattr, Performed(traps::metadata, |r, [a, b, ..]| Ok(Call::Change(OpenFile(a as i32), r.removal(b)?)))),

    // Running and looking.
    (SYS_newfstatat, Watched(traps::stat::<3>, |r, [a, b, c, d, ..]| Ok(Call::Look(r.looked_at(a, b, d)?, Question::Status(c))))),
    (SYS_statx, Watched(traps::stat::<2>, |r, [a, b, c, d, e, _]| Ok(Call::Look(r.looked_at(a, b, c)?, Question::ExtendedStatus { flags: c as i32, mask: d as u32, into: e })))),
    (SYS_execve, Watched(traps::running, |r, [a, b, c, ..]| Ok(run(r.followed(a)?, b, c)))),
    (SYS_execveat, Watched(traps::running, |r, [a, b, c, d, e, _]| Ok(run(r.target(a, b, e)?, c, d)))),
    (SYS_faccessat, Watched(traps::access::<2>, |r, [a, b, c, ..]| ask(r.looked_at(a, b, 0)?, c))),
    (SYS_faccessat2, Watched(traps::access::<2>, |r, [a, b, c, d, ..]| ask(r.looked_at(a, b, d)?, c))),
    (SYS_readlinkat, Watched(traps::look, |r, [a, b, c, d, ..]| read_link(r.link(a, b)?, c, d))),
    (SYS_chdir, Watched(traps::look, |r, [a, ..]| Ok(Call::Look(r.followed(a)?, Question::Enter)))),
    (SYS_getcwd, Watched(traps::by_name, |_, [a, b, ..]| Ok(Call::WorkingDirectory(Buffer::new(a, b))))),
    (SYS_statfs, Watched(traps::by_name, |r, [a, b, ..]| Ok(Call::Look(r.followed(a)?, Question::FileSystem(b))))),
    (SYS_listxattr, Watched(traps::by_name, |r, [a, b, c, ..]| Ok(Call::Look(r.followed(a)?, Question::AttributeNames(Buffer::new(b, c)))))),
    (SYS_llistxattr, Watched(traps::by_name, |r, [a, b, c, ..]| Ok(Call::Look(r.unfollowed(a)?, Question::AttributeNames(Buffer::new(b, c)))))),
    (SYS_inotify_add_watch, Performed(traps::watching, |r, [a, b, c, ..]| watch(r, a as i32, b, c as u32))),
    (SYS_ioctl, Performed(traps::ioctl, |_, [a, _, c, ..]| Ok(Call::OpenPeer(a as i32, Open::new(c & !(O_CREAT | O_TMPFILE | O_PATH) as u64, 0))))),
    (SYS_close, Watched(traps::close, |_, [a, ..]| Ok(Call::Close(a as i32)))),

    // Sockets.
    (SYS_socket, Performed(socket_traps::socket, |_, [a, b, c, ..]| Ok(Call::Socket(SocketCall::Make { family: a as i32, kind: b as i32, protocol: c as i32 })))),
    (SYS_socketpair, Performed(socket_traps::socket_pair, |_, [_, b, _, d, ..]| Ok(Call::Socket(SocketCall::Pair { kind: b as i32, numbers: d })))),
    (SYS_bind, Performed(socket_traps::addressing, |r, [a, b, c, ..]| Ok(Call::Socket(SocketCall::Bind(a as i32, r.address(b, c)?))))),
    (SYS_connect, Performed(socket_traps::connect, |r, [a, b, c, ..]| Ok(Call::Socket(SocketCall::Connect(a as i32, r.address(b, c)?))))),
    (SYS_listen, Performed(socket_traps::listen, |_, [a, b, ..]| Ok(Call::Socket(SocketCall::Listen { socket: a as i32, backlog: b as i32 })))),
    (SYS_sendto, Performed(socket_traps::send_to, |_, [a, b, c, d, e, f]| Ok(send(a, Sending::Plain { data: Span::of(b, c), to: Span::of(e, f) }, d)))),
    (SYS_sendmsg, Performed(socket_traps::send_headers::<2>, |_, [a, b, c, ..]| Ok(send(a, Sending::Header(b), c)))),
    (SYS_sendmmsg, Performed(socket_traps::send_headers::<3>, |_, [a, b, c, d, ..]| Ok(send(a, Sending::Batch { headers: b, count: c as u32 }, d)))),
    (SYS_recvfrom, Performed(socket_traps::receive_from, |_, [a, b, c, d, e, f]| Ok(receive(a, Receiving::Plain { data: Span::of(b, c), from: AddressRoom { start: e, length_at: f } }, d)))),
    (SYS_recvmsg, Performed(socket_traps::receive_header, |_, [a, b, c, ..]| Ok(receive(a, Receiving::Header(b), c)))),
    (SYS_getpeername, Performed(socket_traps::peer_name, |_, [a, b, c, ..]| Ok(Call::Socket(SocketCall::PeerName(a as i32, AddressRoom { start: b, length_at: c }))))),
    (SYS_getsockname, Watched(traps::by_name, |_, [a, b, c, ..]| Ok(Call::Socket(SocketCall::OwnName(a as i32, AddressRoom { start: b, length_at: c }))))),
    (SYS_setsockopt, Refused(socket_traps::options)),

    // Other processes.
    (SYS_kill, Performed(traps::kill, |_, [a, b, ..]| Ok(signal(a as i32, b as i32)))),
    (SYS_tkill, Watched(traps::signal, affect::<0>)),
    (SYS_tgkill, Watched(traps::signal, affect::<0>)),
    (SYS_rt_sigqueueinfo, Watched(traps::signal, affect::<0>)),
    (SYS_rt_tgsigqueueinfo, Watched(traps::signal, affect::<0>)),
    (SYS_fcntl, Watched(traps::fcntl, |_, [_, _, c, ..]| Ok(Call::Process(ProcessCall::Affect((c as i32).wrapping_abs()))))),
    (SYS_pidfd_send_signal, Refused(refusals::signal_by_descriptor)),
    (SYS_prlimit64, Watched(traps::limits, affect::<0>)),
    (SYS_sched_setaffinity, Watched(traps::tuning::<0>, affect::<0>)),
    (SYS_sched_setattr, Watched(traps::tuning::<0>, affect::<0>)),
    (SYS_sched_setparam, Watched(traps::tuning::<0>, affect::<0>)),
    (SYS_sched_setscheduler, Watched(traps::tuning::<0>, affect::<0>)),
    (SYS_setpriority, Watched(traps::priority::<0>, affect::<1>)),
    (SYS_ioprio_set, Watched(traps::priority::<1>, affect::<1>)),
    (SYS_process_vm_readv, Watched(traps::inspecting, |_, [a, ..]| Ok(Call::Process(ProcessCall::Inspect(a as i32))))),
    (SYS_process_vm_writev, Watched(traps::inspecting, |_, [a, ..]| Ok(Call::Process(ProcessCall::Inspect(a as i32))))),
    (SYS_prctl, Performed(door::prctl, door::decode_prctl)),
    (SYS_landlock_restrict_self, Watched(door::landlock, |_, _| Ok(Call::Door(DoorCall::EnterLandlock)))),

    // Other users and groups.
    (SYS_getxattr, Performed(owners::trap_getxattr, |r, all| owners::query(r, r.followed(all[0])?, all))),
    (SYS_lgetxattr, Performed(owners::trap_getxattr, |r, all| owners::query(r, r.unfollowed(all[0])?, all))),
    (SYS_fgetxattr, Performed(owners::trap_fgetxattr, |r, all| owners::query(r, OpenFile(all[0] as i32), all))),
    (SYS_setuid, Refused(owners::become_user::<1>)), (SYS_setgid, Refused(owners::become_group::<1>)),
    (SYS_setreuid, Refused(owners::become_user::<2>)), (SYS_setregid, Refused(owners::become_group::<2>)),
    (SYS_setresuid, Refused(owners::become_user::<3>)), (SYS_setresgid, Refused(owners::become_group::<3>)),

    // What the tracer must know of.
    (SYS_rt_sigaction, Watched(traps::handler, |r, [_, b, ..]| r.handler(b).map(Call::Tracing))),
    (SYS_ptrace, Performed(traps::debugging, |_, [a, b, ..]| Ok(Call::Tracing(TracingCall::of_ptrace(a, b))))),

    // Calls that are refused for some arguments, or under some plans.
    (SYS_clone, Refused(refusals::clone)),
    (SYS_unshare, Refused(refusals::unshare)),
    (SYS_landlock_create_ruleset, Refused(refusals::landlock)),
    (SYS_landlock_add_rule, Refused(refusals::landlock)),
    (SYS_seccomp, Refused(refusals::listener)),
    (SYS_name_to_handle_at, Refused(refusals::file_handle)),

    // System V objects and POSIX message queues.
    (SYS_shmget, Performed(ipc::trap, |_, [a, b, c, ..]| ipc::get(Segment, a, b, c))),
    (SYS_shmat, Watched(ipc::trap, |_, [a, ..]| ipc::on(Segment, a))),
    (SYS_shmctl, Performed(ipc::trap_memory_control, |_, [a, b, c, ..]| ipc::control(Segment, a, b, c))),
    (SYS_semget, Performed(ipc::trap, |_, [a, b, c, ..]| ipc::get(Semaphores, a, b, c))),
    (SYS_semop, Watched(ipc::trap, |_, [a, ..]| ipc::on(Semaphores, a))),
    (SYS_semtimedop, Watched(ipc::trap, |_, [a, ..]| ipc::on(Semaphores, a))),
    (SYS_semctl, Performed(ipc::trap_semaphore_control, |_, [a, _, c, d, ..]| ipc::control(Semaphores, a, c, d))),
    (SYS_msgget, Performed(ipc::trap, |_, [a, b, ..]| ipc::get(Messages, a, 0, b))),
    (SYS_msgsnd, Watched(ipc::trap, |_, [a, ..]| ipc::on(Messages, a))),
    (SYS_msgrcv, Watched(ipc::trap, |_, [a, ..]| ipc::on(Messages, a))),
    (SYS_msgctl, Performed(ipc::trap_message_control, |_, [a, b, c, ..]| ipc::control(Messages, a, b, c))),
    (SYS_mq_open, Performed(ipc::trap, ipc::open_queue)),
    (SYS_mq_unlink, Performed(ipc::trap, ipc::unlink_queue)),

    // Mounts and namespaces.
    (SYS_mount, FORBIDDEN), (SYS_umount2, FORBIDDEN), (SYS_pivot_root, FORBIDDEN), (SYS_chroot, FORBIDDEN),
    (SYS_open_tree, FORBIDDEN), (SYS_move_mount, FORBIDDEN), (SYS_mount_setattr, FORBIDDEN), (SYS_setns, FORBIDDEN),
    (SYS_fsopen, FORBIDDEN), (SYS_fsconfig, FORBIDDEN), (SYS_fsmount, FORBIDDEN), (SYS_fspick, FORBIDDEN),

    // Parts of the kernel that would leave or attack the sandbox.
    (SYS_init_module, FORBIDDEN), (SYS_finit_module, FORBIDDEN), (SYS_delete_module, FORBIDDEN),
    (SYS_kexec_load, FORBIDDEN), (SYS_KEXEC_FILE_LOAD, FORBIDDEN), (SYS_bpf, FORBIDDEN),
    (SYS_open_by_handle_at, FORBIDDEN), (SYS_fanotify_init, FORBIDDEN), (SYS_perf_event_open, FORBIDDEN),
    (SYS_userfaultfd, FORBIDDEN), (SYS_syslog, FORBIDDEN),
    (SYS_io_uring_setup, ABSENT), (SYS_io_uring_enter, ABSENT), (SYS_io_uring_register, ABSENT),
    (SYS_add_key, ABSENT), (SYS_request_key, ABSENT), (SYS_keyctl, ABSENT),
    // It keeps its flags in memory, where a filter cannot read them.
    (SYS_clone3, ABSENT),
];

/// The older forms of the same calls, which newer architectures lack.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const LEGACY_CALLS: &[(c_long, Handling)] = &[
    (SYS_open, Performed(traps::open::<1>, |r, [a, b, c, ..]| Ok(Call::Open(r.plain(a)?, Open::new(b, c))))),
    (SYS_creat, Performed(traps::writing, |r, [a, b, ..]| Ok(Call::Open(r.plain(a)?, Open::new((O_CREAT | O_WRONLY | O_TRUNC) as u64, b))))),
    (SYS_mkdir, Performed(traps::writing, |r, [a, b, ..]| Ok(Call::Make(r.plain(a)?, New::Directory(permissions(b)))))),
    (SYS_mknod, Performed(traps::writing, |r, [a, b, c, ..]| Ok(Call::Make(r.plain(a)?, New::node(b, c))))),
    (SYS_symlink, Performed(traps::writing, |r, [a, b, ..]| Ok(Call::Make(r.plain(b)?, New::Symlink(r.text(a)?))))),
    (SYS_link, Performed(traps::writing, |r, [a, b, ..]| Ok(Call::Link { to: r.plain(b)?, from: r.unfollowed(a)? }))),
    (SYS_unlink, Performed(traps::writing, |r, [a, ..]| Ok(remove(r.plain(a)?, 0)))),
    (SYS_rmdir, Performed(traps::writing, |r, [a, ..]| Ok(remove(r.plain(a)?, AT_REMOVEDIR)))),
    (SYS_rename, Performed(traps::writing, |r, [a, b, ..]| Ok(rename(r.plain(a)?, r.plain(b)?, 0)))),
    (SYS_chmod, Performed(traps::permissions, |r, [a, b, ..]| Ok(Call::Change(r.followed(a)?, Change::mode(b))))),
    (SYS_chown, Performed(owners::trap_chown::<1>, |r, [a, b, c, ..]| Ok(Call::Change(r.followed(a)?, Change::owner(b, c))))),
    (SYS_lchown, Performed(owners::trap_chown::<1>, |r, [a, b, c, ..]| Ok(Call::Change(r.unfollowed(a)?, Change::owner(b, c))))),
    (SYS_utime, Performed(traps::metadata, |r, [a, b, ..]| r.seconds(b).and_then(|times| Ok(Call::Change(r.followed(a)?, times))))),
    (SYS_utimes, Performed(traps::metadata, |r, [a, b, ..]| Ok(Call::Change(r.followed(a)?, r.times(b, 1000)?)))),
    (SYS_futimesat, Performed(traps::metadata, |r, [a, b, c, ..]| Ok(Call::Change(r.timed(a, b, 0)?, r.times(c, 1000)?)))),
    (SYS_stat, Watched(traps::look, |r, [a, b, ..]| Ok(Call::Look(r.followed(a)?, Question::Status(b))))),
    (SYS_lstat, Watched(traps::look, |r, [a, b, ..]| Ok(Call::Look(r.unfollowed(a)?, Question::Status(b))))),
    (SYS_readlink, Watched(traps::look, |r, [a, b, c, ..]| read_link(r.unfollowed(a)?, b, c))),
    (SYS_access, Watched(traps::access::<1>, |r, [a, b, ..]| ask(r.followed(a)?, b))),
];

#[cfg(not(target_arch = "x86_64"))]
const LEGACY_CALLS: &[(c_long, Handling)] = &[];

const FORBIDDEN: Handling = Refused(refusals::forbidden);
const ABSENT: Handling = Refused(refusals::absent);

fn rows() -> impl Iterator<Item = &'static (c_long, Handling)> {
    CALLS.iter().chain(LEGACY_CALLS)
}

fn handling(number: c_long) -> Option<&'static Handling> {
    rows().find_map(|(call, handling)| (*call == number).then_some(handling))
}

impl Handling {
    fn cases(&self, plan: &Plan) -> Cases {
        let mut cases = Cases::default();
        match self {
            Refused(add) => add(plan, &mut Refusals(&mut cases)),
            Performed(add, _) | Watched(add, _) => add(plan, &mut cases),
        }
        cases
    }
}

/// What the filter does with each call under `plan`.
pub(super) fn cases(plan: &Plan) -> impl Iterator<Item = (c_long, Cases)> {
    rows().map(|(number, handling)| (*number, handling.cases(plan)))
}

/// Whether that filter sends `call` to the supervisor.
pub(in crate::linux) fn is_trapped(plan: &Plan, call: RawCall) -> bool {
    handling(call.number).is_some_and(|it| it.cases(plan).traps(call.arguments))
}

pub(in crate::linux) fn decode(
    RawCall { number, arguments }: RawCall,
    memory: &dyn Memory,
) -> Result<Call> {
    match handling(number) {
        Some(Performed(_, decode) | Watched(_, decode)) => decode(&Reader(memory), arguments),
        Some(Refused(_)) | None => Err(Errno::NOSYS),
    }
}

pub(in crate::linux) fn is_never_performed(number: c_long) -> bool {
    matches!(handling(number), Some(Watched(..)))
}

fn remove(path: Spelled, flags: i32) -> Call {
    Call::Remove(path, AtFlags::from_bits_retain(flags.cast_unsigned()))
}

fn rename(from: Spelled, to: Spelled, flags: i32) -> Call {
    let flags = RenameFlags::from_bits_retain(flags.cast_unsigned());
    Call::Rename { from, to, flags }
}

fn send(socket: u64, messages: Sending, flags: u64) -> Call {
    Call::Socket(SocketCall::Send(socket as i32, messages, flags as i32))
}

fn receive(socket: u64, room: Receiving, flags: u64) -> Call {
    Call::Socket(SocketCall::Receive(socket as i32, room, flags as i32))
}

fn watch(reader: &Reader, watcher: i32, path: u64, events: u32) -> Result<Call> {
    let target = match events & IN_DONT_FOLLOW {
        0 => reader.followed(path)?,
        _ => reader.unfollowed(path)?,
    };
    Ok(Call::Watch(target, Watch { watcher, events }))
}

fn ask(target: Target, mode: u64) -> Result<Call> {
    let mode = known(mode, R_OK | W_OK | X_OK)?;
    Ok(Call::AskFor(target, Access::from_bits_retain(mode as _)))
}

fn read_link(link: Target, address: u64, length: u64) -> Result<Call> {
    let length = u64::try_from(length as i32).ok().filter(|it| *it > 0);
    let into = Buffer::new(address, length.ok_or(Errno::INVAL)?);
    Ok(Call::Look(link, Question::LinkText(into)))
}

fn run(program: Target, arguments: u64, environment: u64) -> Call {
    Call::Run(
        program,
        Vectors {
            arguments,
            environment,
        },
    )
}

fn signal(id: i32, signal: i32) -> Call {
    Call::Process(match id {
        ..=0 => ProcessCall::SignalMany { group: id, signal },
        _ if signal == 0 => ProcessCall::AskIfAlive(id),
        _ => ProcessCall::Affect(id),
    })
}

fn affect<const ID: usize>(_: &Reader, arguments: [u64; 6]) -> Result<Call> {
    Ok(Call::Process(ProcessCall::Affect(arguments[ID] as i32)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::ffi::OsString;

    use super::*;

    /// Every path is `name`, and every record is this `open_how`.
    struct How([u64; 3]);

    impl Memory for How {
        fn text(&self, _: u64) -> Result<OsString> {
            Ok("name".into())
        }

        fn read(&self, _: u64, into: &mut [u8]) -> Result<()> {
            into.copy_from_slice(&self.0.map(u64::to_ne_bytes).as_flattened()[..into.len()]);
            Ok(())
        }
    }

    /// No kernel has these yet, so the real one cannot show who refuses them.
    #[test]
    fn a_flag_that_firn_does_not_know_is_never_passed_on() {
        let fault = |number, arguments, how| decode(RawCall { number, arguments }, &How(how)).err();
        let open = |flags, resolve| fault(SYS_openat2, [0, 0, 0, 24, 0, 0], [flags, 0, resolve]);
        let rename = |flags| fault(SYS_renameat2, [0, 0, 0, 0, flags, 0], [0; 3]);
        assert_eq!([open(O_RDWR as u64, 0x37), rename(7)], [None; 2]);
        let unknown = [open(1 << 26, 0), open(1 << 32, 0), open(0, 0x40), rename(8)];
        assert_eq!(unknown, [Some(Errno::INVAL); 4]);
    }

    /// The filter's search would find only one of two rows.
    #[test]
    fn no_call_is_listed_twice() {
        let mut seen = HashSet::new();
        for (number, _) in rows() {
            assert!(seen.insert(number), "call {number}");
        }
    }
}
