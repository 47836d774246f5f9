//! One change, from what is saved before it to what is noted after it.

use std::io;
use std::path::Path;

use firn_grant::internal::enforcer::within;
use firn_grant::internal::recording::{Change, Identity, Outcome, Target};
use rustix::io::Errno;

use super::noting::Sight;
use super::saving::Insured;
use super::{Scribe, Unrecorded};
use crate::log::{Entry, NameId, ObjectId};
use crate::spot::Spot;
use crate::state::State;

/// How far notes may pass the limit, so that a full record stops only the calls that lose data.
const ROOM_FOR_NOTES: u64 = 1 << 20;

/// What a change will have done.
#[derive(Default)]
pub(super) struct Forecast {
    pub(super) names: Vec<(NameId, Arrival)>,
    altered: Option<(ObjectId, Spot, Alteration)>,
    /// A link in the record, which is needless if the change fails.
    held: Option<Spot>,
    /// An object that will have no name left, so that its number may be used again.
    gone: Option<Identity>,
}

/// What a name gets.
pub(super) enum Arrival {
    Nothing,
    Object(ObjectId),
    New { spot: Spot, writers: Writers },
}

/// How many descriptors can write a new file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writers {
    None,
    One,
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Alteration {
    Description,
    Contents,
    /// The contents, until a descriptor is closed.
    Opening,
}

impl Scribe {
    pub(crate) fn around(
        &mut self,
        change: &Change,
        program: Option<&Path>,
        make: &mut dyn FnMut() -> Outcome,
    ) -> Result<(), Unrecorded> {
        if self.ledger.has_ended {
            return Err(io::Error::other("its record has been closed").into());
        }
        if self.usage() > self.limit.saturating_add(ROOM_FOR_NOTES) {
            return Err(Unrecorded::PastLimit(self.limit));
        }
        self.flush()?;
        let mut forecast = Forecast::default();
        let prepared = self.prepare(change, &mut forecast);
        self.repay();
        let announced = prepared.and_then(|()| self.announce(&forecast, program));
        let outcome = announced.as_ref().map_or(Outcome::Failed, |()| make());
        self.conclude(forecast, outcome);
        // What is not written now goes with the next change, and only leaves a path in doubt.
        let _ = self.flush();
        announced
    }

    /// [`Self::around`], for a change that this thread makes.
    pub(crate) fn record(
        &mut self,
        change: &Change,
        mut make: impl FnMut() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut made = Ok(());
        self.around(change, None, &mut || {
            made = make();
            Outcome::of(&made)
        })?;
        made
    }

    fn prepare(&mut self, change: &Change, forecast: &mut Forecast) -> Result<(), Unrecorded> {
        match change {
            Change::Open(target) => self.alter(target, Alteration::Opening, forecast),
            Change::Rewrite(target) => self.alter(target, Alteration::Contents, forecast),
            Change::Describe(target) => self.alter(target, Alteration::Description, forecast),
            Change::Make(target) if self.covers(target) => match self.sight(target)? {
                sight @ Sight { found: None, .. } => self.fill(sight, Writers::None, forecast),
                _ => Ok(()),
            },
            Change::Replace(target) if self.covers(target) => {
                let sight = self.sight(target)?;
                self.fill(sight, Writers::None, forecast)
            }
            Change::Remove(target) if self.covers(target) => {
                let sight = self.sight(target)?;
                let name = self.vacate(&sight, forecast)?;
                forecast.names.extend(name.map(|it| (it, Arrival::Nothing)));
                Ok(())
            }
            Change::Remove(target) => self.keep_trees_in_place(target),
            Change::Make(_) | Change::Replace(_) => Ok(()),
            Change::Link(link) => self.link(link, forecast),
            Change::Rename(rename) => self.rename(rename, false, forecast),
            Change::Exchange(exchange) => self.rename(exchange, true, forecast),
        }
    }

    pub(super) fn covers(&self, target: &Target) -> bool {
        target.path().is_some_and(|path| self.about.covers(path))
    }

    /// Undo writes nothing above the recorded directories, so it could not put these back.
    pub(super) fn keep_trees_in_place(&self, target: &Target) -> Result<(), Unrecorded> {
        let is_above = |path| (self.about.trees.iter()).any(|it| within(path, it) && path != it);
        match target.path().is_some_and(is_above) {
            true => Err(Unrecorded::HoldsTree),
            false => Ok(()),
        }
    }

    /// The object that a target stands for, if undo cares about it.
    pub(super) fn object_of(
        &mut self,
        target: &Target,
    ) -> Result<Option<(ObjectId, Spot, State)>, Unrecorded> {
        if self.covers(target) {
            let Sight { path, spot, found } = self.sight(target)?;
            let Some(found) = found else {
                return Ok(None);
            };
            let (_, object) = self.note_object(path, &spot, &found)?;
            return Ok(Some((object, spot, found)));
        }
        let known = target.object().and_then(|it| self.known.get(&it).copied());
        let Some(object) = known else {
            return Ok(None);
        };
        if let Some((spot, found)) = self.locate(object) {
            self.check(object, &spot, &found);
            return Ok(Some((object, spot, found)));
        }
        // Its names may only lie in a directory that has been closed.
        let mut names = self.ledger.object(object).names.iter();
        let closed = names.find_map(|name| Spot::find(self.ledger.path(*name)).err());
        closed.map_or(Ok(None), |error| Err(error.into()))
    }

