//! The net effect of a run, for a person to read.

use std::io;
use std::path::Path;

use firn_grant::internal::enforcer::tree_order;

use crate::contents::Contents;
use crate::history::History;
use crate::ledger::Remains;
use crate::log::NameId;
use crate::record::Record;
use crate::spot::Spot;
use crate::state::{Kind, Shape, State};
use crate::survey::{Found, Standing, Survey};

pub struct Changes<'a> {
    record: &'a Record,
    history: History,
}

pub struct Changed<'a> {
    /// Real.
    pub path: &'a Path,
    pub effect: Effect,
    /// Of what the run left there, or else of what it removed.
    pub shape: Shape,
    /// The last one that changed it.
    pub program: Option<&'a Path>,
    pub since: Since,
    name: NameId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Created,
    Modified,
    Deleted,
    /// Only its time is new, or which file holds the same contents.
    Touched,
}

/// What has become of a path since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Since {
    Nothing,
    ChangedByOthers,
    RevertedByOthers,
    Undone,
}

/// One side of a difference.
pub struct Version {
    pub shape: Shape,
    pub mode: u32,
    pub size: u64,
    /// A file's contents or a link's text. `None` if that is too long, or cannot be had.
    pub bytes: Option<Vec<u8>>,
}

impl<'a> Changes<'a> {
    pub(crate) fn of(record: &'a Record, history: History) -> Self {
        Self { record, history }
    }

    /// Whether the record stops before the run's end, as a live or a killed run's does.
    pub fn is_unfinished(&self) -> bool {
        !self.history.log.ledger.has_ended
    }

    /// Whether the run had an effect, and all of that has been taken back in some way.
    pub fn are_undone(&self) -> bool {
        let ledger = &self.history.log.ledger;
        let touched = ledger.names().filter(|it| !ledger.is_untouched(*it));
        let mut effects = touched.filter_map(|name| self.describe(name)).peekable();
        effects.peek().is_some()
            && effects.all(|it| matches!(it.since, Since::Undone | Since::RevertedByOthers))
    }

    /// Whether the run has been at any path that passes `is_wanted`.
    pub fn touch(&self, is_wanted: impl Fn(&Path) -> bool) -> bool {
        let ledger = &self.history.log.ledger;
        (ledger.names()).any(|it| !ledger.is_untouched(it) && is_wanted(ledger.path(it)))
    }

    fn survey(&self) -> Survey<'_> {
        Survey {
            history: &self.history,
            vault: &self.record.vault,
        }
    }

    /// Those whose paths pass `is_wanted`. A directory comes before what it holds.
    pub fn list(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Changed<'_>> {
        let ledger = &self.history.log.ledger;
        let names = ledger.names().filter(|it| !ledger.is_untouched(*it));
        let names = names.filter(|it| is_wanted(ledger.path(*it)));
        let mut all: Vec<_> = names.filter_map(|name| self.describe(name)).collect();
        all.sort_by(|a, b| tree_order(a.path, b.path));
        all
    }

    fn describe(&self, name: NameId) -> Option<Changed<'_>> {
        let (survey, ledger) = (self.survey(), &self.history.log.ledger);
        let (path, before) = (ledger.path(name), ledger.before(name));
        let is_undone = self.history.is_reverted(name);
        let found = match is_undone {
            true => Err(io::ErrorKind::NotFound.into()),
            false => Spot::find(path),
        };
        let standing = survey.standing(name, &found);
        let is_current = matches!(standing, Standing::AsLeft | Standing::InDoubt);
        let now = found.as_ref().ok().and_then(Option::as_ref);
        let left = match ledger.remains(name) {
            Remains::Unknown if standing == Standing::AsBefore || is_undone => return None,
            _ if !is_current && !survey.had_effect(name) => return None,
            Remains::Object(stamp)
                if standing == Standing::AsBefore
                    && now.is_some_and(|(spot, it)| it.bears(&stamp, spot)) =>
            {
                return None;
            }
            Remains::Unknown => now.map(|(_, it)| it.stamp(None)),
            Remains::Nothing => None,
            Remains::Object(stamp) => Some(stamp),
        };
        let (effect, shape) = match (before, left) {
            (None, left) => (Effect::Created, left?.shape),
            (Some((_, before)), None) => (Effect::Deleted, before.shape()),
            (Some((object, before)), Some(left)) => {
                let is_alike = match now.filter(|_| is_current) {
                    Some((spot, now)) => {
                        before.is_described_as(now) && survey.has_old_contents(object, spot, now)
                    }
                    None => survey.old_stamp(object, before).matches_but_for_time(&left),
                };
                let is_alike = is_alike || (!survey.had_effect(name) && left.is_of_an_index());
                (
                    if is_alike {
                        Effect::Touched
                    } else {
                        Effect::Modified
                    },
                    left.shape,
                )
            }
        };
        let since = match standing {
            _ if is_undone => Since::Undone,
            Standing::AsBefore => Since::RevertedByOthers,
            Standing::Foreign => Since::ChangedByOthers,
            _ => Since::Nothing,
        };
        Some(Changed {
            path,
            effect,
            shape,
            program: ledger.program_of(name),
            since,
            name,
        })
    }

    /// A path before the run and now, with at most `most` bytes of each.
    pub fn versions(&self, changed: &Changed<'_>, most: u64) -> [Option<Version>; 2] {
        let survey = self.survey();
        let version = |state: &State, contents: &dyn Fn() -> Option<Contents>| Version {
            shape: state.shape(),
            mode: state.mode,
            size: state.size,
            bytes: match &state.kind {
                Kind::File if state.size <= most => {
                    contents().and_then(|it| Some(it.read(0, most).ok()?.into()))
                }
                Kind::Link(text) => Some(text.to_vec()),
                _ => None,
            },
        };
        let before = self.history.log.ledger.before(changed.name);
        let now: Found = Spot::find(changed.path).ok().flatten();
        [
            before.map(|(object, it)| version(it, &|| survey.old_contents(object))),
            now.map(|(spot, it)| version(&it, &|| Contents::at(&spot, &it).ok())),
        ]
    }
}
