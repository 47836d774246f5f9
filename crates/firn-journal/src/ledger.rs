//! What a log adds up to: for each path, what it held before and what it was left with.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::contents::Sample;
use crate::error::Error;
use crate::log::{About, Entry, Header, NameId, ObjectId, Reader};
use crate::state::{Stamp, State};

#[derive(Default)]
pub(crate) struct Ledger {
    names: IndexMap<Box<Path>, Name, RandomState>,
    objects: Vec<Object>,
    programs: IndexSet<PathBuf, RandomState>,
    program: Option<u32>,
    pub(crate) settled: Vec<Box<Path>>,
    pub(crate) has_ended: bool,
}

pub(crate) struct Name {
    pub(crate) before: Option<ObjectId>,
    pub(crate) holds: Option<ObjectId>,
    /// Whether `holds` may be out of date.
    pub(crate) is_moving: bool,
    pub(crate) is_foreign: bool,
    program: Option<u32>,
}

pub(crate) struct Object {
    pub(crate) original: Option<Box<State>>,
    pub(crate) saved: Option<Saved>,
    /// `None` while it is changing.
    pub(crate) stamp: Option<Stamp>,
    pub(crate) altered: Altered,
    /// Whether its time may have been set, so that an old one proves nothing.
    pub(crate) is_described: bool,
    /// Whether it is older than the run, which moved it in from elsewhere.
    pub(crate) is_brought: bool,
    pub(crate) is_doubted: bool,
    pub(crate) is_foreign: bool,
    pub(crate) names: Vec<NameId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Altered {
    No,
    Description,
    Contents,
}

#[derive(Clone, Copy)]
pub(crate) enum Saved {
    InLog { start: u64, size: u32 },
    Copy { size: u64, sample: Sample },
}

/// What a path was left with.
#[derive(Clone, Copy)]
pub(crate) enum Remains {
    Nothing,
    Object(Stamp),
    /// It was changing when the log stopped.
    Unknown,
}

impl Object {
    /// Whether its old contents are to be had only from the file itself.
    pub(crate) fn is_uncopied(&self) -> bool {
        self.saved.is_none() && self.original.as_ref().is_some_and(|it| it.is_file())
    }
}

/// A log that has been read.
pub(crate) struct Replayed {
    /// 0 for the run's own.
    pub(crate) number: u32,
    pub(crate) header: Header,
    pub(crate) ledger: Ledger,
    pub(crate) file: File,
}

impl Replayed {
    /// `None` for a log that was stopped before its header was written.
    pub(crate) fn read(path: &Path, number: u32, about: &About) -> Result<Option<Self>, Error> {
        let (mut reader, Some(header)) = Reader::open(path)? else {
            return Ok(None);
        };
        let mut ledger = Ledger::default();
        while let Some((entry, end)) = reader.next()? {
            let is_astray = matches!(entry, Entry::Name(it, _) if !is_sound(as_path(it), about));
            if is_astray || ledger.apply(entry, end).is_none() {
                let fault = format!("the entry before byte {end} makes no sense");
                return Err(Error::damaged(path, fault));
            }
        }
        Ok(Some(Self {
            number,
            header,
            ledger,
            file: reader.into_file(),
        }))
    }
}

fn is_sound(path: &Path, about: &About) -> bool {
    about.covers(path) && !path.components().any(|it| it == Component::ParentDir)
}

fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

impl Ledger {
    /// `end` is where the entry ends in its log. `None` if it cannot follow the earlier ones.
    pub(crate) fn apply(&mut self, entry: Entry<'_>, end: u64) -> Option<()> {
        match entry {
            Entry::Program([]) => self.program = None,
            Entry::Program(path) => {
                self.program = Some(self.programs.insert_full(as_path(path).into()).0 as u32);
            }
            Entry::Object(original) => self.objects.push(Object {
                stamp: original.as_ref().map(|it| it.stamp(None)),
                original,
                saved: None,
                altered: Altered::No,
                is_described: false,
                is_brought: false,
                is_doubted: false,
                is_foreign: false,
                names: Vec::new(),
            }),
            Entry::Name(path, before) => {
                before.map_or(Some(()), |it| {
                    self.object_mut(it)?.original.as_ref().map(drop)
                })?;
                let name = Name {
                    before,
                    holds: None,
                    is_moving: false,
                    is_foreign: false,
                    program: None,
                };
                let (id, earlier) = self.names.insert_full(as_path(path).into(), name);
                earlier.is_none().then_some(())?;
                self.give(NameId(id as u32), before)?;
            }
            Entry::Reread(id, state) => *self.object_mut(id)?.original.as_mut()? = state,
            Entry::Contents(id, bytes) => {
                let (start, size) = (end - bytes.len() as u64, bytes.len() as u32);
                self.object_mut(id)?.saved = Some(Saved::InLog { start, size });
            }
            Entry::Copied(id, size, sample) => {
                self.object_mut(id)?.saved = Some(Saved::Copy { size, sample });
            }
            Entry::Moving(id) => {
                let program = self.program;
                let name = self.name_mut(id)?;
                (name.is_moving, name.program) = (true, program);
            }
            Entry::Holds(name, object) => self.give(name, object)?,
            Entry::Altering(id, has_contents) => {
                let (program, object) = (self.program, self.object_mut(id)?);
                object.stamp = None;
                object.is_described |= !has_contents;
                object.altered = object.altered.max(match has_contents {
                    true => Altered::Contents,
                    false => Altered::Description,
                });
                self.for_names_of(id, |name| name.program = program)?;
            }
            Entry::Stamped(id, stamp) => self.object_mut(id)?.stamp = Some(stamp),
            Entry::Doubted(id) => self.object_mut(id)?.is_doubted = true,
            Entry::ForeignObject(id) => {
                self.object_mut(id)?.is_foreign = true;
                self.for_names_of(id, |name| name.is_foreign = true)?;
            }
            Entry::ForeignName(id) => self.name_mut(id)?.is_foreign = true,
            Entry::Brought(id) => self.object_mut(id)?.is_brought = true,
            Entry::Settled(path) => self.settled.push(as_path(path).into()),
            Entry::End => self.has_ended = true,
        }
        Some(())
    }

