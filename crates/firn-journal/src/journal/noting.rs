//! Looking at a path before it changes: what it held at first, and whether others have been at it.

use std::path::Path;

use firn_grant::internal::recording::{Identity, Target};
use rustix::io::Errno;

use super::{Scribe, Unrecorded};
use crate::log::{Entry, NameId, ObjectId};
use crate::spot::Spot;
use crate::state::State;

/// A path as it stands.
pub(super) struct Sight<'a> {
    pub(super) path: &'a Path,
    pub(super) spot: Spot,
    pub(super) found: Option<State>,
}

impl Scribe {
    /// It is an error if the path no longer leads where it led the enforcer.
    pub(super) fn sight<'a>(&mut self, target: &'a Target) -> Result<Sight<'a>, Unrecorded> {
        let path = target.path().ok_or(Errno::XDEV)?;
        let spot = match target {
            Target::Entry { directory, .. } => self.spot_in(*directory, path)?,
            _ => Spot::at(path)?.ok_or(Errno::STALE)?,
        };
        let found = spot.look()?;
        match matches!(target, Target::Path(_))
            || found.as_ref().map(State::identity) == target.object()
        {
            true => Ok(Sight { path, spot, found }),
            false => Err(Errno::STALE.into()),
        }
    }

    fn spot_in(&mut self, wanted: Identity, path: &Path) -> Result<Spot, Unrecorded> {
        if let Some((identity, last)) = &self.last_directory
            && let Some(name) = path.file_name()
            && (*identity, Some(last.path())) == (wanted, path.parent())
        {
            return Ok(last.spot(name));
        }
        let spot = Spot::at(path)?.ok_or(Errno::STALE)?;
        if spot.directory_identity()? != wanted {
            return Err(Errno::STALE.into());
        }
        self.last_directory = Some((wanted, spot.parts().0.clone()));
        Ok(spot)
    }

    /// Enters a path as it stands, though nothing is about to change it.
    pub(crate) fn note_path(&mut self, path: &Path) -> Result<(), Unrecorded> {
        if let Some((spot, found)) = Spot::find(path)? {
            let noted = self.note_object(path, &spot, &found);
            self.repay();
            noted?;
        }
        Ok(())
    }

    /// The change of a name changes the time of its directory.
    pub(super) fn note_parent(&mut self, path: &Path) -> Result<(), Unrecorded> {
        let parent = path.parent().filter(|it| self.about.covers(it));
        if let Some(parent) = parent.filter(|it| self.ledger.id_of(it).is_none())
            && let Some((spot, found)) = Spot::find(parent)?
        {
            self.note_object(parent, &spot, &found)?;
        }
        Ok(())
    }

    /// The name is `None` outside the recorded directories.
    pub(super) fn note_absence(&mut self, path: &Path) -> Option<NameId> {
        self.about.covers(path).then_some(())?;
        let name = self.ledger.id_of(path);
        let name = name.unwrap_or_else(|| self.add_name(path, None));
        self.correct(name, None);
        Some(name)
    }

    pub(super) fn note_object(
        &mut self,
        path: &Path,
        spot: &Spot,
        found: &State,
    ) -> Result<(Option<NameId>, ObjectId), Unrecorded> {
        let known = self.recognise(found);
        known.inspect(|object| self.check(*object, spot, found));
        if !self.about.covers(path) {
            return Ok((
                None,
                known.map_or_else(|| self.add_arrival(spot, found), Ok)?,
            ));
        }
        let (name, object) = match (self.ledger.id_of(path), known) {
            (None, None) => {
                let object = self.add_original(found);
                let name = self.add_name(path, Some(object));
                self.read_attributes(object, spot, found)?;
                (name, object)
            }
            (None, Some(object)) => {
                let original = self.ledger.object(object).original.as_ref();
                let before = original.filter(|it| it.has_other_names()).map(|_| object);
                (self.add_name(path, before), object)
            }
            (Some(name), Some(object)) => (name, object),
            (Some(name), None) => {
                let object = self.add_new(found);
                self.push(Entry::Stamped(object, found.stamp_at(spot)));
                if !self.ledger.name(name).is_moving {
                    self.push(Entry::ForeignObject(object));
                }
                (name, object)
            }
        };
        self.correct(name, Some(object));
        Ok((Some(name), object))
    }

    /// What a run brings in from outside is new. An undo brings back files that it must restore
    /// for their other names, and a redo needs those as they were.
    fn add_arrival(&mut self, spot: &Spot, found: &State) -> Result<ObjectId, Unrecorded> {
        if self.number != 0 && found.has_other_names() {
            let object = self.add_original(found);
            return self.read_attributes(object, spot, found).and(Ok(object));
        }
        let object = self.add_new(found);
        self.push(Entry::Stamped(object, found.stamp_at(spot)));
        Ok(object)
    }

    fn add_name(&mut self, path: &Path, before: Option<ObjectId>) -> NameId {
        let name = self.ledger.next_name();
        self.push(Entry::Name(path.as_os_str().as_encoded_bytes(), before));
        name
    }

    /// Takes note of what a name turns out to hold.
    fn correct(&mut self, id: NameId, object: Option<ObjectId>) {
        let name = self.ledger.name(id);
        let (is_moving, is_surprise) = (name.is_moving, name.holds != object);
        if is_surprise && !is_moving {
            self.push(Entry::ForeignName(id));
        }
        if is_surprise || is_moving {
            self.push(Entry::Holds(id, object));
        }
    }

    /// Compares an object with how the run last left it.
    pub(super) fn check(&mut self, id: ObjectId, spot: &Spot, found: &State) {
        if self.watches.watches(id) {
            self.take_closes();
        }
        self.closed.take_over(id);
        let stamp = self.ledger.object(id).stamp;
        if self.watches.has_writer(id) || stamp.is_some_and(|it| it.matches(&found.stamp(None))) {
            return;
        }
        // It may have been written and closed since it was found.
        let Some(now) = spot.look().ok().flatten().map(|it| it.stamp_at(spot)) else {
            return;
        };
        // Outside the recorded directories, the run's own changes are not all seen.
        let is_named = !self.ledger.object(id).names.is_empty();
        if is_named && stamp.is_some_and(|it| !it.matches(&now)) {
            self.push(Entry::ForeignObject(id));
        }
        self.push(Entry::Stamped(id, now));
    }

    /// Takes note of how the run has left an object, unless it may still be writing it.
    pub(super) fn restamp(&mut self, object: ObjectId, at: Option<&Spot>) {
        if self.watches.has_writer(object) {
            return;
        }
        self.closed.take_over(object);
        let inode = self.inode_of(object);
        let nearby = at.and_then(|spot| Some((spot.clone(), spot.look().ok()??)));
        let nearby = nearby.filter(|(_, found)| found.inode == inode);
        match nearby.or_else(|| self.locate(object)) {
            Some((spot, found)) => self.push(Entry::Stamped(object, found.stamp_at(&spot))),
            None => self.note_loss(object),
        }
    }

    /// Something else has taken an object's names, unless they only cannot be reached.
    fn note_loss(&mut self, object: ObjectId) {
        for name in self.ledger.object(object).names.clone() {
            if !self.ledger.name(name).is_moving && Spot::find(self.ledger.path(name)).is_ok() {
                self.push(Entry::ForeignName(name));
            }
        }
    }
}
