//! Both ends of a run's socket.

mod client;
mod gate;
mod line;
mod process;
mod proof;
mod protocol;
mod registry;
mod session;
mod socket;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, thread};

use firn_grant::internal::messages::escaped;
use firn_process::signals::SignalSet;

pub use self::client::{Connection, Feed, Unreachable};
use self::gate::Gate;
pub use self::process::Process;
pub use self::protocol::{Answer, News, Reading, Reply, Status};
pub use self::registry::{Entry, Registry};
use crate::Run;

/// Gives the run's entry, which listens by then.
pub(crate) fn serve(run: &Arc<Run>, directory: &Path) -> io::Result<PathBuf> {
    let registry = Registry::new(directory.into());
    let entry = registry.path_of(&run.about.id);
    let located =
        |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", escaped(directory)));
    let (listener, identity) = match socket::listen(&entry) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            registry.create().and_then(|()| socket::listen(&entry))
        }
        other => other,
    }
    .map_err(located)?;
    let run = run.clone();
    let work = move || {
        // Ids are random, so one run in sixteen tidies up for a user who never lists them.
        if run.about.id.ends_with('0') {
            let _ = registry.entries();
        }
        Gate::new(listener, identity).admit(|client| session::begin(&run, client));
    };
    // The process's signals belong to other threads.
    match SignalSet::all().blocked(|| thread::Builder::new().spawn(work)) {
        Ok(_) => Ok(entry),
        Err(error) => {
            let _ = fs::remove_file(entry);
            Err(error)
        }
    }
}
