//! Plain copies of the work that an undo takes out of the tree, and that was not the run's.

use std::io;
use std::path::{Path, PathBuf};

use crate::record::Record;
use crate::vault::keep_plain_copy;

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
        if keep_plain_copy(path, self.project, &self.directory)? {
            self.paths.push(path.into());
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Option<(Vec<PathBuf>, PathBuf)> {
        (!self.paths.is_empty()).then_some((self.paths, self.directory))
    }
}
