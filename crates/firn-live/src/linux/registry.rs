//! The directory in which each live run has its socket, named `ID@HOST`.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::socket::SocketFile;

#[derive(Clone, Debug)]
pub struct Registry {
    directory: PathBuf,
    /// A home may be shared, and another machine's socket looks abandoned from here.
    host: String,
}

/// The socket of a run that is live, or of something that poses as one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    /// ASCII letters and digits.
    pub id: String,
    pub(super) path: PathBuf,
}

impl Registry {
    pub fn new(directory: PathBuf) -> Self {
        let plain = |&byte: &u8| match byte {
            b'-' | b'.' => char::from(byte),
            _ if byte.is_ascii_alphanumeric() => char::from(byte),
            _ => '_',
        };
        let system = rustix::system::uname();
        let host = system.nodename().to_bytes().iter().map(plain).collect();
        Self { directory, host }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Makes the directory, if it is not there.
    pub fn create(&self) -> io::Result<()> {
        (DirBuilder::new().recursive(true).mode(0o700)).create(&self.directory)
    }

    pub(super) fn path_of(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}@{}", self.host))
    }

    /// Clears those that killed runs of this host have left.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let listing = match fs::read_dir(&self.directory) {
            Err(error) if is_absent(&error) => return Ok(Vec::new()),
            listing => listing?,
        };
        let mut entries = Vec::new();
        for listed in listing {
            entries.extend(self.live_entry(listed?.path()));
        }
        entries.sort();
        Ok(entries)
    }

    fn live_entry(&self, path: PathBuf) -> Option<Entry> {
        let (id, host) = path.file_name()?.to_str()?.split_once('@')?;
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return None;
        }
        if SocketFile::open(&path).ok()?.is_abandoned() {
            if host == self.host {
                let _ = fs::remove_file(&path);
            }
            return None;
        }
        let id = id.into();
        Some(Entry { id, path })
    }
}

fn is_absent(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory)
}
