//! The directory of one record, and the files in it that hold old contents.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::Mode;

use crate::contents::Contents;
use crate::ledger::{Replayed, Saved};
use crate::log::ObjectId;
use crate::spot::{Directory, Spot};
use crate::state::{Inode, Kind, State};

pub(crate) const RUN_LOG: &str = "run";
const STEP_LOG: &str = "step-";
pub(crate) const PRESENCE: &str = "presence";
pub(crate) const OVERWRITTEN: &str = "overwritten";
pub(crate) const DISPLACED: &str = "displaced";

#[derive(Clone)]
pub(crate) struct Vault(Arc<Directory>);

pub(crate) fn make_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
}

pub(crate) fn create_private(file: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create_new(true).mode(0o600).open(file)
}

impl Vault {
    pub(crate) fn open(real: PathBuf) -> io::Result<Self> {
        Ok(Self(Directory::open(&real)?))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// The run's own has the number 0.
    pub(crate) fn log(&self, number: u32) -> PathBuf {
        self.path().join(match number {
            0 => RUN_LOG.into(),
            _ => format!("{STEP_LOG}{number}"),
        })
    }

    /// Where the file itself is kept, by a link. All logs of a record look for it there.
    pub(crate) fn held(&self, Inode { number, born }: Inode) -> Spot {
        let name = format!("held-{number}-{}.{:09}", born.seconds, born.nanoseconds);
        self.0.spot(name)
    }

    pub(crate) fn find_held(&self, inode: Inode) -> Option<(Spot, State)> {
        let spot = self.held(inode);
        let found = spot.look().ok()??;
        Some((spot, found))
    }

    pub(crate) fn holds(&self, found: &State) -> bool {
        let is_it = |(_, held): (Spot, State)| held.identity() == found.identity();
        found.has_other_names() && self.find_held(found.inode).is_some_and(is_it)
    }

    pub(crate) fn copy(&self, log: u32, object: ObjectId) -> Spot {
        self.0.spot(format!("copy-{log}-{}", object.0))
    }

    /// An object's old contents, if they were copied.
    pub(crate) fn saved(&self, log: &Replayed, object: ObjectId) -> io::Result<Option<Contents>> {
        Ok(Some(match log.ledger.object(object).saved {
            None => return Ok(None),
            Some(Saved::InLog { start, size }) => {
                let mut bytes = vec![0; size as usize];
                log.file.read_exact_at(&mut bytes, start)?;
                Contents::Bytes(bytes)
            }
            Some(Saved::Copy { .. }) => {
                let spot = self.copy(log.number, object);
                Contents::at(&spot, &spot.look()?.ok_or(io::ErrorKind::NotFound)?)?
            }
        }))
    }

    /// Each file counts at its full length.
    pub(crate) fn size(&self) -> u64 {
        fn of(directory: &Path) -> u64 {
            let entries = fs::read_dir(directory).into_iter().flatten().flatten();
            let size = |entry: fs::DirEntry| match entry.metadata() {
                Ok(about) if about.is_dir() => of(&entry.path()),
                about => about.map_or(0, |it| it.len()),
            };
            entries.map(size).sum()
        }
        of(self.path())
    }
}

/// Makes a new file at `spot`, or nothing.
pub(crate) fn copy_whole(contents: &Contents, spot: &Spot) -> io::Result<File> {
    let copy = spot.create()?;
    let copied = contents.copy_to(&copy).map(|()| copy);
    copied.inspect_err(|_| drop(spot.remove(false)))
}

/// Copies a file or a link to its own path under `directory`, where a person can find it. Says
/// whether there was one.
pub(crate) fn keep_plain_copy(path: &Path, project: &Path, directory: &Path) -> io::Result<bool> {
    let has_contents = |(_, it): &(Spot, State)| matches!(it.kind, Kind::File | Kind::Link(_));
    let Some((spot, found)) = Spot::find(path)?.filter(has_contents) else {
        return Ok(false);
    };
    let relative = path.strip_prefix(project).or(path.strip_prefix("/"));
    let copy = directory.join(relative.map_err(io::Error::other)?);
    make_private(copy.parent().unwrap_or(&copy))?;
    let copy = Spot::needed(&copy)?;
    match found.is_file().then(|| Contents::at(&spot, &found)) {
        Some(Ok(contents)) => drop(copy_whole(&contents, &copy)?),
        Some(Err(_)) => spot.link_as(&copy)?,
        None => copy.make(&found.kind, Mode::empty())?,
    }
    Ok(true)
}
