//! A trapped call as data, with everything that it points to copied out of the caller.

use std::ffi::{OsString, c_long};

use rustix::fs::{
    Access, AtFlags, FileType, Gid, Mode, OFlags, RenameFlags, ResolveFlags, Timestamps, Uid,
    XattrFlags,
};

use super::address::Address;
use super::ipc::IpcCall;
use super::messages::{AddressRoom, Receiving, Sending};
use super::owners::AttributeQuery;
use super::question::{Buffer, Question};
use super::spelling::{Spelled, Target};

/// Every flag that `open` knows. It ignores the rest, where `openat2` refuses them.
pub(super) const KNOWN_OPEN_FLAGS: u32 = 0o37_777_703;

/// A call as its thread's registers hold it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::linux) struct RawCall {
    pub(in crate::linux) number: c_long,
    pub(in crate::linux) arguments: [u64; 6],
}

pub(in crate::linux) enum Call {
    Open(Spelled, Open),
    Make(Spelled, New),
    Link {
        from: Target,
        to: Spelled,
    },
    Remove(Spelled, AtFlags),
    Rename {
        from: Spelled,
        to: Spelled,
        flags: RenameFlags,
    },
    Change(Target, Change),
    Look(Target, Question),
    /// `access`.
    AskFor(Target, Access),
    WorkingDirectory(Buffer),
    Run(Target, Vectors),
    Watch(Target, Watch),
    /// Of a descriptor that may be a draft's.
    Close(i32),
    /// `TIOCGPTPEER`, which opens the other end of a pseudo-terminal.
    OpenPeer(i32, Open),
    Umask(Mode),
    Tracing(TracingCall),
    Door(DoorCall),
    Socket(SocketCall),
    Process(ProcessCall),
    Ipc(IpcCall),
    /// `getxattr`.
    Query(Target, AttributeQuery),
}

#[derive(Clone, Copy)]
pub(in crate::linux) struct Open {
    pub(in crate::linux) flags: OFlags,
    pub(in crate::linux) mode: Mode,
    pub(in crate::linux) resolve: ResolveFlags,
    /// Whether the caller could change these after they have been read, as with `openat2`.
    pub(in crate::linux) is_in_memory: bool,
}

impl Open {
    pub(in crate::linux) fn new(flags: u64, mode: u64) -> Self {
        let mut flags = OFlags::from_bits_retain(flags as u32 & KNOWN_OPEN_FLAGS);
        if flags.contains(OFlags::PATH) {
            flags &= OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        }
        let makes_a_file = flags.contains(OFlags::CREATE) || flags.contains(OFlags::TMPFILE);
        Self {
            flags,
            mode: permissions(if makes_a_file { mode } else { 0 }),
            resolve: ResolveFlags::empty(),
            is_in_memory: false,
        }
    }

    pub(in crate::linux) fn reads(&self) -> bool {
        self.flags & OFlags::ACCMODE != OFlags::WRONLY
    }

    pub(in crate::linux) fn writes(&self) -> bool {
        self.flags.intersects(OFlags::ACCMODE | OFlags::TRUNC)
    }

    pub(in crate::linux) fn creates(&self) -> bool {
        self.flags.contains(OFlags::CREATE)
    }

    /// Whether it reads and no more, even if the kernel looks at the caller's memory again.
    pub(in crate::linux) fn can_only_read(&self) -> bool {
        !self.writes() && !self.creates() && !self.is_in_memory
    }

    pub(in crate::linux) fn is_exclusive(&self) -> bool {
        self.flags.contains(OFlags::CREATE | OFlags::EXCL)
    }

    /// Whether it makes a file with no name, in the directory that its path names.
    pub(in crate::linux) fn is_nameless(&self) -> bool {
        self.flags.contains(OFlags::TMPFILE)
    }

    /// Whether it asks for a handle that neither reads nor writes.
    pub(in crate::linux) fn only_locates(&self) -> bool {
        self.flags.contains(OFlags::PATH)
    }

    pub(in crate::linux) fn follows(&self) -> bool {
        !self.flags.contains(OFlags::NOFOLLOW) && !self.is_exclusive()
    }
}

