//! Recording: saving what each change would lose, and noting what it leaves.

mod closes;
mod moves;
mod noting;
mod saving;
mod scribe;
mod turn;
mod watches;

use std::fmt;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use firn_grant::internal::recording::{Change, Outcome, Witness};
use firn_process::signals::SignalSet;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::io::Errno;
use rustix::process::getpid;
use rustix::thread::{sched_getaffinity, sched_setaffinity};

pub(crate) use self::scribe::Scribe;

/// Closes are taken in batches. Another program's write within this time counts as the run's.
const BATCH: Duration = Duration::from_millis(5);

/// Why a change was not let through.
#[derive(Debug)]
pub enum Unrecorded {
    /// The record may not take more than this many bytes.
    PastLimit(u64),
    /// It would move or remove a directory that holds a recorded one.
    HoldsTree,
    Failed(io::Error),
}

impl From<io::Error> for Unrecorded {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Errno> for Unrecorded {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno.into())
    }
}

impl From<Unrecorded> for io::Error {
    fn from(why: Unrecorded) -> Self {
        match why {
            Unrecorded::PastLimit(_) => Errno::NOSPC.into(),
            Unrecorded::HoldsTree => Errno::BUSY.into(),
            Unrecorded::Failed(error) => error,
        }
    }
}

impl Unrecorded {
    /// A caller tries again after the others, or copies the file.
    fn is_news(&self) -> bool {
        use io::ErrorKind::{CrossesDevices, StaleNetworkFileHandle};
        !matches!(self, Self::Failed(it) if matches!(it.kind(), CrossesDevices | StaleNetworkFileHandle))
    }
}

/// Hears of each change that was refused, with its path.
pub(crate) type Complain = Box<dyn Fn(&Path, &Unrecorded) + Send + Sync + RefUnwindSafe>;

/// The witness of one live run.
pub struct Journal {
    trees: Vec<PathBuf>,
    presence: File,
    scribe: Arc<Mutex<Scribe>>,
    /// What ends the thread that watches closes, once that has been started.
    watching: OnceLock<Option<Arc<OwnedFd>>>,
    complain: Complain,
}

fn lock(scribe: &Mutex<Scribe>) -> MutexGuard<'_, Scribe> {
    scribe.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Journal {
    pub(crate) fn new(scribe: Scribe, presence: File, complain: Complain) -> Self {
        Self {
            trees: scribe.about.trees.clone(),
            presence,
            scribe: Arc::new(Mutex::new(scribe)),
            watching: OnceLock::new(),
            complain,
        }
    }

    /// Ends the record, once no process of the run is left. Says whether any path was touched.
    pub fn finish(&self) -> io::Result<bool> {
        let mut scribe = lock(&self.scribe);
        scribe.close_all();
        scribe.end()?;
        // A forked process may hold these too, and the locks would last as long as it did.
        self.presence.unlock()?;
        scribe.log.file().unlock()?;
        let ledger = &scribe.ledger;
        Ok(ledger.names().any(|name| !ledger.is_untouched(name)))
    }

    /// Without this thread, a close is noticed only at the file's next change, or at the end.
    fn watch_closes(&self, scribe: &Scribe) {
        let Some(events) = scribe.watches.events() else {
            return;
        };
        self.watching.get_or_init(|| {
            let stop = Arc::new(eventfd(0, EventfdFlags::CLOEXEC).ok()?);
            let stopped = Arc::clone(&stop);
            let (events, scribe) = (Arc::clone(events), Arc::downgrade(&self.scribe));
            let watch = move || {
                // The thread that starts it may be held on one processor.
                let _ = sched_getaffinity(Some(getpid())).map(|all| sched_setaffinity(None, &all));
                let mut sources = [&stopped, &events].map(|it| PollFd::new(it, PollFlags::IN));
                while poll(&mut sources, None).is_ok() && sources[0].revents().is_empty() {
                    std::thread::sleep(BATCH);
                    match scribe.upgrade() {
                        Some(scribe) => closes::take_in_background(&scribe),
                        None => return,
                    }
                }
            };
            let _ = SignalSet::all().blocked(|| std::thread::Builder::new().spawn(watch));
            Some(stop)
        });
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if let Some(Some(stop)) = self.watching.get() {
            let _ = rustix::io::write(stop, &1_u64.to_ne_bytes());
        }
    }
}

impl Witness for Journal {
    fn trees(&self) -> &[PathBuf] {
        &self.trees
    }

    fn presence(&self) -> &File {
        &self.presence
    }

    fn around(
        &self,
        change: &Change,
        program: Option<&Path>,
        make: &mut dyn FnMut() -> Outcome,
    ) -> io::Result<()> {
        let mut scribe = lock(&self.scribe);
        let outcome = scribe.around(change, program, make);
        self.watch_closes(&scribe);
        drop(scribe);
        outcome.map_err(|why| {
            if why.is_news() {
                (self.complain)(
                    change.target().path().unwrap_or("a removed file".as_ref()),
                    &why,
                );
            }
            why.into()
        })
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Journal").field(&self.trees).finish()
    }
}
