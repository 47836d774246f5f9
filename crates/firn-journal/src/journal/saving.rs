//! Keeping an object's old contents, no sooner and at no greater cost than need be.

use rustix::fs::Access;

use super::{Scribe, Unrecorded};
use crate::contents::{Contents, SMALL};
use crate::git::git_directory_of;
use crate::log::{Entry, ObjectId};
use crate::spot::Spot;
use crate::state::{Stamp, State};
use crate::vault::{OVERWRITTEN, copy_whole, keep_plain_copy};

/// How much one call may copy although it loses nothing.
const MOST_INSURED: u64 = 16 << 20;

/// A permission that the owner lacked on an object, and has until the journal has read it.
pub(super) struct Loan {
    object: ObjectId,
    stamp: Option<Stamp>,
    spot: Spot,
    found: State,
}

/// How much a call has copied only in case others change the files later.
#[derive(Default)]
pub(super) struct Insured(u64);

impl Scribe {
    /// Copies the contents of an object that is about to lose them.
    pub(super) fn save(
        &mut self,
        object: ObjectId,
        spot: &Spot,
        found: &State,
    ) -> Result<(), Unrecorded> {
        if !self.ledger.object(object).is_uncopied() {
            return Ok(());
        }
        self.afford(found.size)?;
        let contents = match Contents::at(spot, found) {
            Err(_) if self.borrow(object, spot, found)? => Contents::at(spot, found)?,
            contents => contents?,
        };
        if found.size <= SMALL {
            self.push(Entry::Contents(object, &contents.read(0, SMALL)?));
            return Ok(());
        }
        let copy = copy_whole(&contents, &self.vault.copy(self.number, object))?;
        let sample = Contents::File(copy, found.size).sample()?;
        self.saved_bytes += found.size;
        self.push(Entry::Copied(object, found.size, sample));
        Ok(())
    }

    /// A file that only moves, or gets another mode, holds its own old contents until its user
    /// edits it. So it is copied if that is cheap, and the call never fails for it.
    pub(super) fn insure(
        &mut self,
        object: ObjectId,
        (spot, found): (&Spot, &State),
        Insured(insured): &mut Insured,
    ) {
        let total = insured.saturating_add(found.size);
        if self.ledger.object(object).is_uncopied()
            && total <= MOST_INSURED
            && self.usage() + found.size <= self.limit / 4
        {
            *insured = total;
            let _ = self.save(object, spot, found);
        }
    }

    /// Keeps an object that is about to lose a name. Gives the link that it made for that.
    pub(super) fn secure(
        &mut self,
        id: ObjectId,
        spot: &Spot,
        found: &State,
    ) -> Result<Option<Spot>, Unrecorded> {
        let object = self.ledger.object(id);
        // Its other names are restored only by restoring the very object.
        let is_shared = (object.original.as_ref()).is_some_and(|it| it.has_other_names());
        let size = if object.is_uncopied() { found.size } else { 0 };
        if !(object.is_uncopied() || is_shared) || self.vault.holds(found) {
            return Ok(None);
        }
        self.afford(size)?;
        let held = self.vault.held(found.inode);
        if spot.link_as(&held).is_err() {
            return self.save(id, spot, found).map(|()| None);
        }
        self.saved_bytes += size;
        Ok(Some(held))
    }

    /// Keeps a plain copy of what another program wrote during the run, before the run destroys it.
    pub(super) fn rescue(&mut self, object: ObjectId, found: &State) -> Result<(), Unrecorded> {
        let (entry, is_at_risk) = (self.ledger.object(object), self.unrescued.contains(&object));
        let path = entry.names.first().map(|name| self.ledger.path(*name));
        // git keeps its own past, and an undo has copied whatever it displaces.
        if let Some(path) =
            path.filter(|it| is_at_risk && git_directory_of(it, &self.about).is_none())
            && self.number == 0
        {
            self.afford(found.size)?;
            self.rescues += 1;
            let directory = self
                .vault
                .path()
                .join(format!("{OVERWRITTEN}/{}", self.rescues));
            keep_plain_copy(path, &self.about.project, &directory)?;
            self.saved_bytes += found.size;
            self.unrescued.remove(&object);
        }
        Ok(())
    }

    fn afford(&self, size: u64) -> Result<(), Unrecorded> {
        match size == 0 || self.usage().saturating_add(size) <= self.limit {
            true => Ok(()),
            false => Err(Unrecorded::PastLimit(self.limit)),
        }
    }

    pub(super) fn read_attributes(
        &mut self,
        object: ObjectId,
        spot: &Spot,
        found: &State,
    ) -> Result<(), Unrecorded> {
        // Those of another user's file stay unread, and no call of the run can change them.
        if found.attributes.is_none() && self.borrow(object, spot, found).unwrap_or(false) {
            let mut original = self.ledger.object(object).original.clone();
            if let Some((mut original, open)) = original.take().zip(spot.look()?) {
                original.attributes = open.attributes;
                self.push(Entry::Reread(object, original));
            }
        }
        Ok(())
    }

    /// Lets the owner read a file, or list and enter a directory. Says whether that was needed.
    pub(super) fn borrow(
        &mut self,
        object: ObjectId,
        spot: &Spot,
        found: &State,
    ) -> Result<bool, Unrecorded> {
        let (access, bits) = match found.is_directory() {
            true => (Access::READ_OK | Access::EXEC_OK, 0o500),
            false => (Access::READ_OK, 0o400),
        };
        if spot.permits(access) {
            return Ok(false);
        }
        self.loans.push(Loan {
            object,
            stamp: self.ledger.object(object).stamp,
            spot: spot.clone(),
            found: found.clone(),
        });
        self.push(Entry::Altering(object, false));
        self.flush()?;
        spot.set_mode(found, found.mode | bits)?;
        Ok(true)
    }

    pub(super) fn repay(&mut self) {
        while let Some(loan) = self.loans.pop() {
            let _ = loan.spot.set_mode(&loan.found, loan.found.mode);
            if let Some(stamp) = loan.stamp {
                self.push(Entry::Stamped(loan.object, stamp));
            }
        }
    }
}
