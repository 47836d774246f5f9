//! What the supervisor asks of the keeper: making and removing places to write, which are mounts.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rustix::event::{EventfdFlags, eventfd};
use rustix::fs::{AtFlags, FileType, Mode, mkdirat, mknodat};
use rustix::io::{Errno, Result as SysResult};

use super::failure::{Context, Failure};
use super::paths::pin;

pub(super) struct NewPlace {
    pub(super) path: PathBuf,
    pub(super) is_directory: bool,
    /// With the caller's umask applied.
    pub(super) mode: Mode,
}

pub(super) enum PlaceRequest {
    Make(NewPlace),
    Remove(PathBuf, AtFlags),
}

type Queued = (PlaceRequest, mpsc::Sender<SysResult<()>>);

#[derive(Clone)]
pub(super) struct PlaceRequests {
    queue: mpsc::Sender<Queued>,
    wake_up: Arc<OwnedFd>,
}

pub(super) struct PlaceQueue {
    queue: mpsc::Receiver<Queued>,
    wake_up: Arc<OwnedFd>,
}

pub(super) fn open() -> Result<(PlaceRequests, PlaceQueue), Failure> {
    let wake_up = Arc::new(eventfd(0, EventfdFlags::CLOEXEC).to("make an eventfd")?);
    let (send, receive) = mpsc::channel();
    Ok((
        PlaceRequests {
            queue: send,
            wake_up: Arc::clone(&wake_up),
        },
        PlaceQueue {
            queue: receive,
            wake_up,
        },
    ))
}

impl PlaceRequests {
    /// Returns once the place is on the host and in the view.
    pub(super) fn make(&self, place: NewPlace) -> SysResult<()> {
        self.ask(PlaceRequest::Make(place))
    }

    /// Returns once the place is gone from both.
    pub(super) fn remove(&self, place: PathBuf, flags: AtFlags) -> SysResult<()> {
        self.ask(PlaceRequest::Remove(place, flags))
    }

    fn ask(&self, request: PlaceRequest) -> SysResult<()> {
        let (reply, outcome) = mpsc::channel();
        self.queue.send((request, reply)).map_err(|_| Errno::IO)?;
        rustix::io::write(&self.wake_up, &1u64.to_ne_bytes())?;
        outcome.recv().unwrap_or(Err(Errno::IO))
    }
}

impl PlaceQueue {
    /// Has `serve` carry out each request that is waiting. Its own error ends the sandbox.
    pub(super) fn drain(
        &self,
        serve: impl Fn(PlaceRequest) -> Result<SysResult<()>, Failure>,
    ) -> Result<(), Failure> {
        let _ = rustix::io::read(&self.wake_up, &mut [0; 8]);
        for (request, reply) in self.queue.try_iter() {
            let _ = reply.send(serve(request)?);
        }
        Ok(())
    }
}

impl AsFd for PlaceQueue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake_up.as_fd()
    }
}

pub(super) fn make_on_host(place: &NewPlace) -> SysResult<()> {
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
