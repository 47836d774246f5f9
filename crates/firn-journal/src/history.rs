//! One log of a record, with what later undos and redos have made of its paths.

use std::fs;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::error::{Context, Error};
use crate::ledger::{Altered, Remains, Replayed, Saved};
use crate::log::{NameId, ObjectId, Subject};
use crate::record::Record;
use crate::state::{Inode, State};
use crate::vault::Vault;

pub(crate) struct History {
    pub(crate) log: Replayed,
    /// For each of its names, whether that has been taken back.
    is_reverted: Vec<bool>,
    /// How a step that did not finish with a name has left it.
    halfway: HashMap<NameId, Remains>,
    /// The names that an undo found so. Its redo makes them so again.
    were_halfway: HashSet<NameId>,
    /// The copy of an object that a redo found in its place, and so holds in its stead.
    successors: HashMap<ObjectId, Inode>,
    /// The files that a step was changing in place when it stopped.
    torn: HashSet<Inode>,
    /// The directories that such steps opened up or wrote in, as they were before.
    pub(crate) disturbed: HashMap<Box<Path>, State>,
    /// Whether the last attempt to take this log back did not finish.
    pub(crate) is_interrupted: bool,
    /// The number of the record's last log.
    pub(crate) last: u32,
}

/// The numbers of a record's undos and redos, in order.
pub(crate) fn steps_in(vault: &Vault) -> Result<Vec<u32>, Error> {
    let mut numbers = Vec::new();
    for number in 1.. {
        let log = vault.log(number);
        match fs::exists(&log).to("read", &log)? {
            true => numbers.push(number),
            false => break,
        }
    }
    Ok(numbers)
}

impl History {
    pub(crate) fn of(record: &Record, number: u32) -> Result<Self, Error> {
        let read = |number| Replayed::read(&record.vault.log(number), number, &record.about);
        let cut = || Error::damaged(&record.vault.log(number), "its beginning is cut off");
        let log = read(number)?.ok_or_else(cut)?;
        let mut history = Self {
            is_reverted: log.ledger.names().map(|_| false).collect(),
            log,
            halfway: HashMap::default(),
            were_halfway: HashSet::default(),
            successors: HashMap::default(),
            torn: HashSet::default(),
            disturbed: HashMap::default(),
            is_interrupted: false,
            last: number,
        };
        for later in steps_in(&record.vault)?
            .into_iter()
            .filter(|it| *it > number)
        {
            history.last = later;
            read(later)?.inspect(|step| history.follow(step));
        }
        Ok(history)
    }

    fn follow(&mut self, step: &Replayed) {
        let (own, theirs) = (&self.log.ledger, &step.ledger);
        let reverts = match step.header.subject {
            Subject::Redo(undo) => undo == self.log.number,
            _ => self.log.number == 0,
        };
        let reapplies = !reverts && self.log.number == 0;
        if reverts {
            self.were_halfway.extend(self.halfway.keys());
        }
        for changed in theirs.names().filter(|name| !theirs.is_untouched(*name)) {
            let Some(name) = own.id_of(theirs.path(changed)) else {
                continue;
            };
            self.is_reverted[name.0 as usize] &= !reapplies;
            let (before, left) = (theirs.before(changed), theirs.remains(changed));
            if let Some(((object, ours), (_, found))) = own.before(name).zip(before)
                && ours.inode != found.inode
                && ours.stamp(None).matches(&found.stamp(None))
                && reapplies
            {
                self.successors.insert(object, found.inode);
            }
            // A directory that only got its time back may still be another's.
            let is_as_found = matches!((before, left), (Some((_, it)), Remains::Object(left))
                if it.is_directory() && left.matches(&it.stamp(None)));
            if is_as_found {
                continue;
            }
            self.halfway.insert(name, left);
            // What is done to a file in place shows at its other names.
            if let Some((object, ours)) = own.before(name)
                && let Some(changed) = theirs.name(changed).holds.map(|it| theirs.object(it))
                && changed
                    .original
                    .as_ref()
                    .is_some_and(|it| it.inode == ours.inode)
                && changed.altered != Altered::No
            {
                let others = own.object(object).names.iter();
                let left = changed.stamp.map_or(Remains::Unknown, Remains::Object);
                let unknown_to_it = others.filter(|it| theirs.id_of(own.path(**it)).is_none());
                self.halfway.extend(unknown_to_it.map(|it| (*it, left)));
            }
        }
        for name in theirs.settled.iter().filter_map(|path| own.id_of(path)) {
            let left = theirs.id_of(own.path(name)).map(|it| theirs.remains(it));
            match left.filter(|_| reapplies && self.were_halfway.contains(&name)) {
                Some(left) => self.halfway.insert(name, left),
                None => self.halfway.remove(&name),
            };
            if reverts || reapplies {
                self.is_reverted[name.0 as usize] = reverts;
            }
        }
        let objects = theirs.objects().map(|it| theirs.object(it));
        for object in objects.filter(|it| it.altered != Altered::No) {
            match (&object.original, object.stamp) {
                (Some(file), None) => drop(self.torn.insert(file.inode)),
                (Some(file), Some(_)) => drop(self.torn.remove(&file.inode)),
                (None, _) => {}
            }
        }
        self.is_interrupted = reverts && !theirs.has_ended;
        if theirs.has_ended {
            return self.disturbed.clear();
        }
        for name in theirs.names() {
            if let Some((_, before)) = theirs.before(name).filter(|(_, it)| it.is_directory()) {
                let path = theirs.path(name).into();
                self.disturbed.entry(path).or_insert_with(|| before.clone());
            }
        }
    }

    pub(crate) fn is_reverted(&self, name: NameId) -> bool {
        self.is_reverted[name.0 as usize]
    }

    pub(crate) fn halfway(&self, name: NameId) -> Option<Remains> {
        self.halfway.get(&name).copied()
    }

    /// Whether a step has left this file half changed, and the log has what it held.
    pub(crate) fn can_mend_torn(&self, object: ObjectId, now: &State) -> bool {
        self.torn.contains(&now.inode) && self.log.ledger.object(object).saved.is_some()
    }

    pub(crate) fn successor(&self, object: ObjectId) -> Option<Inode> {
        self.successors.get(&object).copied()
    }

    /// The log checks itself, and this checks the copies beside it.
    pub(crate) fn verify(&self, vault: &Vault) -> Result<(), Error> {
        for object in self.log.ledger.objects() {
            let Some(Saved::Copy { size, sample }) = self.log.ledger.object(object).saved else {
                continue;
            };
            let copy = vault.saved(&self.log, object).ok().flatten();
            if !copy.is_some_and(|it| it.size() == size && it.sample().ok() == Some(sample)) {
                let file = vault.copy(self.log.number, object).former_path();
                return Err(Error::damaged(&file, "it is not the copy that was saved"));
            }
        }
        Ok(())
    }
}
