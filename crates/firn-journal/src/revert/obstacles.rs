//! The paths that must be left because of other paths.

use std::path::Path;

use foldhash::HashMap;

use super::Left;
use super::plan::{Fate, Plan};
use crate::git::{LaterWork, git_directory_of, later_work, packs_refs};
use crate::log::NameId;
use crate::spot::Spot;
use crate::survey::Standing;

impl Plan<'_> {
    pub(super) fn heed_obstacles(&mut self) {
        for &name in self.chosen {
            let obstacle = self.lost_contents(name).or_else(|| self.stranger_in(name));
            obstacle.into_iter().for_each(|why| self.leave(name, why));
        }
        self.heed_later_work_in_git();
        self.leave_dependents();
    }

    /// Each of these can give the others more to leave.
    pub(super) fn leave_dependents(&mut self) {
        loop {
            let changing = self.count_changing();
            self.keep_git_directories_whole();
            self.keep_what_cannot_move_back();
            self.keep_occupied_directories();
            if !self.force {
                self.leave_the_homeless();
            }
            if changing == self.count_changing() {
                return;
            }
        }
    }

    fn count_changing(&self) -> usize {
        let changes = |name: &&NameId| self.item(**name).fate.changes();
        self.chosen.iter().filter(changes).count()
    }

    fn lost_contents(&self, name: NameId) -> Option<Left> {
        let (object, before) = self.ledger().before(name)?;
        let is_needed =
            self.item(name).fate.changes() && self.ledger().object(object).is_uncopied();
        match is_needed.then(|| self.locate(object, before))? {
            None => Some(Left::ContentsGone),
            Some((_, now)) if self.survey.is_unwritten(object, &now) => None,
            // Such as a database that its server kept open. It is better back than gone.
            Some(_) if self.record.vault.find_held(before.inode).is_some() => None,
            Some(_) => Some(Left::ContentsChanged),
        }
    }

    pub(super) fn removes_directory(&self, name: NameId) -> bool {
        let item = self.item(name);
        matches!(item.fate, Fate::Replace) && item.found.is_some_and(|it| it.is_directory)
    }

    fn stranger_in(&self, name: NameId) -> Option<Left> {
        let found = self.item(name).found?;
        (self.removes_directory(name) && !self.force).then_some(())?;
        let directory = self.ledger().path(name);
        let inside = match Spot::needed(directory).and_then(|it| it.list(found.inode)) {
            Ok(inside) => inside,
            Err(error) => return Some(Left::Failed(error)),
        };
        let is_accounted_for = |path: &Path| {
            let item = self.ledger().id_of(path).map(|it| self.item(it));
            item.is_some_and(|it| !matches!(it.fate, Fate::Ignore | Fate::Keep | Fate::Mend))
        };
        let mut paths = inside.iter().map(|it| directory.join(it.parts().1));
        paths.find(|it| !is_accounted_for(it)).map(Left::Holds)
    }

    fn keep_occupied_directories(&mut self) {
        for &name in self.chosen.iter().rev() {
            let item = self.item(name);
            if matches!(item.fate, Fate::Leave(_))
                && item.found.is_some()
                && let Some(parent) = self.parent_of(self.ledger().path(name))
                && self.removes_directory(parent)
            {
                self.leave(parent, None);
            }
        }
    }

    fn leave_the_homeless(&mut self) {
        for &name in self.chosen {
            let (item, path) = (self.item(name), self.ledger().path(name));
            if item.fate.changes() && item.found.is_none() && !self.will_have_parent(path) {
                let parent = self.parent_of(path).map(|it| &self.item(it).fate);
                let is_named = matches!(parent, Some(Fate::Leave(_)));
                self.leave(name, (!is_named).then_some(Left::Homeless));
            }
        }
    }

    /// A directory that the run made and removed is made again for another's file that was in it.
    fn will_have_parent(&self, path: &Path) -> bool {
        let Some(parent) = self.parent_of(path) else {
            return matches!(Spot::at(path), Ok(Some(_)));
        };
        let (item, before) = (self.item(parent), self.ledger().before(parent));
        match (&item.fate, before, item.found) {
            (Fate::Replace, Some((_, before)), _) => before.is_directory(),
            (_, None, None) => self.will_have_parent(self.ledger().path(parent)),
            (_, _, found) => found.is_some_and(|it| it.is_directory),
        }
    }

    /// Otherwise the file would be in the record alone.
    fn keep_what_cannot_move_back(&mut self) {
        let ledger = self.ledger();
        for &name in self.chosen {
            let Some((object, before)) = ledger.before(name) else {
                continue;
            };
            let item = self.item(name);
            let is_elsewhere = item.found.is_none_or(|it| it.inode != before.inode);
            if matches!(item.fate, Fate::Leave(_)) && is_elsewhere && !before.is_directory() {
                for &other in &ledger.object(object).names {
                    let is_new_name = ledger.name(other).before != Some(object);
                    if is_new_name && matches!(self.item(other).fate, Fate::Replace) {
                        self.leave(other, Left::Stranded(ledger.path(name).into()));
                    }
                }
            }
        }
    }

    fn git_directories(&self) -> Vec<(&'_ Path, Vec<NameId>)> {
        let mut groups: HashMap<&Path, Vec<NameId>> = HashMap::default();
        for &name in self.chosen {
            if let Some(top) = git_directory_of(self.ledger().path(name), &self.record.about) {
                groups.entry(top).or_default().push(name);
            }
        }
        groups.into_iter().collect()
    }

    fn heed_later_work_in_git(&mut self) {
        let ledger = self.ledger();
        let groups = self.git_directories().into_iter();
        let groups: Vec<_> = groups.map(|(top, names)| (top.to_owned(), names)).collect();
        for (top, names) in groups {
            let LaterWork {
                first,
                has_index,
                has_packed_refs,
            } = later_work(&top, &self.survey.history.log);
            // A run that only refreshed the index has nothing there to take back.
            let is_due = |it: &NameId| {
                !matches!(self.item(*it).fate, Fate::Keep | Fate::Ignore)
                    && self.survey.had_effect(*it)
            };
            let is_idle = first.is_some() && !names.iter().any(is_due);
            let is_repacked = |it: &NameId| {
                self.item(*it).standing == Standing::Foreign && packs_refs(ledger.path(*it))
            };
            let is_new_object = |name: NameId| {
                let mut inside = ledger.path(name).iter().skip(top.iter().count());
                ledger.before(name).is_none() && inside.any(|it| it == "objects")
            };
            if !is_idle && (has_packed_refs || names.iter().any(is_repacked)) {
                self.leave_git_directory(&names, Left::Repacked);
            } else if let Some(later) = first.as_ref().filter(|_| !is_idle && !self.force) {
                self.leave_git_directory(&names, Left::Git(later.clone()));
            } else if first.is_some() || has_index {
                // The later work may need the run's objects, and spare ones do no harm.
                for name in names.into_iter().filter(|it| is_idle || is_new_object(*it)) {
                    self.item_mut(name).fate = Fate::Ignore;
                }
            }
        }
    }

    fn keep_git_directories_whole(&mut self) {
        let groups = self.git_directories().into_iter().map(|(_, names)| names);
        for names in groups.collect::<Vec<_>>() {
            let reason = |name: &NameId| match &self.item(*name).fate {
                Fate::Leave(why) => Some((*name, why)),
                _ => None,
            };
            let is_said =
                |(_, why): (_, &Option<Left>)| matches!(why, Some(Left::Git(_) | Left::Repacked));
            let first = names.iter().filter_map(reason).find(|it| it.1.is_some());
            let first = first.or_else(|| names.iter().find_map(reason));
            // A `.git` file is one path like any other.
            if let Some((name, _)) = first.filter(|it| !is_said(*it) && names.len() > 1) {
                self.leave_git_directory(&names, Left::Git(self.ledger().path(name).into()));
            }
        }
    }

    fn leave_git_directory(&mut self, names: &[NameId], why: Left) {
        let mut why = Some(why);
        names.iter().for_each(|name| self.leave(*name, why.take()));
    }
}
