//! Reads scripts and profiles.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firn_grant::GrantStack;
use firn_grant::internal::messages::escaped;
use firn_lang::{Findings, MAX_SOURCE_BYTES, Purpose, Source};

use crate::error::{Error, Result};
use crate::modules::Modules;
use crate::sent_modules::SentModules;

pub(crate) const LIBRARY_PREFIX: &str = "firn:";

/// Gives the text that `use 'firn:NAME'` loads.
pub type Library = fn(&str) -> Option<&'static str>;

/// Source text that has not been checked yet.
#[derive(Clone)]
pub struct Script {
    pub(crate) source: Arc<Source>,
    /// Its real path, if it came from a regular file.
    pub(crate) file: Option<PathBuf>,
    /// The modules that came with it from another machine. It then has no others.
    pub(crate) sent: Option<Arc<SentModules>>,
}

impl Script {
    /// `name` is what messages call it. Its modules are found from the working directory.
    pub fn text(name: &str, text: &str) -> Self {
        Self {
            source: Source::new(name, text),
            file: None,
            sent: None,
        }
    }

    /// Reads a file or a pipe that the user named, which no grant has a say in.
    pub fn file(path: &Path) -> Result<Self> {
        let name = escaped(path);
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        let is_regular = file.metadata().is_ok_and(|metadata| metadata.is_file());
        let real = is_regular.then(|| path.canonicalize().ok()).flatten();
        Ok(Self {
            source: read(&name, file)?,
            file: real,
            sent: None,
        })
    }

    /// Reads standard input to its end.
    pub fn stdin() -> Result<Self> {
        Ok(Self {
            source: read("standard input", io::stdin())?,
            file: None,
            sent: None,
        })
    }

    /// The text that an editor holds for a file, which need not be saved, nor exist.
    pub fn draft(path: &Path, text: &str) -> Self {
        let real = real_path(path);
        Self {
            source: Source::new(real.to_string_lossy(), text),
            file: Some(real),
            sent: None,
        }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// Every error and warning in it and in its modules. Nothing runs.
    pub fn examine(&self, purpose: Purpose, library: Library) -> Result<Findings> {
        let (cwd, root) = (std::env::current_dir()?, GrantStack::root());
        let mut modules = Modules::new(self, &cwd, library, &root);
        modules.is_profile = purpose == Purpose::Profile;
        Ok(firn_lang::examine(&self.source, purpose, &mut modules))
    }

    /// The same for an editor, where `drafts` stand in for their files. The script may be a
    /// stranger's, so it gets only the modules that a profile would.
    pub fn examine_among(
        &self,
        drafts: &[Self],
        cwd: &Path,
        purpose: Purpose,
        library: Library,
    ) -> Findings {
        let root = GrantStack::root();
        let mut modules = Modules::new(self, cwd, library, &root)
            .for_profile()
            .among(drafts);
        firn_lang::examine(&self.source, purpose, &mut modules)
    }
}

/// Of a file that does not exist, the path that it would have.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let beside = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    (path.canonicalize().ok().or_else(beside)).unwrap_or_else(|| path.to_owned())
}

pub(crate) fn read(name: &str, reader: impl Read) -> Result<Arc<Source>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let mut limited = reader.take(MAX_SOURCE_BYTES as u64 + 1);
    limited
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    Ok(Source::from_bytes(name, bytes)?)
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    let help = match error.kind() {
        io::ErrorKind::NotFound => {
            "check the spelling; a relative path starts from the working directory"
        }
        io::ErrorKind::IsADirectory => "name a .ral file inside it",
        _ => "check that it is a file that you may read",
    };
    Error::new(format!("cannot read {name}: {error}"))
        .with_help(help)
        .before_running()
}
