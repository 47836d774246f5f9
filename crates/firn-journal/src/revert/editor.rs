//! The changes that an undo makes. Each goes through a journal of its own, as a run's would.

use std::io;
use std::path::Path;

use firn_grant::internal::recording::{Change, Move, Target};
use rustix::fs::{Access, Mode, OFlags};
use rustix::io::Errno;

use crate::contents::Contents;
use crate::journal::Scribe;
use crate::ledger::Ledger;
use crate::log::{About, Entry, Header, Subject, Time};
use crate::record::Record;
use crate::spot::Spot;
use crate::state::{Kind, State};
use crate::vault::copy_whole;

pub(super) struct Editor<'a> {
    scribe: Scribe,
    about: &'a About,
    pub(super) number: u32,
}

fn at(path: &Path) -> Target {
    Target::Path(path.into())
}

fn found_at(path: &Path) -> io::Result<(Spot, State)> {
    Spot::find(path)?.ok_or(Errno::NOENT.into())
}

impl<'a> Editor<'a> {
    pub(super) fn start(record: &'a Record, number: u32, subject: Subject) -> io::Result<Self> {
        let (about, started) = (&record.about, Time::now());
        let header = Header { started, subject };
        Ok(Self {
            scribe: Scribe::start((about, &record.vault), number, &header, u64::MAX)?,
            about,
            number,
        })
    }

    pub(super) fn ledger(&self) -> &Ledger {
        &self.scribe.ledger
    }

    /// What was at a path before this editor first touched it.
    pub(super) fn first_found(&self, path: &Path) -> Option<&State> {
        Some(self.ledger().before(self.ledger().id_of(path)?)?.1)
    }

    /// Lets the owner use a directory. Its mode is set last.
    pub(super) fn open_up(&mut self, directory: &Path, access: Access) -> io::Result<()> {
        match Spot::find(directory)? {
            Some((spot, found))
                if found.is_directory()
                    && !spot.permits(access)
                    && self.about.covers(directory) =>
            {
                let open = || spot.set_mode(&found, found.mode | 0o700);
                self.scribe.record(&Change::Describe(at(directory)), open)
            }
            _ => Ok(()),
        }
    }

    /// Opens a file even if its mode forbids its owner that.
    pub(super) fn read(&mut self, spot: &Spot, found: &State) -> io::Result<Contents> {
        if spot.permits(Access::READ_OK) {
            return Contents::at(spot, found);
        }
        let mut contents = Err(Errno::ACCESS.into());
        self.scribe
            .record(&Change::Describe(at(&spot.former_path())), || {
                spot.set_mode(found, found.mode | 0o400)?;
                contents = Contents::at(spot, found);
                spot.set_mode(found, found.mode)
            })?;
        contents
    }

    fn change_name(
        &mut self,
        path: &Path,
        change: &Change,
        make: impl Fn(&Spot) -> io::Result<()>,
    ) -> io::Result<()> {
        let spot = Spot::needed(path)?;
        match (self.scribe.record(change, || make(&spot)), path.parent()) {
            (Err(error), Some(parent)) if error.kind() == io::ErrorKind::PermissionDenied => {
                self.open_up(parent, Access::WRITE_OK | Access::EXEC_OK)?;
                self.scribe.record(change, || make(&spot))
            }
            (made, _) => made,
        }
    }

    pub(super) fn remove(&mut self, path: &Path, is_directory: bool) -> io::Result<()> {
        self.change_name(path, &Change::Remove(at(path)), |it| {
            it.remove(is_directory)
        })
    }

    pub(super) fn make_directory(&mut self, path: &Path, mode: Mode) -> io::Result<()> {
        let make = |spot: &Spot| spot.make(&Kind::Directory, mode);
        self.change_name(path, &Change::Make(at(path)), make)
    }

    /// Makes a new object that is like `model`, or nothing.
    pub(super) fn make(
        &mut self,
        path: &Path,
        model: &State,
        contents: Option<&Contents>,
    ) -> io::Result<()> {
        self.change_name(path, &Change::Make(at(path)), |spot| {
            match contents {
                Some(contents) => drop(copy_whole(contents, spot)?),
                None => spot.make(&model.kind, Mode::RUSR | Mode::WUSR)?,
            }
            let described = model.apply(spot, &spot.look()?.ok_or(Errno::NOENT)?);
            described.inspect_err(|_| drop(spot.remove(false)))
        })
    }

    pub(super) fn link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let source = Spot::needed(from)?;
        let change = Change::Link(Move::new(at(from), at(to)));
        self.change_name(to, &change, |spot| source.link_as(spot))
    }

    /// Makes the object that is there like `model`, and gives it these contents.
    pub(super) fn mend(
        &mut self,
        path: &Path,
        model: &State,
        contents: Option<&Contents>,
    ) -> io::Result<()> {
        let (spot, found) = found_at(path)?;
        let describe = || model.apply(&spot, &spot.look()?.ok_or(Errno::NOENT)?);
        let Some(contents) = contents else {
            return match model.is_described_as(&found) && model.modified == found.modified {
                true => Ok(()),
                false => self.scribe.record(&Change::Describe(at(path)), describe),
            };
        };
        self.scribe.record(&Change::Rewrite(at(path)), || {
            if !spot.permits(Access::WRITE_OK) {
                spot.set_mode(&found, found.mode | 0o200)?;
            }
            let file = spot.open(found.inode, OFlags::WRONLY)?;
            file.set_len(0)?;
            contents.copy_to(&file)?;
            describe()
        })
    }

    /// Has a redo look for the object at this path.
    pub(super) fn note(&mut self, path: &Path) -> io::Result<()> {
        self.scribe.note_path(path)?;
        self.scribe.flush()
    }

    pub(super) fn settle(&mut self, path: &Path) {
        (self.scribe).push(Entry::Settled(path.as_os_str().as_encoded_bytes()));
    }

    /// A log without an end tells the next undo that there is work to finish.
    pub(super) fn finish(mut self, is_complete: bool) -> io::Result<()> {
        match is_complete {
            true => self.scribe.end(),
            false => self.scribe.flush(),
        }
    }
}
