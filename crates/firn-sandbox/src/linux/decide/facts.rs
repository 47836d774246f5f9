//! What the resolver found out about a trapped call. `H` is an open handle.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::floor;
use rustix::fs::{Access, AtFlags, Mode, OFlags, RenameFlags};
use rustix::io::Result;

use super::internet::InternetCall;
use crate::decision::FileKind;
use crate::linux::syscalls::{
    Address, AddressRoom, AttributeQuery, Buffer, Call, Change, IpcCall, New, Open, Question,
    Vectors,
};

pub(in crate::linux) struct Facts<'a, H> {
    pub(in crate::linux) call: &'a Call,
    /// The caller's executable. It is read only for an observer.
    pub(in crate::linux) program: Option<PathBuf>,
    pub(in crate::linux) resolved: Resolved<'a, H>,
}

/// A call, with what its paths, descriptors and ids lead to in their places.
pub(in crate::linux) enum Resolved<'a, H> {
    Open(Lookup<H>, Open),
    Make(Lookup<H>, &'a New),
    Link {
        from: Lookup<H>,
        to: Lookup<H>,
    },
    Remove(Lookup<H>, AtFlags),
    Rename {
        from: Lookup<H>,
        to: Lookup<H>,
        flags: RenameFlags,
        /// What moves with the source, and in an exchange with the destination.
        contents: [Contents; 2],
    },
    Change(Lookup<H>, &'a Change),
    Look {
        object: Lookup<H>,
        question: &'a Question,
        /// What `readlink` is to say, where the kernel would say something else.
        link_text: Option<PathBuf>,
    },
    /// The caller's, if it knows that by another path than the kernel does.
    WorkingDirectory(Option<PathBuf>, Buffer),
    AskFor {
        object: Lookup<H>,
        access: Access,
        /// Whether only its mount keeps the caller from writing it.
        read_only: bool,
    },
    Run {
        program: Lookup<H>,
        /// What its `#!` line starts, and so on. They are looked up only where that matters.
        interpreters: Vec<Lookup<H>>,
        /// Whether the last of them all is. It is found out only for an observer.
        is_32_bit: bool,
        /// Set if the kernel would not find the program or one of those.
        launch: Option<Result<Launch>>,
    },
    Watch {
        object: Lookup<H>,
        /// The caller's inotify instance, where the kernel lends descriptors.
        watcher: Option<Result<H>>,
        events: u32,
    },
    /// A call that the policy has no say on.
    Unjudged,
    Umask(Mode),
    MakeSocket {
        family: i32,
        kind: i32,
        protocol: i32,
    },
    SocketPair {
        kind: i32,
        numbers: u64,
    },
    Bind(Socket<H>, &'a Address, Peer<H>),
    Connect(Socket<H>, &'a Address, Peer<H>),
    Listen(Socket<H>, i32),
    /// Any other call on a socket, with the address that it sends to.
    Send(Peer<H>),
    /// The address that was asked for, if the kernel would give another.
    SocketName(Option<Address>, AddressRoom),
    Internet(InternetCall<H>),
    Affect(Kin),
    Inspect {
        is_undumpable: bool,
    },
    Dumpable(Option<bool>),
    Ipc(&'a IpcCall),
    Query(Lookup<H>, AttributeQuery),
    SignalMany {
        group: i32,
        signal: i32,
    },
}

impl<H> Resolved<'_, H> {
    /// Whether it opens something that keeps its opener waiting, as a FIFO can.
    pub(in crate::linux) fn may_wait(&self) -> bool {
        matches!(self, Self::Open(file, how) if !how.flags.contains(OFlags::NONBLOCK)
            && file.object().is_ok_and(|it| it.found == Ok(FileKind::Special) && !floor::is_device(&it.path)))
    }

    /// The paths that it takes an object away from.
    pub(in crate::linux) fn displaced(&self) -> impl Iterator<Item = &Path> {
        let names = match self {
            Self::Remove(name, _) => [Some(name), None],
            Self::Rename { from, to, .. } => [Some(from), Some(to)],
            _ => [None, None],
        };
        (names.into_iter().flatten()).filter_map(|name| Some(&*name.object().ok()?.path))
    }
}

/// Where one path or descriptor leads.
pub(in crate::linux) struct Lookup<H> {
    /// In the sandbox. It is an error if a directory on the way could not be entered.
    pub(in crate::linux) inside: Result<Place<H>>,
    /// On the host, if the sandbox shows nothing there. An envelope looks only for an observer.
    pub(in crate::linux) hidden: Option<Hidden>,
    /// The caller's spelling, made absolute for an observer.
    pub(in crate::linux) spelled: Option<PathBuf>,
}

impl<H> Lookup<H> {
    /// The object that is there in the sandbox, or the error of a call that needs one.
    pub(in crate::linux) fn object(&self) -> Result<&Place<H>> {
        let place = self.inside.as_ref().map_err(|errno| *errno)?;
        place.found.and(Ok(place))
    }

    /// The real path of the object, whether the sandbox shows it or not.
    pub(super) fn real_object(&self) -> Option<&Path> {
        let hidden = self.hidden.as_ref().filter(|hidden| hidden.found.is_some());
        let shown = self.object().ok().map(|place| &*place.path);
        shown.or(hidden.map(|hidden| &*hidden.path))
    }
}

/// An object, or a name that may not exist.
pub(in crate::linux) struct Place<H> {
    pub(in crate::linux) handle: H,
    pub(in crate::linux) path: PathBuf,
    pub(in crate::linux) found: Result<FileKind>,
    /// Whether it was spelled by its name in a directory, and not as `.`, `..` or a descriptor.
    pub(in crate::linux) is_entry: bool,
    /// The links that were followed to it.
    pub(in crate::linux) links: Vec<PathBuf>,
    /// Whether the way went through a double, so that the kernel would end somewhere else.
    pub(in crate::linux) is_diverted: bool,
    pub(in crate::linux) zone: Zone,
    pub(in crate::linux) lent: Lent,
}

impl<H> Place<H> {
    pub(in crate::linux) fn is_directory(&self) -> bool {
        self.found == Ok(FileKind::Directory)
    }
}

/// An `execve` that needs no double to find its program.
pub(in crate::linux) struct Launch {
    pub(in crate::linux) program: PathBuf,
    /// For a script, the words that take the place of the first argument.
    pub(in crate::linux) leading: Vec<OsString>,
    pub(in crate::linux) vectors: Vectors,
}

/// What lies beneath a name that is to move.
pub(in crate::linux) enum Contents {
    /// Nothing, or nothing that a pattern could match otherwise after the move.
    Immaterial,
    /// Each relative path, and whether it is a directory.
    Names(Vec<(PathBuf, bool)>),
    /// They are too many, or cannot all be listed.
    Unknown,
}

pub(in crate::linux) struct Hidden {
    pub(in crate::linux) path: PathBuf,
    pub(in crate::linux) found: Option<FileKind>,
}

/// What a path alone does not tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::linux) enum Zone {
    Ordinary,
    /// A pipe, a socket or a memory file, whose path is only the kernel's description of it.
    Nameless,
    /// In the host's directory of the same name as the scratch, as a standard stream can be.
    BehindScratch,
    /// A directory that may not be read. The handle is on a copy that holds only the ways through it.
    Way,
    /// In the `/proc` directory of one of the sandbox's processes.
    OwnProcess,
    /// In a part of it that is closed to the caller, or some process's memory or environment in a
    /// second `/proc`.
    OtherProcess,
    /// In that of a process outside the sandbox.
    Outsider,
}

/// How the caller has an object, wherever that lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::linux) enum Lent {
    No,
    Stream {
        reads: bool,
        writes: bool,
    },
    /// A pseudo-terminal that was made inside.
    Terminal,
}

/// The caller's socket. It is `None` if the supervisor did not make it, has let it go, or has no
/// need of it.
pub(in crate::linux) type Socket<H> = Result<Option<H>>;

/// What a socket address names.
pub(in crate::linux) enum Peer<H> {
    Named(Lookup<H>),
    Abstract {
        /// Whether the name is known not to be held by a socket of the sandbox's own.
        is_outside: bool,
    },
    Internet(SocketAddr),
    Other,
}

/// Whose a process id is.
#[derive(Clone, Copy)]
pub(in crate::linux) enum Kin {
    Own,
    /// One that started the sandbox and is alive, which is all that the call asks.
    Launcher,
    Outsider,
    Nobody,
    Invalid,
}
