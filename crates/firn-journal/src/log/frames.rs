//! A log's bytes: a signature, a version, and frames that each carry their own checks.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Header;
use crate::error::{Context, Error};

const SIGNATURE: &[u8; 12] = b"firn record\n";
const VERSION: u32 = 1;
/// The length, its check, and the check of the bytes. Without the first check, a damaged length
/// would look like a log that was cut off.
const FRAME_HEAD: usize = 12;
const LONGEST_FRAME: usize = 64 << 20;

fn check(bytes: &[u8]) -> [u8; 4] {
    (xxh3_64(bytes) as u32).to_le_bytes()
}

pub(crate) struct Appender {
    file: File,
    written: u64,
    /// It outlives a failed write, so that the log never has a gap.
    unwritten: Vec<u8>,
}

impl Appender {
    pub(crate) fn start(file: File, header: &Header) -> io::Result<Self> {
        let mut log = Self {
            file,
            written: 0,
            unwritten: [&SIGNATURE[..], &VERSION.to_le_bytes()].concat(),
        };
        log.push(header);
        log.flush().map(|()| log)
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    pub(crate) fn size(&self) -> u64 {
        self.written + self.unwritten.len() as u64
    }

    pub(crate) fn push(&mut self, item: &impl Serialize) {
        let start = self.unwritten.len();
        self.unwritten.resize(start + FRAME_HEAD, 0);
        // Writing to memory cannot fail.
        let _ = postcard::to_io(item, &mut self.unwritten);
        let (head, bytes) = self.unwritten[start..].split_at_mut(FRAME_HEAD);
        let length = (bytes.len() as u32).to_le_bytes();
        head.copy_from_slice([length, check(&length), check(bytes)].as_flattened());
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            let count = self.file.write(&self.unwritten)?;
            self.written += count as u64;
            self.unwritten.drain(..count);
        }
        Ok(())
    }
}

pub(crate) struct Reader<'a> {
    path: &'a Path,
    input: BufReader<File>,
    frame: Vec<u8>,
    at: u64,
}

impl<'a> Reader<'a> {
    /// The header is `None` if the log ends before that does.
    pub(crate) fn open(path: &'a Path) -> Result<(Self, Option<Header>), Error> {
        let mut reader = Self {
            path,
            input: BufReader::new(File::open(path).to("read", path)?),
            frame: Vec::new(),
            at: 0,
        };
        let is_whole = reader.fill(SIGNATURE.len() + 4)?;
        let header = match reader.frame.split_first_chunk() {
            _ if !is_whole => None,
            Some((SIGNATURE, &[a, b, c, d])) => match u32::from_le_bytes([a, b, c, d]) {
                VERSION => reader.next()?.map(|(header, _)| header),
                version => {
                    let file = path.into();
                    return Err(Error::Newer { file, version });
                }
            },
            _ => return Err(Error::damaged(path, "it does not begin as a record does")),
        };
        Ok((reader, header))
    }

    /// The next item, and where it ends. A kill or a power cut can leave the last one unfinished.
    pub(crate) fn next<'r, T: Deserialize<'r>>(&'r mut self) -> Result<Option<(T, u64)>, Error> {
        let start = self.at;
        let damaged = |path| Error::damaged(path, format!("the entry at byte {start} is garbled"));
        self.fill(FRAME_HEAD)?;
        let &[length, length_check, bytes_check] = self.frame.as_chunks().0 else {
            return Ok(None);
        };
        let size = u32::from_le_bytes(length) as usize;
        let has_length = check(&length) == length_check && size <= LONGEST_FRAME;
        if has_length && !self.fill(size)? {
            return Ok(None);
        }
        if !has_length || check(&self.frame) != bytes_check {
            return match self.ends_in_zeros()? {
                true => Ok(None),
                false => Err(damaged(self.path)),
            };
        }
        let item = postcard::from_bytes(&self.frame).map_err(|_| damaged(self.path))?;
        Ok(Some((item, self.at)))
    }

    pub(crate) fn into_file(self) -> File {
        self.input.into_inner()
    }

    fn fill(&mut self, size: usize) -> Result<bool, Error> {
        self.frame.clear();
        let mut input = (&mut self.input).take(size as u64);
        self.at += input.read_to_end(&mut self.frame).to("read", self.path)? as u64;
        Ok(self.frame.len() == size)
    }

    /// After a power cut, a file can have its full length and only zeros in its last blocks.
    fn ends_in_zeros(&mut self) -> Result<bool, Error> {
        let mut is_zero = self.frame.last() == Some(&0);
        while is_zero && let rest @ [_, ..] = self.input.fill_buf().to("read", self.path)? {
            let length = rest.len();
            is_zero = rest.iter().all(|byte| *byte == 0);
            self.input.consume(length);
        }
        Ok(is_zero)
    }
}
