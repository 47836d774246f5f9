//! The paths in an index, as git reads them.
//!
//! git checks neither those paths nor the lengths and offsets that lead to them. So this follows
//! git on a crafted file too, where a stricter reader would see other paths.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::config;
use super::layout::common_of;
use crate::path::{Files, Found};

/// No longer index is judged.
pub const LONGEST: usize = 1 << 30;

const HEADER: usize = 12;
/// What an entry holds before its hash.
const STATUS: usize = 40;
const SHA1: usize = 20;
const SHA256: usize = 32;
const LENGTH_BITS: usize = 0x0fff;
const HAS_MORE_FLAGS: usize = 0x4000;
const KNOWN_MORE_FLAGS: usize = 0x6000;
/// A crafted file can have the same bytes read again and again. A sound one needs far less.
const MOST_READINGS: usize = 200;

/// How much longer the paths of a sound index are, at most, once they are spelled out.
const MOST_GROWTH: usize = 8;

/// A big-endian number.
fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    let digits = bytes.get(at..)?.get(..width)?.iter();
    Some(digits.fold(0, |sum, digit| sum << 8 | usize::from(*digit)))
}

/// git's number of varying width, and that width. git takes one that overflows for none at all.
fn varying_number(bytes: &[u8]) -> (u64, usize) {
    let mut value = 0u64;
    for (width, byte) in (1..).zip(bytes) {
        value += u64::from(byte & 0x7f);
        match value.checked_add(1).filter(|it| it.leading_zeros() >= 7) {
            _ if byte & 0x80 == 0 => return (value, width),
            Some(next) => value = next << 7,
            None => break,
        }
    }
    (0, 0)
}

/// A run of entries.
struct Entries<'a> {
    bytes: &'a [u8],
    hash: usize,
    at: usize,
    /// The last entry's, with the byte that should end it.
    name: Vec<u8>,
}

impl<'a> Entries<'a> {
    fn at(bytes: &'a [u8], hash: usize, at: usize) -> Self {
        let name = Vec::new();
        Self {
            bytes,
            hash,
            at,
            name,
        }
    }

    /// The next one's name, with that byte. `None` where git would give up.
    fn next(&mut self) -> Option<&[u8]> {
        let mut start = self.at + STATUS + self.hash + 2;
        let flags = number(self.bytes, start - 2, 2)?;
        if flags & HAS_MORE_FLAGS != 0 {
            number(self.bytes, start, 2).filter(|more| more & !KNOWN_MORE_FLAGS == 0)?;
            start += 2;
        }
        // In this version, a name begins as the last one did.
        let is_compressed = number(self.bytes, 4, 4) == Some(4);
        let mut kept = 0;
        if is_compressed {
            let (dropped, width) = varying_number(&self.bytes[start..]);
            start += width;
            if let Some(last) = self.name.len().checked_sub(1) {
                kept = last.checked_sub(dropped.try_into().ok()?)?;
            }
        }
        let rest = &self.bytes[start..];
        let length = match flags & LENGTH_BITS {
            LENGTH_BITS => kept + rest.find_byte(0).unwrap_or(rest.len()),
            length => length,
        };
        let own = (length + 1).checked_sub(kept)?;
        self.name.truncate(kept);
        self.name.extend_from_slice(&rest[..own.min(rest.len())]);
        self.name.resize(length + 1, 0);
        self.at = match is_compressed {
            true => start + own,
            false => self.at + (start - self.at + own).next_multiple_of(8),
        };
        Some(&self.name)
    }
}

/// Where each run of entries starts, and how many it has. An offset table gives git's threads more.
fn runs(bytes: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let tables = bytes.find_iter("IEOT").filter_map(|at| {
        let (size, version) = (number(bytes, at + 4, 4)?, number(bytes, at + 8, 4)?);
        (version == 1).then(|| bytes[at + 12..].chunks_exact(8).take(size / 8))
    });
    let listed = tables.flatten();
    let listed = listed.filter_map(|pair| number(pair, 0, 4).zip(number(pair, 4, 4)));
    let whole = number(bytes, 8, 4).map(|count| (HEADER, count));
    whole.into_iter().chain(listed)
}

fn until_nul(name: &[u8]) -> &[u8] {
    &name[..name.find_byte(0).unwrap_or(name.len())]
}

