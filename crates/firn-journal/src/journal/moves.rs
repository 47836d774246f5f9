//! Links and renames, which give objects other names. A directory takes all that it holds along.

use std::path::{Path, PathBuf};

use firn_grant::internal::recording::{Move, Target};
use foldhash::HashMap;
use rustix::io::Errno;

use super::noting::Sight;
use super::saving::Insured;
use super::turn::{Arrival, Forecast, Writers};
use super::{Scribe, Unrecorded};
use crate::log::{Entry, NameId, ObjectId};
use crate::spot::{Spot, walk};
use crate::state::State;

/// An object on its way from one name to a path.
struct Passage {
    object: ObjectId,
    from: Option<NameId>,
    to: PathBuf,
}

impl Scribe {
    pub(super) fn link(&mut self, link: &Move, forecast: &mut Forecast) -> Result<(), Unrecorded> {
        let Move { from, to, .. } = link;
        if !self.covers(to) {
            let source = self.object_of(from)?;
            return source.map_or(Ok(()), |(it, spot, found)| self.let_go(it, &spot, &found));
        }
        let name = self.sight(to)?;
        if name.found.is_some() {
            return Ok(());
        }
        let source = match from {
            Target::Unnamed(_) => self.object_of(from)?,
            _ => {
                let Sight { path, spot, found } = self.sight(from)?;
                let found = found.ok_or(Errno::NOENT)?;
                Some((self.note_object(path, &spot, &found)?.1, spot, found))
            }
        };
        let Some((object, spot, found)) = source else {
            let writers = match link.brings_open_file {
                true => Writers::Unknown,
                false => Writers::None,
            };
            return self.fill(name, writers, forecast);
        };
        if !self.watches.has_writer(object) {
            self.await_unseen_writer(link, object, (&spot, &found));
        }
        self.insure(object, (&spot, &found), &mut Insured::default());
        let name = self.vacate(&name, forecast)?;
        (forecast.names).extend(name.map(|name| (name, Arrival::Object(object))));
        Ok(())
    }

    pub(super) fn rename(
        &mut self,
        rename: &Move,
        exchanges: bool,
        forecast: &mut Forecast,
    ) -> Result<(), Unrecorded> {
        let targets = [&rename.from, &rename.to];
        targets
            .iter()
            .try_for_each(|it| self.keep_trees_in_place(it))?;
        if !targets.iter().any(|target| self.covers(target)) {
            return Ok(());
        }
        let (from, to) = (self.sight(targets[0])?, self.sight(targets[1])?);
        if from.spot.directory_identity()?.device != to.spot.directory_identity()?.device {
            return Err(Errno::XDEV.into());
        }
        if self.moves_nothing(&from, &to, exchanges)? {
            return Ok(());
        }
        let (mut moves, mut insured) = (Vec::new(), Insured::default());
        self.take_along(&from, to.path, &mut moves, &mut insured)?;
        match exchanges {
            true => self.take_along(&to, from.path, &mut moves, &mut insured)?,
            false => drop(self.vacate(&to, forecast)?),
        }
        for Sight { path, spot, found } in [&from, &to] {
            if let Some(found) = found.as_ref().filter(|_| !self.about.covers(path))
                && let Some(object) = self.recognise(found)
            {
                self.await_unseen_writer(rename, object, (spot, found));
            }
        }
        let left = moves.iter().filter_map(|it| it.from);
        let mut arrivals: HashMap<_, _> = left.map(|name| (name, Arrival::Nothing)).collect();
        for Passage {
            object, to: path, ..
        } in moves
        {
            let noted = self.ledger.id_of(&path);
            let noted = noted.filter(|name| path == to.path || arrivals.contains_key(name));
            let name = noted.or_else(|| self.note_absence(&path));
            arrivals.extend(name.map(|name| (name, Arrival::Object(object))));
        }
        forecast.names.extend(arrivals);
        Ok(())
    }

    fn await_unseen_writer(&mut self, by: &Move, object: ObjectId, (spot, found): (&Spot, &State)) {
        if by.brings_open_file && found.is_file() {
            self.watches
                .add_writer(object, spot, Some(found.stamp(None)));
            self.watches.lose_count(object);
            self.push(Entry::Altering(object, true));
        }
    }

    /// Beyond the recorded directories, an object may change unseen, and then come back.
    fn let_go(&mut self, object: ObjectId, spot: &Spot, found: &State) -> Result<(), Unrecorded> {
        self.save(object, spot, found)?;
        self.watches.lose_count(object);
        let stamp = self.ledger.object(object).stamp;
        self.push(Entry::Altering(object, false));
        self.push(Entry::Altering(object, true));
        (stamp.into_iter()).for_each(|stamp| self.push(Entry::Stamped(object, stamp)));
        Ok(())
    }

    /// Whether the kernel will refuse it, or have nothing to do.
    fn moves_nothing(
        &mut self,
        from: &Sight<'_>,
        to: &Sight<'_>,
        exchanges: bool,
    ) -> Result<bool, Unrecorded> {
        let is_nested = from.path.starts_with(to.path) || to.path.starts_with(from.path);
        Ok(match (&from.found, &to.found) {
            (None, _) => true,
            (_, None) => is_nested || exchanges,
            (Some(old), Some(new)) if is_nested || old.identity() == new.identity() => true,
            (_, Some(new)) if new.is_directory() && !exchanges && self.about.covers(to.path) => {
                let (_, object) = self.note_object(to.path, &to.spot, new)?;
                self.borrow(object, &to.spot, new)?;
                !to.spot.list(new.inode)?.is_empty()
            }
            _ => false,
        })
    }

    fn take_along(
        &mut self,
        top: &Sight<'_>,
        destination: &Path,
        moves: &mut Vec<Passage>,
        insured: &mut Insured,
    ) -> Result<(), Unrecorded> {
        let found = top.found.clone().ok_or(Errno::NOENT)?;
        let (is_directory, leaves) = (found.is_directory(), !self.about.covers(destination));
        self.note_parent(top.path)?;
        let mut take = |path: &Path, spot: &Spot, found: State| -> Result<(), Unrecorded> {
            let (from, object) = self.note_object(path, spot, &found)?;
            if leaves {
                self.let_go(object, spot, &found)?;
                self.secure(object, spot, &found)?;
            } else {
                self.insure(object, (spot, &found), insured);
            }
            let is_strangers =
                self.ledger.object(object).original.is_none() && found.is_older_than(self.started);
            if from.is_none() && is_strangers && !found.has_other_names() {
                self.push(Entry::Brought(object));
            }
            if found.is_directory() {
                self.borrow(object, spot, &found)?;
            }
            let mut to = destination.to_owned();
            to.extend(path.iter().skip(top.path.iter().count()));
            moves.push(Passage { object, from, to });
            Ok(())
        };
        take(top.path, &top.spot, found)?;
        if is_directory {
            walk(top.path, |path, spot, found| {
                take(path, spot, found).and(Ok(true))
            })?;
            self.last_directory = None;
        }
        Ok(())
    }
}
