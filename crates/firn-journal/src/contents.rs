//! The bytes of a file, wherever they are kept.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::FileExt;

use firn_grant::internal::recording::staged;
use rustix::fs::{OFlags, SeekFrom, seek};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::spot::Spot;
use crate::state::State;

/// How much of each end of a file its sample covers.
const END: u64 = 32 << 10;
/// A file up to this size is sampled whole, and saved inside the log.
pub(crate) const SMALL: u64 = 2 * END;
const LONGEST_INDEX: u64 = 64 << 20;
const CHUNK: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Sample {
    Ends(u64),
    /// Of what an index of git's stages. `git status` rewrites the rest.
    Staged(u64),
}

pub(crate) enum Contents {
    Bytes(Vec<u8>),
    File(File, u64),
}

impl Contents {
    /// Of the file that was found at `spot`.
    pub(crate) fn at(spot: &Spot, found: &State) -> io::Result<Self> {
        let file = spot.open(found.inode, OFlags::RDONLY)?;
        Ok(Self::File(file, found.size))
    }

    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(_, size) => *size,
        }
    }

    /// At most `most` bytes.
    pub(crate) fn read(&self, start: u64, most: u64) -> io::Result<Cow<'_, [u8]>> {
        let length = most.min(self.size().saturating_sub(start)) as usize;
        match self {
            Self::Bytes(bytes) => Ok(bytes[bytes.len().min(start as usize)..][..length].into()),
            Self::File(file, _) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, start)?;
                Ok(bytes.into())
            }
        }
    }

    pub(crate) fn sample(&self) -> io::Result<Sample> {
        let size = self.size();
        let start = self.read(0, if size <= SMALL { SMALL } else { END })?;
        if start.starts_with(b"DIRC")
            && size <= LONGEST_INDEX
            && let Some(staged) = staged(&self.read(0, size)?)
        {
            return Ok(Sample::Staged(xxh3_64(&staged)));
        }
        let end = self.read((start.len() as u64).max(size.saturating_sub(END)), END)?;
        Ok(Sample::Ends(xxh3_64_with_seed(&end, xxh3_64(&start))))
    }

    pub(crate) fn equals(&self, other: &Self) -> io::Result<bool> {
        if self.size() != other.size() {
            return Ok(false);
        }
        for start in (0..self.size()).step_by(CHUNK as usize) {
            if self.read(start, CHUNK)? != other.read(start, CHUNK)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fills an empty file. Holes stay holes, and blocks are shared where the file system can.
    pub(crate) fn copy_to(&self, mut copy: &File) -> io::Result<()> {
        let (mut file, size) = match self {
            Self::Bytes(bytes) => return copy.write_all_at(bytes, 0),
            Self::File(file, size) => (file, *size),
        };
        let mut at = 0;
        while at < size {
            let start = match seek(file, SeekFrom::Data(at)) {
                Err(Errno::NXIO) => break,
                start => start?.min(size),
            };
            at = seek(file, SeekFrom::Hole(start))?.min(size);
            file.seek(io::SeekFrom::Start(start))?;
            copy.seek(io::SeekFrom::Start(start))?;
            io::copy(&mut file.take(at - start), &mut copy)?;
        }
        copy.set_len(size)
    }
}