/// Whether git, whichever hash it expects, could find a path there that leaves the work tree or
/// enters a `.git`. It would write a file there, or run itself there as in a submodule.
pub(crate) fn leads_astray(bytes: &[u8], files: &dyn Files) -> bool {
    let is_astray = |path: &[u8]| {
        let mut names = path.split(|byte| *byte == b'/');
        // Under the wrong hash, a sound index gives noise, which may begin with a slash.
        let is_there = || {
            let top: PathBuf = path.to_path_lossy().components().take(2).collect();
            top.parent().is_some() && files.find(&top) != Found::Missing
        };
        names.any(|name| name == b".." || name.eq_ignore_ascii_case(b".git"))
            || (path.starts_with(b"/") && is_there())
    };
    let mut effort = 0;
    for (hash, (start, count)) in runs(bytes).flat_map(|run| [(SHA1, run), (SHA256, run)]) {
        let mut entries = Entries::at(bytes, hash, start);
        for _ in 0..count {
            let Some(name) = entries.next() else { break };
            let (by_length, by_end) = (until_nul(&name[..name.len() - 1]), until_nul(name));
            effort += name.len() + STATUS;
            if is_astray(by_length)
                || (by_end.len() > by_length.len() && is_astray(by_end))
                || effort > MOST_READINGS * bytes.len()
            {
                return true;
            }
        }
        effort += STATUS;
        if effort > MOST_READINGS * bytes.len() {
            return true;
        }
    }
    false
}

/// What an index stages, without the parts that git refreshes by itself, as in `git status`.
pub fn staged(bytes: &[u8]) -> Option<Vec<u8>> {
    const MODE: std::ops::Range<usize> = 24..28;
    const CACHES: [&[u8]; 5] = [b"TREE", b"UNTR", b"FSMN", b"EOIE", b"IEOT"];
    let with_hash = |hash| {
        let (mut entries, mut staged) = (Entries::at(bytes, hash, HEADER), Vec::new());
        for _ in 0..number(bytes, 8, 4)? {
            let entry = bytes.get(entries.at..)?;
            let flags = STATUS + hash;
            let has_more = number(entry, flags, 2)? & HAS_MORE_FLAGS != 0;
            staged.extend(entry.get(MODE)?);
            staged.extend(entry.get(STATUS..flags + if has_more { 4 } else { 2 })?);
            staged.extend(entries.next()?);
            (staged.len() <= MOST_GROWTH * bytes.len()).then_some(())?;
        }
        let mut rest = bytes.get(entries.at..)?;
        while rest.len() != hash {
            let extension;
            (extension, rest) = rest.split_at_checked(8 + number(rest, 4, 4)?)?;
            if !CACHES.iter().any(|name| extension.starts_with(name)) {
                staged.extend(extension);
            }
        }
        Some(staged)
    };
    bytes.starts_with(b"DIRC").then_some(())?;
    with_hash(SHA1).or_else(|| with_hash(SHA256))
}

/// An index as it stood.
pub(crate) struct Index {
    gitdir: PathBuf,
    bytes: Vec<u8>,
}

impl Index {
    pub(crate) fn read(files: &dyn Files, gitdir: &Path) -> Option<Self> {
        let bytes = files.contents(&gitdir.join("index"), LONGEST)?;
        let gitdir = gitdir.to_owned();
        Some(Self { gitdir, bytes })
    }

    /// Calls `each` with every tracked path, from the root of the work tree.
    pub(crate) fn for_each_path(&self, files: &dyn Files, mut each: impl FnMut(&Path)) {
        let settings = config::read(files, &common_of(files, &self.gitdir).join("config"));
        let is_long =
            |it: &config::Setting| it.is("extensions.objectformat") && it.text() == "sha256";
        let hash = if settings.iter().any(is_long) {
            SHA256
        } else {
            SHA1
        };
        let mut visit = |bytes: &[u8]| {
            let mut entries = Entries::at(bytes, hash, HEADER);
            for _ in 0..number(bytes, 8, 4)? {
                each(&until_nul(entries.next()?).to_path_lossy());
            }
            Some(entries.at)
        };
        let shared = visit(&self.bytes).and_then(|end| shared_name(&self.bytes, end, hash));
        if let Some(bytes) = shared.and_then(|it| files.contents(&self.gitdir.join(it), LONGEST)) {
            visit(&bytes);
        }
    }
}

/// The file in which a split index keeps most of its entries. Its extensions begin `at`.
fn shared_name(bytes: &[u8], mut at: usize, hash: usize) -> Option<String> {
    while !bytes.get(at..)?.starts_with(b"link") {
        at += 8 + number(bytes, at + 4, 4)?;
    }
    let digits = bytes.get(at + 8..at + 8 + hash)?.iter();
    let digits: Vec<_> = digits.map(|byte| format!("{byte:02x}")).collect();
    Some(format!("sharedindex.{}", digits.concat()))
}

#[cfg(test)]
mod tests;
