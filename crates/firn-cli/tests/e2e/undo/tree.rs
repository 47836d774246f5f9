//! Everything about a directory tree that an undo has to bring back.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{SeekFrom, lgetxattr, llistxattr, seek};

const BLOCK: usize = 4096;

#[derive(PartialEq)]
pub(super) struct Tree(BTreeMap<PathBuf, Entry>);

#[derive(Debug, PartialEq)]
struct Entry {
    kind_and_mode: String,
    owner: (u32, u32),
    modified: (i64, i64),
    size: Option<u64>,
    contents: Option<Contents>,
    link_text: Option<PathBuf>,
    attributes: BTreeMap<String, String>,
    /// The first name in the tree of the same object.
    first_name: PathBuf,
}

/// The blocks that are not all zeros, by their offset, so that a huge sparse file costs little.
#[derive(PartialEq)]
struct Contents(BTreeMap<u64, Vec<u8>>);

impl Tree {
    /// What the tests' user may not read is known by its outside alone.
    pub(super) fn of(top: &Path) -> Self {
        let (mut entries, mut first_names) = (BTreeMap::new(), HashMap::new());
        let mut waiting = BTreeSet::from([PathBuf::from(".")]);
        while let Some(name) = waiting.pop_first() {
            let path = top.join(&name);
            let Ok(about) = path.symlink_metadata() else {
                continue;
            };
            if about.is_dir() {
                let inside = fs::read_dir(&path).into_iter().flatten();
                waiting.extend(inside.map(|it| name.join(it.unwrap().file_name())));
            }
            let first_name = first_names.entry(about.ino()).or_insert(name.clone());
            entries.insert(name, Entry::of(&path, &about, first_name));
        }
        Self(entries)
    }

    /// The same tree, less these paths and what lies in them.
    pub(super) fn without(mut self, paths: &[&str]) -> Self {
        let tops: Vec<_> = paths.iter().map(|it| Path::new(".").join(it)).collect();
        self.0
            .retain(|name, _| !tops.iter().any(|top| name.starts_with(top)));
        self
    }

    /// For where an undo was partial, and no directory's time is the right one.
    pub(super) fn files(mut self) -> Self {
        self.0
            .retain(|_, entry| !entry.kind_and_mode.starts_with('4'));
        self
    }

    #[track_caller]
    pub(super) fn is(&self, wanted: &Self) {
        let names: BTreeSet<_> = self.0.keys().chain(wanted.0.keys()).collect();
        let difference = |name: &PathBuf| {
            let (wanted, found) = (wanted.0.get(name), self.0.get(name));
            (wanted != found).then(|| format!("{name:?}\n  wanted {wanted:?}\n  found  {found:?}"))
        };
        let differences: Vec<_> = names.into_iter().filter_map(difference).take(8).collect();
        assert!(differences.is_empty(), "{}", differences.join("\n"));
    }
}

impl Entry {
    fn of(path: &Path, about: &Metadata, first_name: &Path) -> Self {
        Self {
            kind_and_mode: format!("{:o}", about.mode()),
            owner: (about.uid(), about.gid()),
            modified: (about.mtime(), about.mtime_nsec()),
            size: about.is_file().then_some(about.len()),
            contents: about.is_file().then(|| Contents::of(path)).flatten(),
            link_text: fs::read_link(path).ok(),
            attributes: attributes(path),
            first_name: first_name.into(),
        }
    }
}

fn attributes(path: &Path) -> BTreeMap<String, String> {
    let mut names = [0; BLOCK];
    let length = llistxattr(path, &mut names[..]).unwrap_or(0);
    let with_value = |name: &str| {
        let mut value = [0; BLOCK];
        let length = lgetxattr(path, name, &mut value[..]).unwrap_or(0);
        (name.into(), value[..length].escape_ascii().to_string())
    };
    let names = str::from_utf8(&names[..length]).unwrap();
    names.split_terminator('\0').map(with_value).collect()
}

impl Contents {
    fn of(path: &Path) -> Option<Self> {
        let (file, mut blocks, mut next) = (File::open(path).ok()?, BTreeMap::new(), 0);
        while let Ok(data) = seek(&file, SeekFrom::Data(next)) {
            let (start, mut block) = (data - data % BLOCK as u64, vec![0; BLOCK]);
            let length = file.read_at(&mut block, start).unwrap();
            if block != [0; BLOCK] {
                block.truncate(length);
                blocks.insert(start, block);
            }
            next = start + BLOCK as u64;
        }
        Some(Self(blocks))
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let start = self.0.values().flatten().take(40).copied();
        let start: Vec<_> = start.collect();
        write!(f, "{} blocks, \"{}\"", self.0.len(), start.escape_ascii())
    }
}
