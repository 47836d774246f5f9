//! What the supervisor asks of the keeper: making and removing places to write, which are mounts.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{AtFlags, FileType, Mode, mkdirat, mknodat};
use rustix::io::{Errno, Result as SysResult};

use super::Site;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::pin;

pub(in crate::linux) struct NewPlace {
    pub(in crate::linux) path: PathBuf,
    pub(in crate::linux) is_directory: bool,
    /// With the caller's umask applied.
    pub(in crate::linux) mode: Mode,
}

enum Task {
    Make(NewPlace),
    Remove(PathBuf, AtFlags),
}

type Errand = (Task, mpsc::Sender<SysResult<()>>);

#[derive(Clone)]
pub(in crate::linux) struct Errands {
    queue: mpsc::Sender<Errand>,
    bell: Arc<OwnedFd>,
}

pub(super) struct Inbox {
    queue: mpsc::Receiver<Errand>,
    bell: Arc<OwnedFd>,
}

pub(super) fn open() -> Result<(Errands, Inbox), Failure> {
    let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC).to("make an eventfd")?);
    let (send, receive) = mpsc::channel();
    Ok((
        Errands {
            queue: send,
            bell: Arc::clone(&bell),
        },
        Inbox {
            queue: receive,
            bell,
        },
    ))
}

impl Errands {
    /// Returns once the place is on the host and in the view.
    pub(in crate::linux) fn make(&self, place: NewPlace) -> SysResult<()> {
        self.ask(Task::Make(place))
    }

    /// Returns once the place is gone from both.
    pub(in crate::linux) fn remove(&self, place: PathBuf, flags: AtFlags) -> SysResult<()> {
        self.ask(Task::Remove(place, flags))
    }

    fn ask(&self, task: Task) -> SysResult<()> {
        let (reply, outcome) = mpsc::channel();
        self.queue.send((task, reply)).map_err(|_| Errno::IO)?;
        rustix::io::write(&self.bell, &1u64.to_ne_bytes())?;
        outcome.recv().unwrap_or(Err(Errno::IO))
    }
}

impl Inbox {
    pub(super) fn run(&self, site: &Site<'_>) -> Result<(), Failure> {
        let _ = rustix::io::read(&self.bell, &mut [0; 8]);
        for (task, reply) in self.queue.try_iter() {
            let outcome = match (task, &site.view) {
                (Task::Make(place), _) => make_on_host(&place),
                (Task::Remove(place, flags), Some(view)) => view.remove(&place, flags),
                (Task::Remove(..), None) => Err(Errno::INVAL),
            };
            site.reconcile()?;
            let _ = reply.send(outcome);
        }
        Ok(())
    }
}

impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

fn make_on_host(place: &NewPlace) -> SysResult<()> {
    let (parent, name) = place
        .path
        .parent()
        .zip(place.path.file_name())
        .ok_or(Errno::EXIST)?;
    // The view goes on showing a parent that the host has removed.
    if pin(parent).err() == Some(Errno::NOENT) {
        make_on_host(&NewPlace {
            path: parent.into(),
            is_directory: true,
            mode: Mode::RWXU,
        })?;
    }
    match place.is_directory {
        true => mkdirat(pin(parent)?, name, place.mode),
        false => mknodat(pin(parent)?, name, FileType::RegularFile, place.mode, 0),
    }
}
