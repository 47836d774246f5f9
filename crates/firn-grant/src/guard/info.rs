//! What the guard tells about an object.

use std::path::PathBuf;

use rustix::fs::{FileType, Stat};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    File,
    Directory,
    Link,
    /// A device, pipe or socket.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    pub kind: Kind,
    pub size: u64,
    /// The permission bits.
    pub mode: u32,
    /// Seconds since the epoch.
    pub modified: i64,
    /// What a link says.
    pub target: Option<PathBuf>,
}

impl Info {
    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' widths differ between platforms"
    )]
    pub(super) fn new(stat: &Stat, target: Option<PathBuf>) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Link,
            _ => Kind::Other,
        };
        let (size, modified) = (stat.st_size as u64, stat.st_mtime as i64);
        Self {
            kind,
            size,
            mode: stat.st_mode as u32 & 0o7777,
            modified,
            target,
        }
    }
}