/// Where the caller of `execve` keeps its lists.
#[derive(Clone, Copy)]
pub(in crate::linux) struct Vectors {
    pub(in crate::linux) arguments: u64,
    pub(in crate::linux) environment: u64,
}

/// The rest of an `inotify_add_watch`.
#[derive(Clone, Copy)]
pub(in crate::linux) struct Watch {
    /// The caller's descriptor.
    pub(in crate::linux) watcher: i32,
    pub(in crate::linux) events: u32,
}

pub(in crate::linux) enum New {
    Directory(Mode),
    Node {
        /// `None` where the caller left it out, and so means a regular file.
        kind: Option<FileType>,
        mode: Mode,
        device: u64,
    },
    Symlink(OsString),
}

impl New {
    pub(super) fn node(mode: u64, device: u64) -> Self {
        let has_kind = mode as u32 & libc::S_IFMT != 0;
        Self::Node {
            kind: has_kind.then(|| FileType::from_raw_mode(mode as u32)),
            mode: permissions(mode),
            device,
        }
    }
}

pub(in crate::linux) enum Change {
    Length(i64),
    Mode(Mode),
    Owner(Option<Uid>, Option<Gid>),
    Times(Timestamps),
    SetAttribute {
        name: OsString,
        value: Vec<u8>,
        flags: XattrFlags,
    },
    RemoveAttribute(OsString),
}

impl Change {
    pub(super) fn mode(mode: u64) -> Self {
        Self::Mode(permissions(mode))
    }

    pub(super) fn owner(user: u64, group: u64) -> Self {
        let given = |id: u64| Some(id as u32).filter(|id| *id != u32::MAX);
        Self::Owner(
            given(user).map(Uid::from_raw),
            given(group).map(Gid::from_raw),
        )
    }
}

/// The first number of a call on a socket is the caller's descriptor.
pub(in crate::linux) enum SocketCall {
    Make {
        family: i32,
        kind: i32,
        protocol: i32,
    },
    /// A pair of local datagram sockets, and where the caller wants their numbers.
    Pair {
        kind: i32,
        numbers: u64,
    },
    Bind(i32, Address),
    Connect(i32, Address),
    Listen {
        socket: i32,
        backlog: i32,
    },
    /// With its flags.
    Send(i32, Sending, i32),
    Receive(i32, Receiving, i32),
    PeerName(i32, AddressRoom),
    OwnName(i32, AddressRoom),
}

#[derive(Clone, Copy)]
pub(in crate::linux) enum ProcessCall {
    /// Signals or changes the process or thread with this id.
    Affect(i32),
    /// `kill` with a first argument of zero or less.
    SignalMany { group: i32, signal: i32 },
    /// `kill` with no signal.
    AskIfAlive(i32),
    /// Reads or writes the memory of the thread with this id.
    Inspect(i32),
    /// Sets whether the caller is dumpable, or else asks.
    Dumpable(Option<bool>),
}

/// What decides whether a thread is traced, and by whom.
#[derive(Clone, Copy)]
pub(in crate::linux) enum TracingCall {
    SetHandler {
        /// Whether the kernel repeats a call that the signal interrupts.
        restarts: bool,
    },
    TraceMe,
    Attach(i32),
    /// A debugger writes the general registers of that thread.
    SetRegisters(i32),
}

/// The sets of registers that `ptrace` reads and writes. Only AArch64 has the second.
pub(in crate::linux) const GENERAL_REGISTERS: i32 = 1;
pub(in crate::linux) const CALL_NUMBER: i32 = 0x404;

impl TracingCall {
    pub(super) fn of_ptrace(request: u64, thread: u64) -> Self {
        // C libraries differ on the type of these constants.
        match request as _ {
            libc::PTRACE_TRACEME => Self::TraceMe,
            libc::PTRACE_SETREGSET => Self::SetRegisters(thread as i32),
            _ => Self::Attach(thread as i32),
        }
    }
}

pub(in crate::linux) fn permissions(mode: u64) -> Mode {
    Mode::from_bits_retain(mode as u32 & 0o7777)
}

#[derive(Clone, Copy)]
pub(in crate::linux) enum DoorCall {
    /// Asks for a line to the firn outside, in this version of its protocol.
    Knock(i32),
    EnterLandlock,
}
