//! The supervisor: threads of the keeper that answer the calls which the filter traps.
//!
//! It copies a call's arguments once, resolves them as the caller would, judges the result, and
//! performs the call itself. A call goes back to the kernel only where the kernel's own rules
//! refuse whatever the policy refuses, so a caller that rewrites its arguments gains nothing.

mod abstract_names;
mod address;
mod audience;
mod call;
mod caller;
mod crew;
mod custody;
mod huddle;
mod idioms;
mod listener;
mod metadata;
mod names;
mod observe;
mod open;
mod precedence;
mod processes;
mod resolve;
mod sockets;
mod system_files;
mod umask;

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::{Arc, RwLock, mpsc};

use firn_grant::internal::enforcer::Access;
use rustix::fs::{Mode, fstat, stat};
use rustix::io::{Errno, Result};

pub(super) use audience::{Audience, Reporter};
pub(super) use custody::can_borrow_descriptors;

use super::blueprint::Blueprint;
use super::bounds::Bounds;
use super::failure::{Context, Failure};
use super::filter::Traps;
use super::fork;
use super::keeper::Errands;
use super::streams::Reopenable;
use call::{Call, Target};
use caller::{Caller, Procfs};
use crew::{Crew, Post};
use listener::{Listener, Notification, Reply};
use resolve::Found;

pub(super) struct Setting {
    pub(super) blueprint: Blueprint,
    pub(super) bounds: Arc<Bounds>,
    pub(super) traps: Traps,
    /// What commands start with. The keeper's own is zero.
    pub(super) umask: Mode,
    pub(super) streams: Vec<Reopenable>,
    pub(super) errands: Errands,
    pub(super) audience: Arc<Audience>,
}

pub(super) struct Supervisor {
    setting: Setting,
    listener: Listener,
    procfs: Procfs,
    crew: Crew,
    umasks: umask::Umasks,
    terminals: system_files::Terminals,
    sockets: sockets::Sockets,
    /// Held alone while a path that was judged is walked a second time.
    tree: RwLock<()>,
}

/// One trapped call, on the thread that answers it.
struct Case<'a> {
    supervisor: &'a Supervisor,
    bounds: &'a Bounds,
    traps: &'a Traps,
    caller: Caller<'a>,
    post: &'a Post,
}

impl Supervisor {
    /// Starts a thread that waits to be sent the filter's listener.
    pub(super) fn start(setting: Setting) -> std::result::Result<mpsc::Sender<OwnedFd>, Failure> {
        let procfs = Procfs::open().to("open /proc, which the supervisor needs")?;
        if setting.traps.performs() && !procfs.may_read_callers() {
            return Err(Failure::CallersUnreadable);
        }
        let (send, listener) = mpsc::channel::<OwnedFd>();
        let serve = move || {
            let Ok(listener) = listener.recv() else {
                return;
            };
            crew::work(&Arc::new(Self {
                listener: Listener::new(listener),
                procfs,
                crew: Crew::default(),
                umasks: umask::Umasks::new(setting.umask),
                terminals: system_files::Terminals::default(),
                sockets: sockets::Sockets::default(),
                tree: RwLock::default(),
                setting,
            }));
        };
        fork::vital_thread(serve).to("start the supervisor")?;
        Ok(send)
    }

    fn answer(&self, notification: &Notification, post: &Post) {
        let Setting { bounds, traps, .. } = &self.setting;
        let caller = Caller::new(&self.procfs, &self.listener, notification);
        let case = Case {
            supervisor: self,
            bounds,
            traps,
            caller,
            post,
        };
        let outcome = match Call::decode(notification, &case.caller) {
            Ok(call) => case
                .decide(&call)
                .or_else(|errno| case.first_fault(&call, errno)),
            Err(errno) if traps.performs() && !call::only_looks(notification) => Err(errno),
            Err(_) => Ok(Reply::HandBack),
        };
        self.listener.reply(notification, outcome);
    }
}

impl Case<'_> {
    fn decide(&self, call: &Call) -> Result<Reply> {
        if self.supervisor.setting.blueprint.observed {
            self.observe(call);
        }
        let Traps {
            writes, metadata, ..
        } = *self.traps;
        match call {
            Call::Open(open) if writes => self.open(open),
            Call::Name(change) if writes => self.change_name(change),
            Call::Change(target, change) if metadata || (writes && change.is_of_contents()) => {
                self.change(target, change)
            }
            Call::MayWrite(path) if self.would_take_new_place(path) => Ok(Reply::Done),
            Call::Open(_)
            | Call::Name(_)
            | Call::Change(..)
            | Call::Stat(_)
            | Call::MayWrite(_) => Ok(Reply::HandBack),
            Call::Run(target) => self.run(target),
            Call::Umask(mask) => {
                self.supervisor.umasks.note(*mask);
                Ok(Reply::HandBack)
            }
            Call::Socket(call) => self.socket_call(call),
            Call::Process(call) => self.process_call(*call),
        }
    }

    /// The kernel walks the path again, so this only adds to what Landlock and the mounts hold.
    fn run(&self, target: &Target) -> Result<Reply> {
        let found = self
            .traps
            .programs
            .then(|| self.find(target).ok())
            .flatten();
        match found.filter(|found| found.path().is_some() && !self.permits(Access::Run, found)) {
            Some(refused) => refused.pin().and(Err(Errno::ACCESS)),
            None => Ok(Reply::HandBack),
        }
    }

    /// An object with no path, such as a pipe, is the caller's own.
    fn permits(&self, access: Access, found: &Found) -> bool {
        found
            .path()
            .is_none_or(|path| self.permits_at(access, path, found.anchor()))
    }

    /// `anchor` is the object at `path`, or its parent.
    fn permits_at(&self, access: Access, path: &Path, anchor: impl AsFd) -> bool {
        match self
            .bounds
            .layout()
            .filter(|_| self.bounds.is_private(path))
        {
            // A standard stream can lie in the host's directory of the same name.
            Some(layout) if !same_device(layout.enclosing(path).0, anchor) => {
                self.bounds.projection().permits(access, path)
            }
            _ => self.bounds.permits(access, path),
        }
    }

    /// What to answer when a path cannot be resolved. The kernel knows the exact error. But a
    /// missing parent may be made before it looks, and Landlock would then refuse a permitted call.
    fn unresolved(&self, errno: Errno) -> Result<Reply> {
        if self.bounds.kernel_is_narrower() && !matches!(errno, Errno::NOENT | Errno::NOTDIR) {
            Ok(Reply::HandBack)
        } else {
            Err(errno)
        }
    }

    /// Makes a call in the caller's place, if the arguments that were read are still the caller's.
    fn perform(&self, call: impl FnOnce() -> Result<()>) -> Result<Reply> {
        self.caller.confirm()?;
        call().map(|()| Reply::Done)
    }
}

fn same_device(path: &Path, object: impl AsFd) -> bool {
    matches!((stat(path), fstat(object)), (Ok(one), Ok(other)) if one.st_dev == other.st_dev)
}
