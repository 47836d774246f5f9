//! Carrying out a plan: first what is to go, from the bottom up, and then what is to come back.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use rustix::fs::{Access, Mode};
use rustix::io::Errno;

use super::directories;
use super::displace::Displaced;
use super::editor::Editor;
use super::plan::{Fate, Plan};
use super::{Left, Report};
use crate::git::git_directory_of;
use crate::log::{NameId, ObjectId};
use crate::spot::{Spot, walk};
use crate::state::{Inode, State};
use crate::survey::Standing;

pub(super) struct Restorer<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) editor: Editor<'a>,
    displaced: Displaced<'a>,
    /// The objects that are to come back themselves, and that the record now holds.
    pub(super) gathered: HashSet<ObjectId>,
    /// Where each object that had several names has its first again.
    pub(super) placed: HashMap<ObjectId, PathBuf>,
    /// Set once the disk is full, since each further step would leave one more path half done.
    full: Option<io::ErrorKind>,
    is_complete: bool,
    outdated: Vec<PathBuf>,
}

pub(super) fn carry_out<'a>(plan: Plan<'a>, editor: Editor<'a>) -> Report {
    let chosen = plan.chosen;
    let mut restorer = Restorer {
        displaced: Displaced::new(plan.record, editor.number),
        plan,
        editor,
        gathered: HashSet::default(),
        placed: HashMap::default(),
        full: None,
        is_complete: true,
        outdated: Vec::new(),
    };
    restorer.each(chosen.iter(), Restorer::displace);
    restorer.each(chosen.iter(), Restorer::gather);
    restorer.plan.leave_dependents();
    restorer.find_first_names();
    restorer.mend_borrowed();
    let moving = restorer.gathered_inodes();
    restorer.each(chosen.iter().rev(), |it, name| {
        it.clear_early(name, &moving)
    });
    restorer.each(chosen.iter(), Restorer::bring_back);
    restorer.release();
    restorer.finish()
}

