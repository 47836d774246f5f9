//! Files that come back themselves, and not as copies: those that were never copied, and those that
//! have other names.

use std::io;
use std::path::Path;

use foldhash::{HashMap, HashSet};
use rustix::fs::Access;
use rustix::io::Errno;

use super::plan::Fate;
use super::restore::Restorer;
use crate::contents::Contents;
use crate::ledger::Altered;
use crate::log::{NameId, ObjectId};
use crate::spot::{Spot, walk};
use crate::state::{Inode, State};
use crate::survey::Standing;
use crate::vault::copy_whole;

impl Restorer<'_> {
    /// Has the record hold the object that a name is to get, out of reach of the removals.
    pub(super) fn gather(&mut self, name: NameId) -> io::Result<()> {
        let (ledger, item) = (self.plan.ledger(), self.plan.item(name));
        let Some((object, before)) = ledger.before(name) else {
            return Ok(());
        };
        let is_uncopied = ledger.object(object).is_uncopied();
        if matches!(item.fate, Fate::Replace)
            && (is_uncopied || before.has_other_names())
            && !self.gathered.contains(&object)
            && let Some((spot, found)) = self.plan.locate(object, before)
            && (is_uncopied || self.plan.survey.is_intact(object, &found))
        {
            let held = self.plan.record.vault.held(before.inode);
            match spot.link_as(&held) {
                Err(_) if held.look()?.is_some() => {}
                Err(_) if is_uncopied => {
                    hold_copy(&self.editor.read(&spot, &found)?, &found, &held)?
                }
                Err(_) => return Ok(()),
                Ok(()) => {}
            }
            self.gathered.insert(object);
        }
        Ok(())
    }

    pub(super) fn gathered_inodes(&self) -> HashSet<Inode> {
        let original = |it: &ObjectId| self.plan.ledger().object(*it).original.as_ref();
        let originals = self.gathered.iter().filter_map(original);
        originals.map(|it| it.inode).collect()
    }

    /// Finds a name that stays, for each object that is to get more.
    pub(super) fn find_first_names(&mut self) {
        let (ledger, vault) = (self.plan.ledger(), &self.plan.record.vault);
        let mut wanted = HashMap::default();
        for name in ledger.names() {
            let shared = ledger.before(name).filter(|(_, it)| it.has_other_names());
            let (Some((object, before)), item) = (shared, self.plan.item(name)) else {
                continue;
            };
            let is_held = || {
                vault
                    .find_held(before.inode)
                    .is_some_and(|it| it.1.inode == before.inode)
            };
            // An earlier undo may have put back a copy.
            let is_back = || {
                let found = Spot::find(ledger.path(name)).ok().flatten();
                found.is_some_and(|(spot, it)| self.plan.survey.is_like_before(object, &spot, &it))
            };
            if item.standing == Standing::AsBefore
                || (self.plan.survey.history.is_reverted(name) && is_back())
                || matches!(item.fate, Fate::Mend)
            {
                self.placed.insert(object, ledger.path(name).into());
            } else if item.fate.changes() && !is_held() {
                wanted.insert(before.inode, (name, object, before));
            }
        }
        wanted.retain(|_, (_, object, _)| !self.placed.contains_key(object));
        // A record on another file system holds no link, so only a search finds the other names.
        for tree in &self.plan.record.about.trees {
            if wanted.is_empty() {
                return;
            }
            let _ = walk(tree, |path, spot, found| {
                let stays = |it| !self.plan.item(it).fate.changes();
                if ledger.id_of(path).is_none_or(stays)
                    && let Some((name, object, before)) = wanted.remove(&found.inode)
                    && self.plan.survey.is_intact(object, &found)
                {
                    self.place_at(path, name, (object, before));
                }
                let goes_on = found.is_directory() && !wanted.is_empty();
                if goes_on {
                    let _ = self.editor.open_up(path, Access::READ_OK | Access::EXEC_OK);
                }
                io::Result::Ok(goes_on && spot.may_be_listed())
            });
        }
    }

    fn place_at(&mut self, path: &Path, name: NameId, (object, before): (ObjectId, &State)) {
        match self.mend(path, object, before) {
            Ok(()) => drop(self.placed.insert(object, path.into())),
            Err(error) => self.fail(name, error),
        }
    }

    /// An undo may have changed a file for the sake of names that no log knows.
    pub(super) fn mend_borrowed(&mut self) {
        let ledger = self.plan.ledger();
        let befores = ledger.names().filter_map(|it| ledger.name(it).before);
        let mut known: HashSet<_> = befores.collect();
        for &name in self.plan.chosen {
            let item = self.plan.item(name);
            if let Some(object) = ledger.name(name).holds
                && let Some(before) = &ledger.object(object).original
                && ledger.object(object).altered != Altered::No
                && item.fate.changes()
                && item.found.is_some_and(|it| it.inode == before.inode)
                && known.insert(object)
                && let Err(error) = self.mend(ledger.path(name), object, before)
            {
                self.fail(name, error);
            }
        }
    }

    /// The record gives up its link to a file that is back under all its names.
    pub(super) fn release(&mut self) {
        let (ledger, vault) = (self.plan.ledger(), &self.plan.record.vault);
        let is_due = |name: &NameId| {
            matches!(self.plan.item(*name).fate, Fate::Ignore | Fate::Leave(_))
                && !self.plan.survey.history.is_reverted(*name)
                && !ledger.is_untouched(*name)
        };
        let due = ledger.names().filter(is_due);
        let wanted: HashSet<_> = due.filter_map(|name| ledger.name(name).before).collect();
        for &name in self.plan.chosen {
            let was_shared = self
                .plan
                .item(name)
                .found
                .is_some_and(|it| it.has_other_names);
            if let Some((object, before)) = ledger.before(name)
                && (was_shared || self.gathered.contains(&object))
                && let Ok(Some((_, found))) = Spot::find(ledger.path(name))
                && before.inode == found.inode
                && self.editor.note(ledger.path(name)).is_ok()
                && vault.holds(&found)
                && !wanted.contains(&object)
            {
                let _ = vault.held(found.inode).remove(false);
            }
        }
    }
}

/// Where no link can be made. It has its name only once it is whole.
fn hold_copy(contents: &Contents, found: &State, held: &Spot) -> io::Result<()> {
    // The log has the attributes, which the record's file system may not support.
    let mut found = found.clone();
    found.attributes = None;
    let draft = held.parts().0.spot("draft");
    let _ = draft.remove(false);
    copy_whole(contents, &draft)?;
    found.apply(&draft, &draft.look()?.ok_or(Errno::NOENT)?)?;
    let ((directory, old), (_, new)) = (draft.parts(), held.parts());
    Ok(rustix::fs::renameat(directory, old, directory, new)?)
}
