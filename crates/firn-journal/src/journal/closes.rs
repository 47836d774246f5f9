//! Learning when the run has closed a file, so that a later write is known to be another's.
//!
//! No write passes the journal, only the open. inotify tells of each close but not whose it was, so
//! the closes are counted against the run's opens.

use std::collections::hash_map::Entry as Slot;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::{Scribe, lock};
use crate::log::{Entry, ObjectId};
use crate::spot::{Spot, name_for};
use crate::state::Stamp;

#[derive(Default)]
pub(super) struct Closes {
    events: Option<Arc<OwnedFd>>,
    open: HashMap<ObjectId, Open>,
    watched: HashMap<i32, ObjectId>,
    /// Those that have been closed, and that nobody has looked at since.
    unstamped: HashSet<ObjectId>,
    /// The same, while the thread that takes closes is reading them.
    reading: HashSet<ObjectId>,
}

struct Open {
    /// `None` if the file cannot be watched, and so counts as open until the end.
    watch: Option<i32>,
    count: u32,
    /// How it looked at the last moment at which the run may have finished with it.
    last: Option<Stamp>,
}

impl Closes {
    pub(super) fn events(&self) -> Option<&Arc<OwnedFd>> {
        self.events.as_ref()
    }

    pub(super) fn awaits(&self, object: ObjectId) -> bool {
        self.open.contains_key(&object)
    }

    /// Whoever calls this is about to stamp the object, or to change it.
    pub(super) fn take_over(&mut self, object: ObjectId) {
        self.unstamped.remove(&object);
        self.reading.remove(&object);
    }

    pub(super) fn count_off(&mut self, object: ObjectId) {
        let Slot::Occupied(mut open) = self.open.entry(object) else {
            return;
        };
        open.get_mut().count -= 1;
        if open.get().count == 0
            && let Some((watch, events)) = open.remove().watch.zip(self.events.as_ref())
        {
            self.watched.remove(&watch);
            let _ = inotify::remove_watch(events, watch);
        }
    }

    /// Each object, once for each of its closes.
    fn read(&self) -> Vec<ObjectId> {
        let (mut closed, mut buffer) = (Vec::new(), [MaybeUninit::uninit(); 4096]);
        let Some(events) = &self.events else {
            return closed;
        };
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            let is_close = event.events().contains(ReadFlags::CLOSE_WRITE);
            closed.extend(self.watched.get(&event.wd()).filter(|_| is_close));
        }
        closed
    }
}

impl Scribe {
    pub(super) fn await_close(&mut self, object: ObjectId, spot: &Spot, last: Option<Stamp>) {
        let Closes {
            events,
            open,
            watched,
            ..
        } = &mut self.closes;
        if events.is_none() {
            let flags = CreateFlags::CLOEXEC | CreateFlags::NONBLOCK;
            *events = inotify::init(flags).ok().map(Arc::new);
        }
        let add = |path, more| {
            let flags = WatchFlags::CLOSE_WRITE | more;
            inotify::add_watch(events.as_ref()?, path, flags).ok()
        };
        match open.entry(object) {
            Slot::Occupied(mut open) => {
                // The kernel merges equal events in a row. The directory's own come between them.
                add(name_for(&**spot.parts().0), WatchFlags::ONLYDIR);
                (open.get_mut().count, open.get_mut().last) = (open.get().count + 1, None);
            }
            Slot::Vacant(vacant) => {
                let mut paths = [Spot::former_path, Spot::spelling].into_iter();
                let watch = paths.find_map(|path| add(path(spot), WatchFlags::DONT_FOLLOW));
                let count = 1;
                watched.extend(watch.map(|watch| (watch, object)));
                vacant.insert(Open { watch, count, last });
            }
        }
    }

    pub(super) fn take_closes(&mut self) {
        for object in self.closes.read() {
            self.note_close(object);
        }
    }

    fn note_close(&mut self, object: ObjectId) {
        self.closes.count_off(object);
        if !self.closes.awaits(object) {
            self.closes.unstamped.insert(object);
            return;
        }
        let last = self.locate(object).map(|(_, found)| found.stamp(None));
        (self.closes.open.entry(object)).and_modify(|open| open.last = last);
    }

    /// Once the run has ended, a file that still counts as open is one whose close was missed.
    pub(super) fn close_all(&mut self) {
        self.take_closes();
        for object in &self.closes.unstamped | &self.closes.reading {
            self.restamp(object, None);
        }
        for (object, Open { last, .. }) in std::mem::take(&mut self.closes.open) {
            self.restamp(object, None);
            let stamps = self.ledger.object(object).stamp.zip(last);
            if !stamps.is_some_and(|(now, last)| now.matches(&last)) {
                self.push(Entry::Doubted(object));
            }
        }
        self.closes.watched.clear();
    }
}

/// The files are read without the lock, for which the run would otherwise wait.
pub(super) fn take_in_background(scribe: &Mutex<Scribe>) {
    let mut locked = lock(scribe);
    locked.take_closes();
    let closed = locked.closes.unstamped.iter().map(|&object| {
        let name = locked.ledger.object(object).names.first();
        let path = name.map(|name| locked.ledger.path(*name).to_owned());
        (object, locked.inode_of(object), path)
    });
    let closed: Vec<_> = closed.collect();
    locked.closes.reading = std::mem::take(&mut locked.closes.unstamped);
    drop(locked);
    let read = |(object, inode, path): (_, _, Option<PathBuf>)| {
        let found = path.and_then(|path| Spot::find(&path).ok()?);
        let found = found.filter(|(_, found)| found.inode == inode);
        (object, found.map(|(spot, found)| found.stamp_at(&spot)))
    };
    let stamps: Vec<_> = closed.into_iter().map(read).collect();
    let mut locked = lock(scribe);
    for (object, stamp) in stamps {
        match stamp {
            _ if !locked.closes.reading.remove(&object) => {}
            Some(stamp) => locked.push(Entry::Stamped(object, stamp)),
            None => locked.restamp(object, None),
        }
    }
    let _ = locked.flush();
}