    fn alter(
        &mut self,
        target: &Target,
        alteration: Alteration,
        forecast: &mut Forecast,
    ) -> Result<(), Unrecorded> {
        match self.object_of(target)? {
            Some((object, spot, found)) if alteration == Alteration::Description => {
                if found.is_directory() {
                    // Its files may be out of reach afterwards.
                    self.stamp_closed();
                }
                self.insure(object, (&spot, &found), &mut Insured::default());
                forecast.altered = Some((object, spot, alteration));
            }
            Some((object, spot, found)) if found.is_file() => {
                self.rescue(object, &found)?;
                self.save(object, &spot, &found)?;
                if alteration == Alteration::Opening {
                    self.watches.add_writer(object, &spot, None);
                }
                forecast.altered = Some((object, spot, alteration));
            }
            None if self.covers(target) && alteration != Alteration::Description => {
                let writers = match alteration {
                    Alteration::Opening => Writers::One,
                    _ => Writers::None,
                };
                let sight = self.sight(target)?;
                self.fill(sight, writers, forecast)?;
            }
            None if !self.covers(target) => self.alter_unseen(target, alteration),
            _ => {}
        }
        Ok(())
    }

    /// For an object that has no name left where the journal could look at it.
    fn alter_unseen(&mut self, target: &Target, alteration: Alteration) {
        if let Some(&object) = target.object().and_then(|it| self.known.get(&it)) {
            self.push(Entry::Altering(
                object,
                alteration != Alteration::Description,
            ));
            if alteration == Alteration::Opening {
                self.watches.add_unseen_writer(object);
            }
        }
    }

    /// Readies a name for a new object.
    pub(super) fn fill(
        &mut self,
        sight: Sight<'_>,
        writers: Writers,
        forecast: &mut Forecast,
    ) -> Result<(), Unrecorded> {
        let (name, spot) = (self.vacate(&sight, forecast)?, sight.spot);
        let arrival = Arrival::New { spot, writers };
        forecast.names.extend(name.map(|name| (name, arrival)));
        Ok(())
    }

    /// Readies a name for losing what it holds.
    pub(super) fn vacate(
        &mut self,
        Sight { path, spot, found }: &Sight<'_>,
        forecast: &mut Forecast,
    ) -> Result<Option<NameId>, Unrecorded> {
        if !self.about.covers(path) {
            return Ok(None);
        }
        self.note_parent(path)?;
        let Some(found) = found else {
            return Ok(self.note_absence(path));
        };
        let (name, object) = self.note_object(path, spot, found)?;
        self.rescue(object, found)?;
        forecast.held = self.secure(object, spot, found)?;
        let is_last = forecast.held.is_none() && !found.has_other_names();
        forecast.gone = is_last.then(|| found.identity());
        Ok(name)
    }

    /// After this, a kill leaves the paths in doubt, and never blames another program for them.
    fn announce(&mut self, forecast: &Forecast, program: Option<&Path>) -> Result<(), Unrecorded> {
        if program != self.ledger.program() {
            let bytes = program.map(|it| it.as_os_str().as_encoded_bytes());
            self.push(Entry::Program(bytes.unwrap_or_default()));
        }
        for (name, _) in &forecast.names {
            self.push(Entry::Moving(*name));
        }
        if let Some((object, _, alteration)) = forecast.altered {
            self.push(Entry::Altering(
                object,
                alteration != Alteration::Description,
            ));
        }
        Ok(self.flush()?)
    }

    fn conclude(&mut self, forecast: Forecast, outcome: Outcome) {
        let is_made = match outcome {
            Outcome::Unknown => return,
            known => known == Outcome::Made,
        };
        match (is_made, forecast.gone, forecast.held) {
            (true, Some(gone), _) => drop(self.known.remove(&gone)),
            (false, _, Some(held)) => self.release(&held),
            _ => {}
        }
        for (name, arrival) in forecast.names {
            let object = match arrival {
                _ if !is_made => Ok(self.ledger.name(name).holds),
                Arrival::Nothing => Ok(None),
                Arrival::Object(object) => Ok(Some(object)),
                Arrival::New { spot, writers } => self.adopt(&spot, writers).map(Some),
            };
            if let Ok(object) = object {
                self.push(Entry::Holds(name, object));
            }
        }
        if let Some((object, spot, alteration)) = forecast.altered {
            if alteration == Alteration::Opening && !is_made {
                self.watches.withdraw_writer(object);
            }
            self.restamp(object, Some(&spot));
        }
    }

    fn release(&mut self, held: &Spot) {
        let size = held.look().ok().flatten().map_or(0, |it| it.size);
        if held.remove(false).is_ok() {
            self.saved_bytes = self.saved_bytes.saturating_sub(size);
        }
    }

    fn adopt(&mut self, spot: &Spot, writers: Writers) -> io::Result<ObjectId> {
        let found = spot.look()?.ok_or(Errno::NOENT)?;
        let object = self.add_new(&found);
        match writers != Writers::None && found.is_file() {
            true => self
                .watches
                .add_writer(object, spot, Some(found.stamp(None))),
            false => self.push(Entry::Stamped(object, found.stamp_at(spot))),
        }
        if writers == Writers::Unknown {
            self.watches.lose_count(object);
        }
        Ok(object)
    }
}
