//! Trapped calls as data, with everything that they point to copied out of the caller.

use std::ffi::OsString;

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW};
use rustix::fs::{
    AtFlags, Mode, OFlags, RenameFlags, ResolveFlags, Timespec, Timestamps, UTIME_NOW, XattrFlags,
};
use rustix::io::{Errno, Result};

use super::address::Address;
use super::caller::Caller;
use super::listener::Notification;
use super::metadata::Change;
use super::names::{NameChange, New};
use super::open::Open;
use super::processes::ProcessCall;
use super::sockets::SocketCall;
use crate::linux::filter::{LOOKING_CALLS, SYS_FCHMODAT2};

const LONGEST_ATTRIBUTE: usize = 65_536;
const OPEN_HOW_BYTES: u64 = 24;
const LONGEST_OPEN_HOW: u64 = 4096;

pub(super) enum Call {
    Open(Open),
    Name(NameChange),
    Change(Target, Change),
    Stat(Spelled),
    /// `access` with `W_OK`.
    MayWrite(Spelled),
    Run(Target),
    Umask(Mode),
    Socket(SocketCall),
    Process(ProcessCall),
}

/// A path, and the descriptor that it starts from if it is relative.
#[derive(Clone)]
pub(super) struct Spelled {
    pub(super) base: i32,
    pub(super) text: OsString,
}

/// An existing object.
pub(super) enum Target {
    Path {
        path: Spelled,
        follow: bool,
    },
    /// Any descriptor, given with an empty path.
    Descriptor(i32),
    /// One that was not opened with `O_PATH`.
    OpenFile(i32),
}

/// Whether the supervisor never performs this call.
pub(super) fn only_looks(notification: &Notification) -> bool {
    [libc::SYS_execve, libc::SYS_execveat].contains(&notification.call)
        || LOOKING_CALLS.contains(&notification.call)
}

impl Call {
    pub(super) fn decode(notification: &Notification, caller: &Caller<'_>) -> Result<Self> {
        let (read, [a, b, c, d, e, _]) = (Reader(caller), notification.arguments);
        let descriptor = Target::OpenFile(a as i32);
        Ok(match notification.call {
            libc::SYS_openat => Self::Open(Open::new(read.path(a, b)?, c as u32, d)),
            libc::SYS_openat2 => Self::Open(read.open_how(read.path(a, b)?, c, d)?),
            libc::SYS_mkdirat => make(read.path(a, b)?, New::Directory(permissions(c))),
            libc::SYS_mknodat => make(
                read.path(a, b)?,
                New::Node {
                    mode: c as u32,
                    device: d,
                },
            ),
            libc::SYS_symlinkat => make(read.path(b, c)?, New::Symlink(caller.text(a)?)),
            libc::SYS_linkat => {
                let flags = known(e, AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)?;
                let follow = if flags & AT_SYMLINK_FOLLOW == 0 {
                    AT_SYMLINK_NOFOLLOW
                } else {
                    0
                };
                let source = read.target(a, b, ((flags & AT_EMPTY_PATH) | follow) as u64)?;
                make(read.path(c, d)?, New::HardLink(source))
            }
            libc::SYS_unlinkat => remove(read.path(a, b)?, known(c, libc::AT_REMOVEDIR)?),
            libc::SYS_renameat => rename(read.path(a, b)?, read.path(c, d)?, 0),
            libc::SYS_renameat2 => rename(read.path(a, b)?, read.path(c, d)?, e),

            libc::SYS_truncate => Self::Change(read.followed(a)?, Change::Length(b.cast_signed())),
            libc::SYS_fchmod => Self::Change(descriptor, Change::Mode(permissions(b))),
            libc::SYS_fchmodat => Self::Change(read.target(a, b, 0)?, Change::Mode(permissions(c))),
            SYS_FCHMODAT2 => Self::Change(read.target(a, b, d)?, Change::Mode(permissions(c))),
            libc::SYS_fchown => Self::Change(descriptor, Change::owner(b, c)),
            libc::SYS_fchownat => Self::Change(read.target(a, b, e)?, Change::owner(c, d)),
            libc::SYS_utimensat => Self::Change(read.timed(a, b, d)?, read.times(c, 1)?),
            libc::SYS_setxattr => Self::Change(read.followed(a)?, read.attribute(b, c, d, e)?),
            libc::SYS_lsetxattr => Self::Change(read.unfollowed(a)?, read.attribute(b, c, d, e)?),
            libc::SYS_fsetxattr => Self::Change(descriptor, read.attribute(b, c, d, e)?),
            libc::SYS_removexattr => {
                Self::Change(read.followed(a)?, Change::RemoveAttribute(caller.text(b)?))
            }
            libc::SYS_lremovexattr => Self::Change(
                read.unfollowed(a)?,
                Change::RemoveAttribute(caller.text(b)?),
            ),
            libc::SYS_fremovexattr => {
                Self::Change(descriptor, Change::RemoveAttribute(caller.text(b)?))
            }

            libc::SYS_faccessat | libc::SYS_faccessat2 if asks_to_write(c) => {
                Self::MayWrite(read.path(a, b)?)
            }
            libc::SYS_newfstatat
            | libc::SYS_statx
            | libc::SYS_faccessat
            | libc::SYS_faccessat2
            | libc::SYS_readlinkat => Self::Stat(read.path(a, b)?),
            libc::SYS_chdir => Self::Stat(read.plain(a)?),
            libc::SYS_execve => Self::Run(read.followed(a)?),
            libc::SYS_execveat => Self::Run(read.target(a, b, e)?),
            libc::SYS_umask => Self::Umask(permissions(a & 0o777)),

            libc::SYS_socket => Self::Socket(SocketCall::Make {
                family: a as i32,
                kind: b as i32,
                protocol: c as i32,
            }),
            libc::SYS_socketpair => Self::Socket(SocketCall::Pair {
                kind: b as i32,
                numbers: d,
            }),
            libc::SYS_bind => {
                Self::Socket(SocketCall::Bind(a as i32, Address::read(caller, b, c)?))
            }
            libc::SYS_connect => {
                Self::Socket(SocketCall::Connect(a as i32, Address::read(caller, b, c)?))
            }
            libc::SYS_listen => Self::Socket(SocketCall::Listen(a as i32, b as i32)),
            libc::SYS_sendto => Self::Socket(SocketCall::Send(Address::read(
                caller,
                e,
                notification.arguments[5],
            )?)),

            libc::SYS_kill if a as i32 <= 0 => Self::Process(ProcessCall::SignalMany {
                group: a as i32,
                signal: b as i32,
            }),
            libc::SYS_fcntl => Self::Process(ProcessCall::Affect((c as i32).wrapping_abs())),
            libc::SYS_setpriority | libc::SYS_ioprio_set => {
                Self::Process(ProcessCall::Affect(b as i32))
            }
            libc::SYS_kill
            | libc::SYS_tkill
            | libc::SYS_tgkill
            | libc::SYS_rt_sigqueueinfo
            | libc::SYS_rt_tgsigqueueinfo
            | libc::SYS_prlimit64
            | libc::SYS_sched_setaffinity
            | libc::SYS_sched_setattr
            | libc::SYS_sched_setparam
            | libc::SYS_sched_setscheduler => Self::Process(ProcessCall::Affect(a as i32)),
            _ => Self::decode_legacy(notification, &read)?,
        })
    }

