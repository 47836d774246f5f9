//! Which calls the supervisor must see, because no other mechanism holds them here.

use std::ffi::c_long;

use firn_grant::internal::enforcer::Network;

use super::bpf::Action::{Allow, Fail, Trap};
use super::bpf::{Table, Test};
use crate::command::excludes_programs;
use crate::linux::blueprint::Blueprint;
use crate::linux::bounds::Bounds;

pub(in crate::linux) const SYS_FCHMODAT2: c_long = 452;

const NAME_CALLS: &[c_long] = &[
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_unlinkat,
    libc::SYS_renameat,
    libc::SYS_renameat2,
    libc::SYS_truncate,
    libc::SYS_openat2,
    libc::SYS_bind,
    libc::SYS_umask,
];

const METADATA_CALLS: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    libc::SYS_truncate,
];

#[cfg(target_arch = "x86_64")]
mod legacy {
    use libc::*;

    pub(super) const OPEN: &[(c_long, u32)] = &[(SYS_open, 1)];
    pub(super) const ACCESS: &[(c_long, u32)] = &[(SYS_access, 1)];
    pub(super) const NAMES: &[c_long] = &[
        SYS_creat,
        SYS_mkdir,
        SYS_mknod,
        SYS_symlink,
        SYS_link,
        SYS_unlink,
        SYS_rmdir,
        SYS_rename,
    ];
    pub(super) const METADATA: &[c_long] = &[
        SYS_chmod,
        SYS_chown,
        SYS_lchown,
        SYS_utime,
        SYS_utimes,
        SYS_futimesat,
    ];
}

#[cfg(not(target_arch = "x86_64"))]
mod legacy {
    use libc::c_long;

    pub(super) const OPEN: &[(c_long, u32)] = &[];
    pub(super) const ACCESS: &[(c_long, u32)] = &[];
    pub(super) const NAMES: &[c_long] = &[];
    pub(super) const METADATA: &[c_long] = &[];
}

/// Calls that are trapped only to be observed.
pub(in crate::linux) const LOOKING_CALLS: &[c_long] = &[
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_faccessat,
    libc::SYS_faccessat2,
    libc::SYS_readlinkat,
    libc::SYS_chdir,
    libc::SYS_sendto,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_stat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lstat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_access,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_readlink,
];

const SIGNAL_CALLS: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
];

