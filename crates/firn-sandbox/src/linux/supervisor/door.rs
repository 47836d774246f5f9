//! Answering a program that knocks, with a line to the firn outside.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use rustix::io::{Errno, Result};

use super::caller::Procfs;
use super::listener::{Listener, Reply};
use crate::linux::errands::{Errand, Errands};
use crate::linux::failure::{Context, Failure};
use crate::linux::fork;
use crate::linux::syscalls::door::DOOR_VERSION;
use crate::linux::syscalls::{DoorCall, RawCall};

/// An inner command is under this sandbox's policy, and nothing else that its caller is under. So
/// the door is shut to whatever another sandbox may hold inside this one.
pub(super) struct Door {
    errands: Arc<Errands>,
    /// Nothing shows which processes are in a Landlock domain.
    has_seen_landlock: AtomicBool,
}

impl Door {
    pub(super) fn new(errands: Arc<Errands>) -> Self {
        let has_seen_landlock = AtomicBool::new(false);
        Self {
            errands,
            has_seen_landlock,
        }
    }

    /// The calling thread is not under the sandbox's filter.
    pub(super) fn answer(&self, call: DoorCall, caller: i32, procfs: &Procfs) -> Result<Reply> {
        match call {
            DoorCall::EnterLandlock => {
                self.has_seen_landlock.store(true, SeqCst);
                return Ok(Reply::HandBack);
            }
            DoorCall::Knock(DOOR_VERSION) => {}
            DoorCall::Knock(_) => return Err(Errno::PROTO),
        }
        let filters = |thread| procfs.status(thread)?.number("Seccomp_filters", 10);
        let own = filters(rustix::thread::gettid().as_raw_pid())?;
        if self.has_seen_landlock.load(SeqCst) || filters(caller)? != own + 1 {
            return Err(Errno::PERM);
        }
        let fetched = self
            .errands
            .run(&Errand::Knock, None)
            .ok_or(Errno::NOSYS)??;
        Ok(Reply::Descriptor {
            file: fetched.file.ok_or(Errno::MFILE)?,
            close_on_exec: true,
            is_new: false,
            number: None,
        })
    }
}

/// For a sandbox that has no supervisor: starts a thread that waits to be sent the filter's
/// listener, and answers nothing but the door.
pub(in crate::linux) fn keep_door(
    errands: Arc<Errands>,
) -> std::result::Result<mpsc::Sender<OwnedFd>, Failure> {
    let (send, listener) = mpsc::channel();
    let serve = move || {
        let Ok(listener) = listener.recv().map(Listener::new) else {
            return;
        };
        let door = Door::new(errands);
        loop {
            let trapped = match listener.receive() {
                Ok(trapped) => trapped,
                Err(_) if listener.is_deserted() => return,
                Err(_) => continue,
            };
            let RawCall { number, arguments } = trapped.call;
            let call = match number {
                libc::SYS_prctl => DoorCall::Knock(arguments[2] as i32),
                _ => DoorCall::EnterLandlock,
            };
            let outcome = Procfs::open().and_then(|it| door.answer(call, trapped.thread, &it));
            listener.reply(&trapped, outcome);
        }
    };
    fork::vital_thread(serve).to("start a thread")?;
    Ok(send)
}