    #[cfg(target_arch = "x86_64")]
    fn decode_legacy(notification: &Notification, read: &Reader<'_>) -> Result<Self> {
        const CREATE: i32 = libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC;
        let [a, b, c, ..] = notification.arguments;
        Ok(match notification.call {
            libc::SYS_open => Self::Open(Open::new(read.plain(a)?, b as u32, c)),
            libc::SYS_creat => Self::Open(Open::new(read.plain(a)?, CREATE.cast_unsigned(), b)),
            libc::SYS_mkdir => make(read.plain(a)?, New::Directory(permissions(b))),
            libc::SYS_mknod => make(
                read.plain(a)?,
                New::Node {
                    mode: b as u32,
                    device: c,
                },
            ),
            libc::SYS_symlink => make(read.plain(b)?, New::Symlink(read.0.text(a)?)),
            libc::SYS_link => make(read.plain(b)?, New::HardLink(read.unfollowed(a)?)),
            libc::SYS_unlink => remove(read.plain(a)?, 0),
            libc::SYS_rmdir => remove(read.plain(a)?, libc::AT_REMOVEDIR),
            libc::SYS_rename => rename(read.plain(a)?, read.plain(b)?, 0),
            libc::SYS_chmod => Self::Change(read.followed(a)?, Change::Mode(permissions(b))),
            libc::SYS_chown => Self::Change(read.followed(a)?, Change::owner(b, c)),
            libc::SYS_lchown => Self::Change(read.unfollowed(a)?, Change::owner(b, c)),
            libc::SYS_utimes => Self::Change(read.followed(a)?, read.times(b, 1000)?),
            libc::SYS_futimesat => Self::Change(read.timed(a, b, 0)?, read.times(c, 1000)?),
            libc::SYS_utime if b == 0 => Self::Change(read.followed(a)?, read.times(0, 1)?),
            libc::SYS_utime => {
                let [accessed, modified] = read.0.words(b)?.map(u64::cast_signed);
                Self::Change(read.followed(a)?, times([accessed, 0, modified, 0]))
            }
            libc::SYS_access if asks_to_write(b) => Self::MayWrite(read.plain(a)?),
            libc::SYS_stat | libc::SYS_lstat | libc::SYS_access | libc::SYS_readlink => {
                Self::Stat(read.plain(a)?)
            }
            _ => return Err(Errno::NOSYS),
        })
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn decode_legacy(_: &Notification, _: &Reader<'_>) -> Result<Self> {
        Err(Errno::NOSYS)
    }
}

fn asks_to_write(mode: u64) -> bool {
    mode as i32 & libc::W_OK != 0
}

struct Reader<'a>(&'a Caller<'a>);

impl Reader<'_> {
    fn path(&self, base: u64, text: u64) -> Result<Spelled> {
        Ok(Spelled {
            base: base as i32,
            text: self.0.text(text)?,
        })
    }