/// Calls that change the process named by their first argument, or the caller for zero.
const TUNING_CALLS: &[c_long] = &[
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

#[derive(Clone, Copy)]
pub(in crate::linux) struct Traps {
    /// Opens for reading.
    pub(in crate::linux) reads: bool,
    /// Opens for writing, and every call that makes or removes a name.
    pub(in crate::linux) writes: bool,
    /// Modes, owners, times and attributes.
    pub(in crate::linux) metadata: bool,
    /// Landlock's rules for running are wider than the policy.
    pub(in crate::linux) programs: bool,
    /// Connections to named and abstract sockets.
    pub(in crate::linux) named_sockets: bool,
    /// A Managed network on the host's own loopback.
    pub(in crate::linux) ports: bool,
    pub(in crate::linux) signals: bool,
    /// Limits and priorities of other processes.
    pub(in crate::linux) tuning: bool,
    /// The supervisor makes each socket and keeps a copy, as it cannot borrow a program's.
    pub(in crate::linux) custody: bool,
    /// Asking whether a directory may be written, where a place to write is absent.
    write_checks: bool,
    observed: bool,
}

impl Traps {
    pub(in crate::linux) fn needed(
        blueprint: &Blueprint,
        bounds: &Bounds,
        runs_widely: bool,
    ) -> Self {
        let (abi, projection) = (blueprint.abi, &blueprint.projection);
        let on_host = !blueprint.has_namespaces();
        let sees_abstract_sockets = on_host || projection.network() == Network::Open;
        let mut traps = Self {
            reads: on_host && blueprint.holds_files(),
            writes: bounds.supervises_writes(),
            metadata: projection.restricts_fs() && (on_host || blueprint.exposed_stream),
            programs: runs_widely
                || excludes_programs(projection)
                || (on_host && projection.restricts_fs()),
            named_sockets: (projection.restricts_fs() && !abi.resolves_sockets())
                || (sees_abstract_sockets && !abi.scopes()),
            ports: on_host && projection.network() == Network::Managed,
            signals: !abi.scopes(),
            tuning: on_host,
            custody: false,
            write_checks: bounds
                .layout()
                .is_some_and(|layout| layout.awaits("/".as_ref(), true)),
            observed: blueprint.observed,
        };
        traps.custody = traps.performs() && !crate::linux::supervisor::can_borrow_descriptors();
        traps
    }

    /// Whether the supervisor ever acts in a program's place.
    pub(in crate::linux) fn performs(&self) -> bool {
        self.writes || self.metadata || self.named_sockets || self.ports
    }

    /// Whether the supervisor makes connections itself.
    pub(in crate::linux) fn connects(&self) -> bool {
        self.named_sockets || self.ports || self.custody || self.writes
    }

    pub(in crate::linux) fn any(&self) -> bool {
        self.performs() || self.programs || self.signals || self.tuning || self.observed
    }

    pub(super) fn add(&self, table: &mut Table, blueprint: &Blueprint) {
        if self.writes || self.observed {
            self.add_files(table);
        }
        if self.metadata || self.observed {
            table.always(METADATA_CALLS, Trap);
            table.always(legacy::METADATA, Trap);
        }
        if self.programs || self.observed {
            table.always(&[libc::SYS_execve, libc::SYS_execveat], Trap);
        }
        if self.connects() || self.observed {
            table.always(&[libc::SYS_connect, libc::SYS_bind], Trap);
        }
        if self.observed {
            // These name no path or address.
            table.when(
                libc::SYS_newfstatat,
                &[Test::has_any(3, libc::AT_EMPTY_PATH)],
                Allow,
            );
            table.when(
                libc::SYS_statx,
                &[Test::has_any(2, libc::AT_EMPTY_PATH)],
                Allow,
            );
            table.when(libc::SYS_sendto, &[Test::is(5, 0)], Allow);
            table.always(LOOKING_CALLS, Trap);
        }
        if self.ports || self.custody {
            table.always(&[libc::SYS_listen], Trap);
        }
        if self.custody {
            table.always(&[libc::SYS_socket], Trap);
        }
        if self.signals && blueprint.has_namespaces() {
            // The caller's own group is the one thing outside that it can still name.
            table.when(libc::SYS_kill, &[Test::is(0, 0)], Trap);
        } else if self.signals {
            table.always(SIGNAL_CALLS, Trap);
            table.when(
                libc::SYS_fcntl,
                &[Test::is(1, libc::F_SETOWN), Test::is_not(2, 0)],
                Trap,
            );
        }
        if self.tuning {
            add_tuning(table);
        }
        // The same user id is enough to set a process's limits, and the keeper has it.
        table.when(libc::SYS_prlimit64, &Test::is_null(2), Allow);
        let verdict = if self.any() { Trap } else { Fail(libc::EPERM) };
        table.when(libc::SYS_prlimit64, &[Test::is_not(0, 0)], verdict);
    }

    fn add_files(&self, table: &mut Table) {
        let changes = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
        for &(call, flags) in [(libc::SYS_openat, 2)].iter().chain(legacy::OPEN) {
            // Such a descriptor gives no access, and whatever is done through it is judged then.
            table.when(call, &[Test::has_any(flags, libc::O_PATH)], Allow);
            if self.reads || self.observed {
                table.always(&[call], Trap);
            } else {
                table.when(call, &[Test::has_any(flags, changes)], Trap);
            }
        }
        if self.write_checks {
            let calls = [(libc::SYS_faccessat, 2), (libc::SYS_faccessat2, 2)];
            for &(call, mode) in calls.iter().chain(legacy::ACCESS) {
                table.when(call, &[Test::has_any(mode, libc::W_OK)], Trap);
            }
        }
        table.always(NAME_CALLS, Trap);
        table.always(legacy::NAMES, Trap);
    }
}

fn add_tuning(table: &mut Table) {
    for &call in TUNING_CALLS {
        table.when(call, &[Test::is_not(0, 0)], Trap);
    }
    for call in [libc::SYS_setpriority, libc::SYS_ioprio_set] {
        table.when(call, &[Test::is_not(1, 0)], Trap);
    }
}
