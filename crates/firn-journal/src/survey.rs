//! Comparing a recorded path with what is there now.

use std::io;

use crate::contents::Contents;
use crate::history::History;
use crate::ledger::{Altered, Remains};
use crate::log::{NameId, ObjectId};
use crate::spot::Spot;
use crate::state::{Stamp, State};
use crate::vault::Vault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    AsBefore,
    /// As the run left it, or as an unfinished undo did.
    AsLeft,
    /// The run may have left it so, or another program.
    InDoubt,
    /// Another program has changed it.
    Foreign,
    /// It is not as before, but the run did not change it.
    NotOurs,
    /// A directory on the way to it may not be entered.
    Unreachable,
}

pub(crate) type Found = Option<(Spot, State)>;

#[derive(Clone, Copy)]
pub(crate) struct Survey<'a> {
    pub(crate) history: &'a History,
    pub(crate) vault: &'a Vault,
}

impl Survey<'_> {
    pub(crate) fn standing(self, id: NameId, found: &io::Result<Found>) -> Standing {
        let ledger = &self.history.log.ledger;
        let name = ledger.name(id);
        let unless_idle = |standing| match self.had_effect(id) {
            true => standing,
            false => Standing::NotOurs,
        };
        let Ok(found) = found else {
            return unless_idle(Standing::Unreachable);
        };
        if self.is_as_before(id, found) {
            return Standing::AsBefore;
        }
        let is_so = |remains| match (remains, found) {
            (Remains::Unknown, _) => Some(Standing::InDoubt),
            (Remains::Nothing, None) => Some(Standing::AsLeft),
            (Remains::Object(stamp), Some((spot, it))) if it.bears(&stamp, spot) => {
                Some(Standing::AsLeft)
            }
            _ => None,
        };
        let is_doubted = name.holds.is_some_and(|it| ledger.object(it).is_doubted);
        let by_run = || match is_so(ledger.remains(id)).filter(|_| !name.is_foreign)? {
            _ if ledger.is_untouched(id) && self.history.halfway(id).is_none() => None,
            _ if is_doubted => Some(Standing::InDoubt),
            standing => Some(standing),
        };
        let by_step = || self.history.halfway(id).and_then(is_so);
        by_run()
            .or_else(by_step)
            .unwrap_or_else(|| unless_idle(Standing::Foreign))
    }

    /// Whether the run may have left it otherwise than it found it. A program can make a file fit
    /// any stamp, but it cannot keep a file's time through a write without setting that.
    pub(crate) fn had_effect(self, id: NameId) -> bool {
        let ledger = &self.history.log.ledger;
        let name = ledger.name(id);
        let (Remains::Object(left), Some((old, before))) = (ledger.remains(id), ledger.before(id))
        else {
            return name.is_moving || name.holds.is_some() || name.before.is_some();
        };
        let Some(object) = name.holds.map(|it| ledger.object(it)) else {
            return true;
        };
        let is_unwritten = name.holds == name.before
            && (object.altered < Altered::Contents || !object.is_described);
        let is_credible = !object.is_doubted && (is_unwritten || left.is_of_an_index());
        let is_as_it_was = || is_credible && self.old_stamp(old, before).matches(&left);
        !ledger.is_untouched(id) && !is_as_it_was()
    }

    pub(crate) fn old_stamp(self, object: ObjectId, original: &State) -> Stamp {
        let contents = original
            .is_file()
            .then(|| self.old_contents(object))
            .flatten();
        original.stamp(contents.and_then(|it| it.sample().ok()))
    }

    fn is_as_before(self, id: NameId, found: &Found) -> bool {
        let ledger = &self.history.log.ledger;
        let (Some((object, before)), Some((spot, now))) = (ledger.before(id), found) else {
            return ledger.name(id).before.is_none() && found.is_none();
        };
        let is_linked_alike =
            before.inode == now.inode || !(before.has_other_names() || now.has_other_names());
        is_linked_alike && self.is_like_before(object, spot, now)
    }

    /// Whether it is as the object was, be it that very one or not.
    pub(crate) fn is_like_before(self, id: ObjectId, spot: &Spot, now: &State) -> bool {
        let object = self.history.log.ledger.object(id);
        object.original.as_ref().is_some_and(|before| {
            // Unless the run has set it, the time of a directory or a pipe follows ordinary use.
            let is_timed = before.stamp(None).modified.is_some() || object.altered != Altered::No;
            before.is_described_as(now)
                && (before.modified == now.modified || !is_timed)
                && self.has_old_contents(id, spot, now)
        })
    }

    /// It compares bytes, as a program could craft a file to fit a stamp.
    pub(crate) fn has_old_contents(self, id: ObjectId, spot: &Spot, now: &State) -> bool {
        let object = self.history.log.ledger.object(id);
        let Some(before) = object.original.as_ref().filter(|it| it.is_file()) else {
            return true;
        };
        if object.is_uncopied() && before.inode == now.inode {
            return self.is_unwritten(id, now);
        }
        let is_equal = |old: Contents| Contents::at(spot, now).and_then(|it| it.equals(&old));
        let old = (before.size == now.size).then(|| self.old_contents(id));
        now.is_file()
            && old
                .flatten()
                .is_some_and(|it| is_equal(it).unwrap_or(false))
    }

    pub(crate) fn old_contents(self, id: ObjectId) -> Option<Contents> {
        let itself = || {
            self.locate(id)
                .and_then(|(spot, it)| Contents::at(&spot, &it).ok())
        };
        let saved = self.vault.saved(&self.history.log, id).ok()?;
        saved.or_else(itself)
    }

    /// Finds an object in the record, or where the run left it. A later run and its undo may have
    /// put a copy there.
    pub(crate) fn locate(self, id: ObjectId) -> Found {
        let ledger = &self.history.log.ledger;
        let object = ledger.object(id);
        let inode = object.original.as_ref()?.inode;
        let is_it = |(spot, found): &(Spot, State)| {
            let is_copy = || object.stamp.is_some_and(|it| found.bears(&it, spot));
            found.inode == inode || (object.is_uncopied() && is_copy())
        };
        let named = object.names.iter();
        let mut named = named.filter_map(|name| Spot::find(ledger.path(*name)).ok()?);
        let mut held = [Some(inode), self.history.successor(id)]
            .into_iter()
            .flatten();
        held.find_map(|it| self.vault.find_held(it))
            .or_else(|| named.find(is_it))
    }

    /// Whether nothing but the run has changed the object itself, which is `now`.
    pub(crate) fn is_intact(self, id: ObjectId, now: &State) -> bool {
        let object = self.history.log.ledger.object(id);
        let is_as_before = object
            .original
            .as_ref()
            .is_some_and(|it| it.is_described_as(now));
        let is_as_left = !object.is_foreign && object.stamp.is_none_or(|it| it.describes(now));
        let is_torn = self.history.can_mend_torn(id, now);
        (is_as_before || is_as_left || is_torn) && self.is_unwritten(id, now)
    }

    /// The same, for its contents alone.
    pub(crate) fn is_unwritten(self, id: ObjectId, now: &State) -> bool {
        let object = self.history.log.ledger.object(id);
        let is_like = |it: &Stamp| (it.size, it.modified) == (now.size, now.stamp(None).modified);
        let Some(before) = &object.original else {
            return false;
        };
        let may_be_as_left =
            !object.is_foreign && (!object.is_uncopied() || before.size == now.size);
        is_like(&before.stamp(None))
            || self.history.can_mend_torn(id, now)
            || (may_be_as_left && object.stamp.as_ref().is_none_or(is_like))
    }
}