    fn give(&mut self, id: NameId, object: Option<ObjectId>) -> Option<()> {
        if let Some(former) = self.name_mut(id)?.holds {
            self.object_mut(former)?.names.retain(|it| *it != id);
        }
        let mut is_foreign = false;
        if let Some(object) = object {
            let object = self.object_mut(object)?;
            object.names.push(id);
            is_foreign = object.is_foreign;
        }
        let name = self.name_mut(id)?;
        (name.holds, name.is_moving) = (object, false);
        name.is_foreign |= is_foreign;
        Some(())
    }

    fn for_names_of(&mut self, id: ObjectId, change: impl Fn(&mut Name)) -> Option<()> {
        for name in &self.objects.get(id.0 as usize)?.names {
            change(&mut self.names[name.0 as usize]);
        }
        Some(())
    }

    fn name_mut(&mut self, id: NameId) -> Option<&mut Name> {
        self.names.get_index_mut(id.0 as usize).map(|(_, it)| it)
    }

    fn object_mut(&mut self, id: ObjectId) -> Option<&mut Object> {
        self.objects.get_mut(id.0 as usize)
    }
}

/// Each id comes from this ledger.
impl Ledger {
    pub(crate) fn name(&self, id: NameId) -> &Name {
        &self.names[id.0 as usize]
    }

    pub(crate) fn path(&self, id: NameId) -> &Path {
        let entry = self.names.get_index(id.0 as usize);
        entry.map_or(Path::new(""), |(path, _)| path)
    }

    pub(crate) fn id_of(&self, path: &Path) -> Option<NameId> {
        self.names.get_index_of(path).map(|id| NameId(id as u32))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = NameId> + use<> {
        (0..self.next_name().0).map(NameId)
    }

    pub(crate) fn next_name(&self) -> NameId {
        NameId(self.names.len() as u32)
    }

    pub(crate) fn object(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = ObjectId> + use<> {
        (0..self.next_object().0).map(ObjectId)
    }

    pub(crate) fn next_object(&self) -> ObjectId {
        ObjectId(self.objects.len() as u32)
    }

    /// What a path held before its first change.
    pub(crate) fn before(&self, id: NameId) -> Option<(ObjectId, &State)> {
        let object = self.name(id).before?;
        Some((object, self.object(object).original.as_deref()?))
    }

    pub(crate) fn remains(&self, id: NameId) -> Remains {
        let name = self.name(id);
        match name.holds.map(|it| self.object(it).stamp) {
            _ if name.is_moving => Remains::Unknown,
            None => Remains::Nothing,
            Some(stamp) => stamp.map_or(Remains::Unknown, Remains::Object),
        }
    }

    /// Whether it was only noted, or holds its old object again, untouched.
    pub(crate) fn is_untouched(&self, id: NameId) -> bool {
        let name = self.name(id);
        let is_unaltered = |it| self.object(it).altered == Altered::No;
        !name.is_moving && name.holds == name.before && name.holds.is_none_or(is_unaltered)
    }

    /// The program that is making changes now.
    pub(crate) fn program(&self) -> Option<&Path> {
        Some(&self.programs[self.program? as usize])
    }

    /// The last program that changed it.
    pub(crate) fn program_of(&self, id: NameId) -> Option<&Path> {
        Some(&self.programs[self.name(id).program? as usize])
    }
}
