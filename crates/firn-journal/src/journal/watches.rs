//! Counting who has a file open.
//!
//! No write passes the journal, only the open. inotify tells of each close but not whose it was, so
//! the closes are counted against the run's opens.

use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::log::ObjectId;
use crate::spot::{Spot, name_for};
use crate::state::Stamp;

#[derive(Default)]
pub(super) struct Watches {
    events: Option<Arc<OwnedFd>>,
    files: HashMap<ObjectId, Watched>,
    by_number: HashMap<i32, ObjectId>,
}

struct Watched {
    /// `None` if the file cannot be watched, and so counts as open until the end.
    number: Option<i32>,
    /// The run's opens for writing, less the closes.
    writers: u32,
    /// Anybody's opens for anything, less the closes.
    users: i32,
    /// Whether writers may have opened it unseen. It then counts as open until the end.
    is_uncounted: bool,
    /// How it looked at the last moment at which the run may have finished with it.
    last: Option<Stamp>,
}

/// A descriptor for writing has been closed.
pub(super) enum Close {
    Last,
    OneOfSeveral,
    /// There have been more closes than the run made opens.
    Surplus,
}

impl Watches {
    pub(super) fn events(&self) -> Option<&Arc<OwnedFd>> {
        self.events.as_ref()
    }

    pub(super) fn watches(&self, object: ObjectId) -> bool {
        self.files.contains_key(&object)
    }

    pub(super) fn has_writer(&self, object: ObjectId) -> bool {
        self.files.get(&object).is_some_and(|it| it.writers > 0)
    }

    /// `already` is the file's stamp if the writer has it open, and is not only about to.
    pub(super) fn add_writer(&mut self, object: ObjectId, spot: &Spot, already: Option<Stamp>) {
        let number = match self.files.get(&object) {
            Some(file) => {
                let number = file.number;
                // The kernel merges equal events in a row. The directory's own come between them.
                self.add(name_for(&**spot.parts().0), WatchFlags::ONLYDIR);
                number
            }
            None => [Spot::former_path, Spot::spelling]
                .into_iter()
                .find_map(|path| {
                    self.add(
                        path(spot),
                        WatchFlags::DONT_FOLLOW | WatchFlags::OPEN | WatchFlags::CLOSE,
                    )
                }),
        };
        self.by_number.extend(number.map(|number| (number, object)));
        let file = self.files.entry(object).or_insert(Watched {
            number,
            writers: 0,
            users: 0,
            is_uncounted: false,
            last: None,
        });
        file.writers += 1;
        file.users += i32::from(already.is_some());
        file.last = already;
    }

    /// For a file that is open while it lies outside the recorded directories.
    pub(super) fn lose_count(&mut self, object: ObjectId) {
        if let Some(file) = self.files.get_mut(&object).filter(|it| it.writers > 0) {
            (file.is_uncounted, file.last) = (true, None);
        }
    }

    /// The same, for one that is opened there. Nothing is noted unless it is watched already.
    pub(super) fn add_unseen_writer(&mut self, object: ObjectId) {
        self.files.entry(object).and_modify(|it| it.writers += 1);
        self.lose_count(object);
    }

    fn add(&mut self, path: PathBuf, more: WatchFlags) -> Option<i32> {
        if self.events.is_none() {
            let flags = CreateFlags::CLOEXEC | CreateFlags::NONBLOCK;
            self.events = inotify::init(flags).ok().map(Arc::new);
        }
        inotify::add_watch(self.events.as_ref()?, path, WatchFlags::CLOSE_WRITE | more).ok()
    }

    /// For an open that has failed.
    pub(super) fn withdraw_writer(&mut self, object: ObjectId) {
        (self.files.entry(object)).and_modify(|it| it.writers = it.writers.saturating_sub(1));
        self.remove_if_unused(object);
    }

    pub(super) fn note_stamp(&mut self, object: ObjectId, stamp: Option<Stamp>) {
        self.files.entry(object).and_modify(|it| it.last = stamp);
    }

    /// While anybody has the file open, a close that seemed the run's last may have been another's.
    fn remove_if_unused(&mut self, object: ObjectId) {
        let is_unused = |it: &Watched| it.writers == 0 && it.users <= 0;
        if self.files.get(&object).is_some_and(is_unused)
            && let Some(number) = self.files.remove(&object).and_then(|it| it.number)
            && let Some(events) = &self.events
        {
            self.by_number.remove(&number);
            let _ = inotify::remove_watch(events, number);
        }
    }

    pub(super) fn take_closes(&mut self) -> Vec<(ObjectId, Close)> {
        let (mut closes, mut buffer) = (Vec::new(), [MaybeUninit::uninit(); 4096]);
        let Some(events) = self.events.clone() else {
            return closes;
        };
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            let Some(&object) = self.by_number.get(&event.wd()) else {
                continue;
            };
            let close = self
                .files
                .get_mut(&object)
                .and_then(|it| it.count(event.events()));
            closes.extend(close.map(|close| (object, close)));
            self.remove_if_unused(object);
        }
        closes
    }

    /// Those that still count as open, each with its last stamp.
    pub(super) fn take_all(&mut self) -> Vec<(ObjectId, Option<Stamp>)> {
        self.by_number.clear();
        let open = self.files.drain().filter(|(_, it)| it.writers > 0);
        open.map(|(object, it)| (object, it.last)).collect()
    }
}

impl Watched {
    fn count(&mut self, event: ReadFlags) -> Option<Close> {
        self.users += i32::from(event.contains(ReadFlags::OPEN));
        self.users -=
            i32::from(event.intersects(ReadFlags::CLOSE_WRITE | ReadFlags::CLOSE_NOWRITE));
        if self.is_uncounted {
            // Any change after the first close is in doubt.
            let is_first = event.contains(ReadFlags::CLOSE_WRITE) && self.last.is_none();
            return is_first.then_some(Close::OneOfSeveral);
        }
        event.contains(ReadFlags::CLOSE_WRITE).then(|| {
            let writers = self.writers;
            self.writers = writers.saturating_sub(1);
            match writers {
                0 => Close::Surplus,
                1 => Close::Last,
                _ => Close::OneOfSeveral,
            }
        })
    }
}