    fn plain(&self, text: u64) -> Result<Spelled> {
        self.path(AT_FDCWD as u64, text)
    }

    fn followed(&self, text: u64) -> Result<Target> {
        Ok(Target::Path {
            path: self.plain(text)?,
            follow: true,
        })
    }

    fn unfollowed(&self, text: u64) -> Result<Target> {
        Ok(Target::Path {
            path: self.plain(text)?,
            follow: false,
        })
    }

    fn target(&self, base: u64, text: u64, flags: u64) -> Result<Target> {
        let flags = known(flags, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
        Ok(match self.path(base, text)? {
            path if path.text.is_empty() && flags & AT_EMPTY_PATH != 0 => {
                Target::Descriptor(path.base)
            }
            path => Target::Path {
                path,
                follow: flags & AT_SYMLINK_NOFOLLOW == 0,
            },
        })
    }

    /// The calls that set times take a null path to mean the descriptor.
    fn timed(&self, base: u64, text: u64, flags: u64) -> Result<Target> {
        match (text, base as i32) {
            (0, descriptor) if descriptor != AT_FDCWD => {
                known(flags, 0).map(|_| Target::OpenFile(descriptor))
            }
            _ => self.target(base, text, flags),
        }
    }

    fn times(&self, address: u64, nanoseconds_per_unit: i64) -> Result<Change> {
        if address == 0 {
            return Ok(times([0, UTIME_NOW, 0, UTIME_NOW]));
        }
        let [accessed, its_part, modified, part] = self.0.words(address)?.map(u64::cast_signed);
        let scaled = |part: i64| part.saturating_mul(nanoseconds_per_unit);
        Ok(times([accessed, scaled(its_part), modified, scaled(part)]))
    }

    fn attribute(&self, name: u64, value: u64, length: u64, flags: u64) -> Result<Change> {
        let length = usize::try_from(length)
            .ok()
            .filter(|length| *length <= LONGEST_ATTRIBUTE)
            .ok_or(Errno::TOOBIG)?;
        let flags = XattrFlags::from_bits_retain(flags as u32);
        Ok(Change::SetAttribute {
            name: self.0.text(name)?,
            value: self.0.bytes(value, length)?,
            flags,
        })
    }

    fn open_how(&self, path: Spelled, address: u64, size: u64) -> Result<Open> {
        let extension = size.checked_sub(OPEN_HOW_BYTES).ok_or(Errno::INVAL)?;
        if size > LONGEST_OPEN_HOW
            || self
                .0
                .bytes(address.wrapping_add(OPEN_HOW_BYTES), extension as usize)?
                .iter()
                .any(|byte| *byte != 0)
        {
            return Err(Errno::TOOBIG);
        }
        let [flags, mode, resolve] = self.0.words(address)?;
        let narrow = |word| u32::try_from(word).map_err(|_| Errno::INVAL);
        Ok(Open {
            path,
            flags: OFlags::from_bits_retain(narrow(flags)?),
            mode: Mode::from_bits_retain(narrow(mode)?),
            resolve: ResolveFlags::from_bits_retain(resolve),
        })
    }
}

pub(super) fn permissions(mode: u64) -> Mode {
    Mode::from_bits_retain(mode as u32 & 0o7777)
}

fn known(flags: u64, all: i32) -> Result<i32> {
    Some(flags as i32)
        .filter(|flags| flags & !all == 0)
        .ok_or(Errno::INVAL)
}

fn times([accessed, its_part, modified, part]: [i64; 4]) -> Change {
    Change::Times(Timestamps {
        last_access: Timespec {
            tv_sec: accessed,
            tv_nsec: its_part,
        },
        last_modification: Timespec {
            tv_sec: modified,
            tv_nsec: part,
        },
    })
}

fn make(path: Spelled, new: New) -> Call {
    Call::Name(NameChange::Make(path, new))
}

fn remove(path: Spelled, flags: i32) -> Call {
    Call::Name(NameChange::Remove(
        path,
        AtFlags::from_bits_retain(flags.cast_unsigned()),
    ))
}

fn rename(from: Spelled, to: Spelled, flags: u64) -> Call {
    Call::Name(NameChange::Rename {
        from,
        to,
        flags: RenameFlags::from_bits_retain(flags as u32),
    })
}