impl Restorer<'_> {
    fn each<'n>(
        &mut self,
        names: impl Iterator<Item = &'n NameId>,
        step: impl Fn(&mut Self, NameId) -> io::Result<()>,
    ) {
        for &name in names {
            if !self.plan.item(name).fate.changes() {
                continue;
            }
            let stepped = self
                .full
                .map_or_else(|| step(self, name), |it| Err(it.into()));
            stepped.err().into_iter().for_each(|it| self.fail(name, it));
        }
    }

    pub(super) fn fail(&mut self, name: NameId, error: io::Error) {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        let is_full = matches!(error.kind(), StorageFull | QuotaExceeded);
        self.full = self.full.or(is_full.then_some(error.kind()));
        self.is_complete = false;
        self.plan.leave(name, Left::Failed(error));
    }

    fn displace(&mut self, name: NameId) -> io::Result<()> {
        let ledger = self.plan.ledger();
        let is_brought = ledger
            .name(name)
            .holds
            .is_some_and(|it| ledger.object(it).is_brought);
        match is_brought || self.plan.item(name).standing == Standing::Foreign {
            true => self.displaced.keep(ledger.path(name)),
            false => Ok(()),
        }
    }

    /// A file that only makes way for another stays until then.
    fn clear_early(&mut self, name: NameId, moving: &HashSet<Inode>) -> io::Result<()> {
        let goes_early = self.plan.item(name).found.is_some_and(|it| {
            it.is_directory
                || moving.contains(&it.inode)
                || self.plan.ledger().before(name).is_none()
        });
        if goes_early { self.clear(name) } else { Ok(()) }
    }

    fn clear(&mut self, name: NameId) -> io::Result<()> {
        let (item, path) = (self.plan.item(name), self.plan.ledger().path(name));
        let (Fate::Replace, Some(found)) = (&item.fate, item.found) else {
            return Ok(());
        };
        if found.is_directory && self.plan.force {
            self.displace_all_in(path)?;
        }
        self.editor.remove(path, found.is_directory)?;
        self.plan.item_mut(name).found = None;
        Ok(())
    }

    fn displace_all_in(&mut self, directory: &Path) -> io::Result<()> {
        let mut inside: Vec<(PathBuf, bool)> = Vec::new();
        walk(directory, |path, _, found| {
            inside.push((path.into(), found.is_directory()));
            self.editor
                .open_up(path, Access::READ_OK | Access::EXEC_OK)?;
            self.displaced.keep(path).and(Ok(true))
        })?;
        let mut deepest_first = inside.iter().rev();
        deepest_first.try_for_each(|(path, is_directory)| self.editor.remove(path, *is_directory))
    }

    fn bring_back(&mut self, name: NameId) -> io::Result<()> {
        let (ledger, item) = (self.plan.ledger(), self.plan.item(name));
        let (path, Some((object, before))) = (ledger.path(name), ledger.before(name)) else {
            return Ok(());
        };
        match item.fate {
            Fate::Mend if before.is_directory() => return Ok(()),
            Fate::Mend => return self.mend(path, object, before),
            _ => {}
        }
        let successor = item.found.map(|it| self.plan.record.vault.held(it.inode));
        self.clear(name)?;
        self.make_parents(path)?;
        let made = self.make(name, object, before);
        if let (Err(_), Some(held)) = (&made, successor) {
            // Better what the run left than nothing.
            let _ = self.editor.link(&held.former_path(), path);
        }
        made
    }

    fn make_parents(&mut self, path: &Path) -> io::Result<()> {
        let parent = path.parent().filter(|it| self.plan.record.about.covers(it));
        let (None, Some(parent)) = (Spot::at(path)?, parent) else {
            return Ok(());
        };
        self.make_parents(parent)?;
        if self.plan.force && Spot::find(parent)?.is_some() {
            self.displaced.keep(parent)?;
            self.editor.remove(parent, false)?;
        }
        (self.editor).make_directory(parent, Mode::from_raw_mode(0o777))
    }

    fn make(&mut self, name: NameId, object: ObjectId, before: &State) -> io::Result<()> {
        let (ledger, vault) = (self.plan.ledger(), &self.plan.record.vault);
        let path = ledger.path(name);
        if before.is_directory() {
            return self.editor.make_directory(path, Mode::RWXU);
        }
        if let Some(first) = self.placed.get(&object) {
            return self.editor.link(first, path);
        }
        let survey = self.plan.survey;
        let held = vault
            .find_held(before.inode)
            .filter(|_| self.gathered.contains(&object));
        let is_outdated = held
            .as_ref()
            .is_some_and(|(_, it)| !survey.is_unwritten(object, it));
        // With a name that it did not have before, the file would be shared with that one. What
        // another program has done to it is not undone, as that would show at its other names.
        let itself = held.as_ref().filter(|(_, found)| {
            (before.has_other_names() || found.links == 1)
                && (is_outdated || survey.is_intact(object, found))
        });
        if itself.is_none_or(|(it, _)| self.editor.link(&it.former_path(), path).is_err()) {
            let model = held
                .as_ref()
                .filter(|_| is_outdated)
                .map_or(before, |(_, it)| it);
            let contents = match (vault.saved(&survey.history.log, object)?, &held) {
                (None, Some((spot, found))) if before.is_file() => {
                    Some(self.editor.read(spot, found)?)
                }
                (None, None) if before.is_file() => return Err(Errno::NOENT.into()),
                (saved, _) => saved,
            };
            self.editor.make(path, model, contents.as_ref())?;
        } else if !is_outdated {
            self.mend(path, object, before)?;
        }
        self.outdated.extend(is_outdated.then(|| path.into()));
        if before.has_other_names() {
            self.placed.insert(object, path.into());
        }
        Ok(())
    }

    pub(super) fn mend(&mut self, path: &Path, object: ObjectId, before: &State) -> io::Result<()> {
        let survey = self.plan.survey;
        let (spot, found) = Spot::find(path)?.ok_or(Errno::NOENT)?;
        let saved = survey.vault.saved(&survey.history.log, object)?;
        let contents = saved.filter(|_| !survey.has_old_contents(object, &spot, &found));
        self.editor.mend(path, before, contents.as_ref())
    }

    fn finish(mut self) -> Report {
        let (ledger, about) = (self.plan.ledger(), &self.plan.record.about);
        let mut report = Report {
            was_cut_short: !ledger.has_ended,
            outdated: std::mem::take(&mut self.outdated),
            ..Report::default()
        };
        for (path, error) in directories::close_up(&self.plan, &mut self.editor) {
            match ledger.id_of(&path) {
                Some(name) => self.fail(name, error),
                None => report.left.push((path, Left::Failed(error))),
            }
        }
        // What not even force brings back must not stand for ever before the earlier runs.
        let has_failed =
            |it: &NameId| matches!(self.plan.item(*it).fate, Fate::Leave(Some(Left::Failed(_))));
        let gives_up = self.plan.force && !self.plan.chosen.iter().any(has_failed);
        let survey = self.plan.survey;
        for &name in self.plan.chosen {
            let (item, path) = (self.plan.item_mut(name), ledger.path(name));
            let is_left = matches!(item.fate, Fate::Leave(_));
            if let Fate::Leave(why) = &mut item.fate
                && let Some(why) = why.take()
            {
                let whole = git_directory_of(path, about)
                    .filter(|_| matches!(why, Left::Git(_) | Left::Repacked));
                report.left.push((whole.unwrap_or(path).into(), why));
            }
            let is_directory = item.found.is_some_and(|it| it.is_directory);
            if item.fate.changes() && (!is_directory || survey.had_effect(name)) {
                report.restored += 1;
                let is_doubted = item.standing == Standing::InDoubt;
                report.doubted.extend(is_doubted.then(|| path.into()));
            }
            if !is_left || gives_up {
                self.editor.settle(path);
            }
        }
        report.displaced = self.displaced.finish();
        if let Err(error) = self.editor.finish(self.is_complete) {
            let record = self.plan.record.vault.path();
            report.left.push((record.into(), Left::Failed(error)));
        }
        report
    }
}
