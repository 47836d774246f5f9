//! One look at the files, for a search that meets the same ones again and again.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io;
use std::path::Path;

use foldhash::HashMap;

use super::files::{Files, Found, OwnFiles};

/// It does not notice changes, so it serves one question and is dropped.
#[derive(Default)]
pub(crate) struct Remembered {
    found: RefCell<HashMap<OsString, Found>>,
    listed: RefCell<HashMap<OsString, Vec<(OsString, Found)>>>,
}

impl Files for Remembered {
    fn find(&self, real: &Path) -> Found {
        let mut known = self.found.borrow_mut();
        known.get(real.as_os_str()).cloned().unwrap_or_else(|| {
            let found = OwnFiles.find(real);
            known.insert(real.into(), found.clone());
            found
        })
    }

    fn read(&self, real: &Path, limit: usize) -> io::Result<Vec<u8>> {
        OwnFiles.read(real, limit)
    }

    fn list(&self, real: &Path) -> io::Result<Vec<(OsString, Found)>> {
        let mut known = self.listed.borrow_mut();
        if let Some(entries) = known.get(real.as_os_str()) {
            return Ok(entries.clone());
        }
        let entries = OwnFiles.list(real)?;
        known.insert(real.into(), entries.clone());
        Ok(entries)
    }
}
