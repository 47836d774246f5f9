//! Telling whether a grant was made from a built-in base, however it was computed.

use std::path::Path;
use std::sync::{Arc, Mutex};

use firn_grant::Data;
use firn_grant::internal::authoring::List;
use firn_grant::internal::messages::escaped;

use crate::error::{Error, Result};
use crate::locked;

/// The built-in bases that a session has loaded, each with the directory that it was loaded in.
#[derive(Default)]
pub(crate) struct Bases(Mutex<Vec<(Arc<Path>, Data)>>);

impl Bases {
    /// A built-in profile that denies nothing is a fragment, or restricts nothing.
    pub(crate) fn note(&self, directory: Arc<Path>, profile: Data) {
        let (mut known, base) = (locked(&self.0), (directory, profile));
        if !List::Deny.written_in(&base.1).is_empty() && !known.contains(&base) {
            known.push(base);
        }
    }

    /// A record was made from one if it keeps all of its denials. A base also names the project
    /// that it was loaded in, so in another it would hold the wrong files.
    pub(super) fn gave(&self, record: &Data, cwd: &Path) -> Result<bool> {
        let lost = |base, list: List| {
            let (all, kept) = (list.written_in(base), list.written_in(record));
            all.iter().filter(|it| !kept.contains(it)).count()
        };
        let known = locked(&self.0);
        let origins = known.iter().filter(|(_, base)| lost(base, List::Deny) == 0);
        let origins = origins.map(|(directory, base)| {
            let distance = lost(base, List::Read) + lost(base, List::Readonly);
            (distance, **directory != *cwd, directory)
        });
        match origins.min() {
            Some((_, true, directory)) => Err(loaded_elsewhere(directory)),
            closest => Ok(closest.is_some()),
        }
    }
}

fn loaded_elsewhere(directory: &Path) -> Error {
    let directory = escaped(directory);
    Error::new(format!(
        "this grant is from a built-in profile that was loaded for {directory}"
    ))
    .with_help("`use` the profile after changing directory, or change directory inside the grant")
}
