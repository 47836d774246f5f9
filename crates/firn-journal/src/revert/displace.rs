//! Plain copies of the work that `--force` takes out of the tree.

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::Mode;

use crate::contents::Contents;
use crate::record::Record;
use crate::spot::Spot;
use crate::state::Kind;
use crate::vault::{copy_whole, make_private};

pub(super) struct Displaced<'a> {
    project: &'a Path,
    directory: PathBuf,
    paths: Vec<PathBuf>,
}

impl<'a> Displaced<'a> {
    /// `number` is that of the undo's or the redo's log.
    pub(super) fn new(record: &'a Record, number: u32) -> Self {
        Self {
            project: &record.about.project,
            directory: record.displaced().join(number.to_string()),
            paths: Vec::new(),
        }
    }

    pub(super) fn keep(&mut self, path: &Path) -> io::Result<()> {
        let found = Spot::find(path)?;
        let Some((spot, found)) =
            found.filter(|it| matches!(it.1.kind, Kind::File | Kind::Link(_)))
        else {
            return Ok(());
        };
        let relative = path.strip_prefix(self.project).or(path.strip_prefix("/"));
        let copy = self.directory.join(relative.map_err(io::Error::other)?);
        make_private(copy.parent().unwrap_or(&copy))?;
        let copy = Spot::needed(&copy)?;
        match found.is_file().then(|| Contents::at(&spot, &found)) {
            Some(Ok(contents)) => drop(copy_whole(&contents, &copy)?),
            Some(Err(_)) => spot.link_as(&copy)?,
            None => copy.make(&found.kind, Mode::empty())?,
        }
        self.paths.push(path.into());
        Ok(())
    }

    pub(super) fn finish(self) -> Option<(Vec<PathBuf>, PathBuf)> {
        (!self.paths.is_empty()).then_some((self.paths, self.directory))
    }
}
