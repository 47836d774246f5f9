//! Stamping a file once the run has closed it, so that a later write is known to be another's.

use std::path::PathBuf;
use std::sync::Mutex;

use foldhash::HashSet;

use super::watches::Close;
use super::{Scribe, lock};
use crate::log::{Entry, ObjectId};
use crate::spot::Spot;

/// The files that have been closed, and have no stamp yet.
#[derive(Default)]
pub(super) struct Closed {
    waiting: HashSet<ObjectId>,
    /// Those that the thread which takes closes is reading.
    reading: HashSet<ObjectId>,
}

impl Closed {
    /// Whoever calls this is about to stamp the object, or to change it.
    pub(super) fn take_over(&mut self, object: ObjectId) {
        self.waiting.remove(&object);
        self.reading.remove(&object);
    }
}

impl Scribe {
    pub(super) fn take_closes(&mut self) {
        for (object, close) in self.watches.take_closes() {
            match close {
                Close::Last => drop(self.closed.waiting.insert(object)),
                Close::Surplus => self.push(Entry::ForeignObject(object)),
                Close::OneOfSeveral => {
                    let stamp = self.locate(object).map(|(_, found)| found.stamp(None));
                    self.watches.note_stamp(object, stamp);
                }
            }
        }
    }

    pub(super) fn stamp_closed(&mut self) {
        self.take_closes();
        for object in &self.closed.waiting | &self.closed.reading {
            self.restamp(object, None);
        }
    }

    /// Once the run has ended, a file that still counts as open is one whose close was missed.
    pub(super) fn close_all(&mut self) {
        self.stamp_closed();
        for (object, last) in self.watches.take_all() {
            self.restamp(object, None);
            let stamps = self.ledger.object(object).stamp.zip(last);
            if !stamps.is_some_and(|(now, last)| now.matches(&last)) {
                self.push(Entry::Doubted(object));
            }
        }
    }
}

/// The files are read without the lock, for which the run would otherwise wait.
pub(super) fn take_in_background(scribe: &Mutex<Scribe>) {
    let mut locked = lock(scribe);
    locked.take_closes();
    let closed = locked.closed.waiting.iter().map(|&object| {
        let name = locked.ledger.object(object).names.first();
        let path = name.map(|name| locked.ledger.path(*name).to_owned());
        (object, locked.inode_of(object), path)
    });
    let closed: Vec<_> = closed.collect();
    locked.closed.reading = std::mem::take(&mut locked.closed.waiting);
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
            _ if !locked.closed.reading.remove(&object) => {}
            Some(stamp) => locked.push(Entry::Stamped(object, stamp)),
            None => locked.restamp(object, None),
        }
    }
    let _ = locked.flush();
}
