//! Noticing when the host changes a name that the policy depends on.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use firn_grant::internal::enforcer::{Access, Projection};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::state::KeptSandbox;
use super::unwatching::close_quickly;
use crate::linux::failure::Failure;

/// Most commands have ended by then, and never pay for the watches.
const FIRST_LOOK: Duration = Duration::from_millis(10);
/// How often the disk is looked at when the user has no inotify instance or watch left.
const POLLING: Duration = Duration::from_millis(25);

const CHANGES: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::DONT_FOLLOW);

pub(super) struct Watcher {
    inotify: Option<OwnedFd>,
    directories: HashMap<i32, PathBuf>,
    /// Every name that an allowance or exclusion is reached through.
    names: HashSet<PathBuf>,
    /// When to look without being told to; `None` once every name is watched.
    next_look: Option<Instant>,
    /// How many times the disk has been seen to change, or might have.
    pub(super) changes: u64,
}

impl Watcher {
    pub(super) fn new() -> Self {
        Self {
            inotify: None,
            directories: HashMap::new(),
            names: HashSet::new(),
            next_look: None,
            changes: 0,
        }
    }

    /// Until the sandbox is complete, there is nothing to keep up to date.
    pub(super) fn begin(&mut self) {
        self.next_look = Some(Instant::now() + FIRST_LOOK);
    }

    pub(super) fn events(&self) -> Option<BorrowedFd<'_>> {
        self.inotify.as_ref().map(AsFd::as_fd)
    }

    pub(super) fn patience(&self) -> Option<Duration> {
        self.next_look
            .map(|time| time.saturating_duration_since(Instant::now()))
    }

    /// Brings the sandbox up to date with everything that has happened on the disk so far.
    pub(super) fn catch_up(&mut self, sandbox: &KeptSandbox<'_>) -> Result<(), Failure> {
        if !self.read_events() && self.next_look.is_none() {
            return Ok(());
        }
        self.look_again(sandbox)
    }

    /// The same, whether or not there is news, as when the policy has more names.
    pub(super) fn look_again(&mut self, sandbox: &KeptSandbox<'_>) -> Result<(), Failure> {
        self.changes += 1;
        sandbox.reconcile()?;
        // What changed before a new watch was in place would go unreported, so look once more.
        let (complete, grew) = self.watch(sandbox.plan.current().projection());
        self.next_look = match (grew, complete) {
            (true, _) => Some(Instant::now()),
            (false, false) => Some(Instant::now() + POLLING),
            (false, true) => None,
        };
        Ok(())
    }

    /// Whether any event concerns one of the names.
    fn read_events(&mut self) -> bool {
        let Some(inotify) = &self.inotify else {
            return false;
        };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(inotify, &mut buffer);
        // A bounded number, so that a busy directory cannot keep the keeper from acting.
        for _ in 0..1024 {
            let Ok(event) = events.next() else {
                return false;
            };
            let path = self.directories.get(&event.wd()).zip(event.file_name());
            let named = path.is_some_and(|(directory, name)| {
                self.names
                    .contains(&directory.join(OsStr::from_bytes(name.to_bytes())))
            });
            if named
                || event
                    .events()
                    .intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT)
            {
                return true;
            }
        }
        true
    }

    /// Returns whether every directory is watched, and whether any is newly so.
    fn watch(&mut self, projection: &Projection) -> (bool, bool) {
        let names: HashSet<PathBuf> = named_paths(projection)
            .flat_map(Path::ancestors)
            .map(Path::to_owned)
            .collect();
        let mut grew = !names.is_subset(&self.names);
        self.names = names;
        if self.inotify.is_none() {
            self.inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        }
        let Some(inotify) = &self.inotify else {
            return (false, false);
        };
        let mut complete = true;
        for directory in self
            .names
            .iter()
            .filter_map(|name| name.parent())
            .collect::<HashSet<_>>()
        {
            match inotify::add_watch(inotify, directory, CHANGES) {
                Ok(watch) => grew |= self.directories.insert(watch, directory.into()).is_none(),
                Err(Errno::NOENT | Errno::NOTDIR) => {}
                // Nothing in a directory that cannot be searched can be reached either.
                Err(Errno::ACCESS)
                    if rustix::fs::access(directory, rustix::fs::Access::EXEC_OK).is_err() => {}
                Err(_) => complete = false,
            }
        }
        (complete, grew)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some(inotify) = self.inotify.take() {
            close_quickly(inotify, self.directories.values().map(PathBuf::as_path));
        }
    }
}

fn named_paths(projection: &Projection) -> impl Iterator<Item = &Path> {
    let allowances = [Access::Read, Access::Write, Access::Run]
        .into_iter()
        .flat_map(|access| projection.allowances(access));
    let exclusions = projection.followed().flat_map(|exclusion| {
        exclusion
            .route()
            .iter()
            .map(PathBuf::as_path)
            .chain([exclusion.real()])
    });
    allowances
        .map(|allowance| allowance.path())
        .chain(exclusions)
        .chain(projection.projects().iter().map(|project| project.root()))
        .chain(projection.session_scratch())
}
