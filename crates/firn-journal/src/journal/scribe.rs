//! The one writer of a log, and what it remembers of the objects in it.

use std::io;
use std::sync::Arc;

use firn_grant::internal::recording::Identity;
use foldhash::{HashMap, HashSet};

use super::closes::Closed;
use super::saving::Loan;
use super::watches::Watches;
use crate::ledger::Ledger;
use crate::log::{About, Appender, Entry, Header, ObjectId, Time};
use crate::spot::{Directory, Spot};
use crate::state::{Inode, State};
use crate::vault::{Vault, create_private};

pub(crate) struct Scribe {
    pub(super) about: About,
    pub(crate) vault: Vault,
    /// Its log's, which is 0 for the run's own.
    pub(super) number: u32,
    pub(super) log: Appender,
    pub(crate) ledger: Ledger,
    pub(super) started: Time,
    pub(super) limit: u64,
    /// The size of the files that are saved beside the log.
    pub(super) saved_bytes: u64,
    pub(super) known: HashMap<Identity, ObjectId>,
    /// Of each object in the ledger.
    inodes: Vec<Inode>,
    /// Most changes are in the same directory as the last. It is dropped when any directory moves.
    pub(super) last_directory: Option<(Identity, Arc<Directory>)>,
    /// The files that hold work of another program, which no log has saved.
    pub(super) unrescued: HashSet<ObjectId>,
    pub(super) rescues: u32,
    pub(super) loans: Vec<Loan>,
    pub(super) watches: Watches,
    pub(super) closed: Closed,
}

impl Scribe {
    pub(crate) fn start(
        (about, vault): (&About, &Vault),
        number: u32,
        header: &Header,
        limit: u64,
    ) -> io::Result<Self> {
        let file = create_private(&vault.log(number))?;
        file.lock()?;
        Ok(Self {
            about: about.clone(),
            vault: vault.clone(),
            number,
            log: Appender::start(file, header)?,
            ledger: Ledger::default(),
            started: header.started,
            limit,
            saved_bytes: 0,
            known: HashMap::default(),
            inodes: Vec::new(),
            last_directory: None,
            unrescued: HashSet::default(),
            rescues: 0,
            loans: Vec::new(),
            watches: Watches::default(),
            closed: Closed::default(),
        })
    }

    pub(crate) fn push(&mut self, entry: Entry<'_>) {
        if let Entry::ForeignObject(object) = entry {
            self.unrescued.insert(object);
        }
        self.log.push(&entry);
        let applied = self.ledger.apply(entry, self.log.size());
        debug_assert!(applied.is_some());
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.log.flush()
    }

    pub(crate) fn end(&mut self) -> io::Result<()> {
        self.push(Entry::End);
        self.flush()
    }

    pub(super) fn usage(&self) -> u64 {
        self.log.size() + self.saved_bytes
    }

    /// One that undo is to restore.
    pub(super) fn add_original(&mut self, found: &State) -> ObjectId {
        let mut original = Box::new(found.clone());
        original.links -= u32::from(self.vault.holds(found));
        self.add(found, Some(original))
    }

    /// One that has no old state. It has no stamp yet.
    pub(super) fn add_new(&mut self, found: &State) -> ObjectId {
        self.add(found, None)
    }

    fn add(&mut self, found: &State, original: Option<Box<State>>) -> ObjectId {
        let id = self.ledger.next_object();
        self.push(Entry::Object(original));
        self.known.insert(found.identity(), id);
        self.inodes.push(found.inode);
        id
    }

    pub(super) fn inode_of(&self, object: ObjectId) -> Inode {
        self.inodes[object.0 as usize]
    }

    pub(super) fn recognise(&self, found: &State) -> Option<ObjectId> {
        let id = self.known.get(&found.identity()).copied();
        id.filter(|id| self.inode_of(*id) == found.inode)
    }

    /// Finds an object at one of its names, or else in the record.
    pub(super) fn locate(&self, object: ObjectId) -> Option<(Spot, State)> {
        let inode = self.inode_of(object);
        let names = self.ledger.object(object).names.iter();
        let named = names.filter_map(|name| Spot::find(self.ledger.path(*name)).ok()?);
        let held = std::iter::once_with(|| self.vault.find_held(inode)).flatten();
        named.chain(held).find(|(_, found)| found.inode == inode)
    }
}
