//! The few calls that cannot be made from inside a sandbox, and that its caller makes instead.
//!
//! A user namespace has no number for other users and groups, and no Landlock rule can name the
//! host's message queues. The supervisor judges each call first. The thread that makes it has no
//! capability, and acts only on the descriptor that it is given or on a queue that it has made.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::{Mutex, PoisonError, Weak};

use firn_process::signals::SignalSet;
use rustix::fs::{Gid, Mode, OFlags, Uid, XattrFlags};
use rustix::io::{Errno, Result};
use rustix::rand::{GetRandomFlags, getrandom};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use serde::{Deserialize, Serialize};

use super::channel::Channel;
use super::nesting;
use super::paths::{checked, name_for};
use super::sandbox::Sandbox;
use super::syscalls::{AccessList, LONGEST_ATTRIBUTE, QueueShape};

const STACK_BYTES: usize = 128 * 1024;

#[derive(Serialize, Deserialize)]
pub(super) enum Errand {
    ChangeOwner {
        user: Option<u32>,
        group: Option<u32>,
    },
    ReadAccessList(AccessList),
    WriteAccessList {
        list: AccessList,
        value: Vec<u8>,
        flags: u32,
    },
    /// Makes a queue that has no name.
    MakeQueue {
        flags: u32,
        mode: u32,
        shape: Option<QueueShape>,
    },
    ReopenQueue {
        flags: u32,
    },
    /// Makes a line for a firn inside.
    Knock,
    /// Takes what would be written on a terminal that is in raw mode.
    HoldBack(String),
}

/// What an errand brings back.
#[derive(Default)]
pub(super) struct Fetched {
    pub(super) bytes: Vec<u8>,
    pub(super) file: Option<OwnedFd>,
}

type Answer = std::result::Result<Vec<u8>, i32>;

/// The keeper's end.
pub(super) struct Errands(Mutex<Channel>);

impl Errands {
    pub(super) fn new(end: OwnedFd) -> Self {
        Self(Mutex::new(end.into()))
    }

    /// `None` if nobody is there to run it, as when the caller has left a detached program.
    pub(super) fn run(
        &self,
        errand: &Errand,
        object: Option<BorrowedFd<'_>>,
    ) -> Option<Result<Fetched>> {
        let caller = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        caller.send(errand, object.as_slice()).ok()?;
        let (answer, mut attached) = caller.receive::<Answer>().ok()?;
        let file = attached.pop();
        let fetched = answer.map(|bytes| Fetched { bytes, file });
        Some(fetched.map_err(Errno::from_raw_os_error))
    }
}

/// Runs a keeper's errands on a new thread, until the keeper has gone.
pub(super) fn serve(keeper: Channel, sandbox: Weak<Sandbox>) -> io::Result<()> {
    let serve = move || {
        while let Ok((errand, mut attached)) = keeper.receive() {
            let outcome = run(errand, attached.pop(), &sandbox);
            let (answer, file): (Answer, _) = match outcome {
                Ok(Fetched { bytes, file }) => (Ok(bytes), file),
                Err(errno) => (Err(errno.raw_os_error()), None),
            };
            let _ = keeper.send(&answer, file.as_ref().map(AsFd::as_fd).as_slice());
        }
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    SignalSet::all().blocked(|| thread.spawn(serve)).map(drop)
}

fn run(errand: Errand, object: Option<OwnedFd>, sandbox: &Weak<Sandbox>) -> Result<Fetched> {
    // The thread that attends to a knock starts keepers, as this process's others do.
    let held = capabilities(None)?;
    let effective = match errand {
        Errand::Knock => held.permitted,
        _ => CapabilitySet::empty(),
    };
    set_capabilities(None, CapabilitySets { effective, ..held })?;
    let sandbox = || sandbox.upgrade().ok_or(Errno::NOSYS);
    let path = || object.as_ref().map(name_for).ok_or(Errno::MFILE);
    let mut fetched = Fetched::default();
    match errand {
        Errand::ChangeOwner { user, group } => {
            rustix::fs::chown(path()?, user.map(Uid::from_raw), group.map(Gid::from_raw))?;
        }
        Errand::ReadAccessList(list) => fetched.bytes = read_access_list(&path()?, list)?,
        Errand::WriteAccessList { list, value, flags } => {
            let flags = XattrFlags::from_bits_retain(flags);
            rustix::fs::setxattr(path()?, list.name(), &value, flags)?;
        }
        Errand::MakeQueue { flags, mode, shape } => {
            let queue = make_queue(queue_flags(flags), shape)?;
            rustix::fs::fchmod(&queue, Mode::from_bits_retain(mode))?;
            fetched.file = Some(queue);
        }
        Errand::ReopenQueue { flags } => {
            let queue = rustix::fs::open(path()?, queue_flags(flags), Mode::empty())?;
            fetched.file = Some(queue);
        }
        Errand::Knock => fetched.file = Some(nesting::receive(sandbox()?)?),
        Errand::HoldBack(text) => {
            let attendant = sandbox()?.attendant.clone();
            let is_held = attendant.is_some_and(|it| it.hold_back(&text));
            is_held.then_some(()).ok_or(Errno::NOSYS)?;
        }
    }
    Ok(fetched)
}

pub(super) fn read_access_list(path: &str, list: AccessList) -> Result<Vec<u8>> {
    let mut value = Vec::with_capacity(LONGEST_ATTRIBUTE);
    rustix::fs::getxattr(
        path,
        list.name(),
        rustix::buffer::spare_capacity(&mut value),
    )?;
    Ok(value)
}

fn queue_flags(asked: u32) -> OFlags {
    (OFlags::from_bits_retain(asked) & (OFlags::ACCMODE | OFlags::NONBLOCK)) | OFlags::CLOEXEC
}

/// The kernel makes no queue without a name, so it has one that nobody can guess, for a moment.
fn make_queue(flags: OFlags, shape: Option<QueueShape>) -> Result<OwnedFd> {
    let mut random = [0; 16];
    getrandom(&mut random, GetRandomFlags::empty())?;
    let name = format!("firn-{:032x}", u128::from_ne_bytes(random));
    let name: &CStr = &CString::new(name).map_err(|_| Errno::INVAL)?;
    let flags = flags | OFlags::CREATE | OFlags::EXCL;
    let shape = shape.as_ref().map_or(std::ptr::null(), |it| it.as_ptr());
    // SAFETY: the calls read the name, and one `mq_attr` unless that is null. The first returns a
    // new descriptor that nothing else owns.
    unsafe {
        let made = libc::syscall(libc::SYS_mq_open, name.as_ptr(), flags.bits(), 0, shape);
        let queue = OwnedFd::from_raw_fd(checked(made)? as i32);
        checked(libc::syscall(libc::SYS_mq_unlink, name.as_ptr())).map(|_| queue)
    }
}
