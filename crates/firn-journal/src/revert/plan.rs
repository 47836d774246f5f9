//! What is to become of each recorded path.

use std::path::Path;

use firn_grant::internal::enforcer::tree_order;
use foldhash::{HashMap, HashSet};

use super::editor::Editor;
use super::{Left, Request};
use crate::git::git_directory_of;
use crate::ledger::{Altered, Ledger, Replayed};
use crate::log::{About, NameId, ObjectId};
use crate::record::Record;
use crate::spot::Spot;
use crate::state::{Inode, State};
use crate::survey::{Found, Standing, Survey};

pub(super) struct Plan<'a> {
    pub(super) survey: Survey<'a>,
    pub(super) record: &'a Record,
    pub(super) force: bool,
    /// One for each of the ledger's names.
    items: Vec<Item>,
    /// Those that were asked for. A directory comes before what it holds.
    pub(super) chosen: &'a [NameId],
    by_inode: HashMap<Inode, NameId>,
}

pub(super) struct Item {
    pub(super) standing: Standing,
    pub(super) found: Option<Seen>,
    pub(super) fate: Fate,
}

/// As much of a state as is kept for every path.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub(super) inode: Inode,
    pub(super) is_directory: bool,
    pub(super) has_other_names: bool,
}

pub(super) enum Fate {
    /// It was not asked for, or the run did not change it.
    Ignore,
    /// It is as it was, but perhaps for the time of a directory.
    Keep,
    /// The object stays, and is made as it was.
    Mend,
    /// What is there goes, and what was there is made.
    Replace,
    /// The reason is `None` where another path is named for it.
    Leave(Option<Left>),
}

impl Fate {
    pub(super) fn changes(&self) -> bool {
        matches!(self, Self::Mend | Self::Replace)
    }
}

/// The names that a request asks for, and that have not been taken back.
pub(super) fn chosen(survey: Survey<'_>, about: &About, request: &Request) -> Vec<NameId> {
    let ledger = &survey.history.log.ledger;
    let widened = |path| git_directory_of(path, about).unwrap_or(path);
    let tops: HashSet<&Path> = request.paths.iter().map(|it| widened(it)).collect();
    let is_asked = |name: &NameId| {
        tops.is_empty() || ledger.path(*name).ancestors().any(|it| tops.contains(it))
    };
    let pending = (ledger.names()).filter(|name| !survey.history.is_reverted(*name));
    let (mut chosen, rest): (Vec<_>, Vec<_>) = pending.partition(is_asked);
    let above_tops: HashSet<&Path> = tops.iter().flat_map(|it| it.ancestors()).collect();
    let comes_back = chosen
        .iter()
        .filter(|it| !rest.is_empty() && ledger.before(**it).is_some());
    let needed: HashSet<&Path> = comes_back
        .flat_map(|it| ledger.path(*it).ancestors())
        .collect();
    let stays_changed = rest.iter().filter(|it| !ledger.is_untouched(**it));
    let unfinished: HashSet<&Path> = stays_changed
        .filter_map(|it| ledger.path(*it).parent())
        .collect();
    let goes_along = |name: &NameId| {
        let path = ledger.path(*name);
        let is_missing = || !matches!(Spot::find(path), Ok(Some((_, it))) if it.is_directory());
        // With its last changed name, a directory gets its time back.
        let is_done = ledger.is_untouched(*name) && !unfinished.contains(path);
        above_tops.contains(path)
            && ledger
                .before(*name)
                .is_some_and(|(_, it)| it.is_directory())
            && (is_done || (needed.contains(path) && is_missing()))
    };
    chosen.extend(rest.iter().copied().filter(goes_along));
    chosen.sort_by(|a, b| tree_order(ledger.path(*a), ledger.path(*b)));
    chosen
}

impl<'a> Plan<'a> {
    pub(super) fn of(
        survey: Survey<'a>,
        record: &'a Record,
        editor: &Editor<'_>,
        chosen: &'a [NameId],
        force: bool,
    ) -> Self {
        let ledger = &survey.history.log.ledger;
        let mut plan = Self {
            survey,
            record,
            force,
            items: Vec::new(),
            chosen,
            by_inode: HashMap::default(),
        };
        let mut is_chosen = vec![false; ledger.names().count()];
        chosen.iter().for_each(|it| is_chosen[it.0 as usize] = true);
        for name in ledger.names() {
            let path = ledger.path(name);
            let as_it_was = |(spot, now)| (spot, editor.first_found(path).cloned().unwrap_or(now));
            let found = Spot::find(path).map(|found| found.map(as_it_was));
            let standing = survey.standing(name, &found);
            let seen = found.as_ref().ok().and_then(Option::as_ref);
            let seen = seen.map(|(_, it)| Seen {
                inode: it.inode,
                is_directory: it.is_directory(),
                has_other_names: it.has_other_names(),
            });
            let fate = match (standing, found) {
                _ if !is_chosen[name.0 as usize] => Fate::Ignore,
                (Standing::AsBefore, _) => Fate::Keep,
                (Standing::NotOurs, _) => Fate::Ignore,
                (_, Err(error)) => Fate::Leave(Some(Left::Failed(error))),
                (Standing::Foreign, _) if !force => Fate::Leave(Some(Left::Changed)),
                (_, Ok(found)) => way_back(&survey.history.log, name, &found),
            };
            plan.by_inode.extend(seen.map(|it| (it.inode, name)));
            plan.items.push(Item {
                standing,
                found: seen,
                fate,
            });
        }
        plan.heed_obstacles();
        plan
    }

    pub(super) fn ledger(&self) -> &'a Ledger {
        &self.survey.history.log.ledger
    }

    pub(super) fn item(&self, name: NameId) -> &Item {
        &self.items[name.0 as usize]
    }

    pub(super) fn item_mut(&mut self, name: NameId) -> &mut Item {
        &mut self.items[name.0 as usize]
    }

    pub(super) fn leave(&mut self, name: NameId, why: impl Into<Option<Left>>) {
        self.item_mut(name).fate = Fate::Leave(why.into());
    }

    pub(super) fn parent_of(&self, path: &Path) -> Option<NameId> {
        self.ledger().id_of(path.parent()?)
    }

    /// The very object that a path held, wherever it is now.
    pub(super) fn locate(&self, object: ObjectId, before: &State) -> Found {
        let in_tree = || Spot::find(self.ledger().path(*self.by_inode.get(&before.inode)?)).ok()?;
        let in_tree = in_tree().filter(|(_, found)| found.inode == before.inode);
        in_tree.or_else(|| self.survey.locate(object))
    }
}

/// A file is written in place only for the sake of the other names that it had. One that the run
/// gave it may lie anywhere.
fn way_back(log: &Replayed, name: NameId, found: &Found) -> Fate {
    let (ledger, is_of_an_undo) = (&log.ledger, log.number != 0);
    let (Some((object, before)), Some((_, now))) = (ledger.before(name), found) else {
        return Fate::Replace;
    };
    let object = ledger.object(object);
    let is_only_described = object.altered < Altered::Contents && !now.has_other_names();
    let stays = match before.is_directory() {
        true => now.is_directory(),
        false => {
            (before.inode, &before.kind) == (now.inode, &now.kind)
                && (before.has_other_names()
                    || object.is_uncopied()
                    || is_only_described
                    || is_of_an_undo)
        }
    };
    if stays { Fate::Mend } else { Fate::Replace }
}
