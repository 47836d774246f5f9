//! All that undo must restore of a tree, read without any of firn's code.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Snapshot(BTreeMap<PathBuf, Entry>);

#[derive(Debug, PartialEq)]
struct Entry {
    mode: String,
    /// Writing to a pipe changes its time.
    modified: Option<(i64, i64)>,
    /// A file's length and hash, or a link's text.
    contents: String,
    attributes: [Option<Vec<u8>>; 2],
    /// The first name of the same object.
    same_as: PathBuf,
}

impl Snapshot {
    pub(crate) fn of(root: &Path) -> Self {
        let mut snapshot = Self::default();
        snapshot.add(root, Path::new("."), &mut HashMap::new());
        snapshot
    }

    fn add(&mut self, root: &Path, name: &Path, first_names: &mut HashMap<u64, PathBuf>) {
        let path = root.join(name);
        let about = path.symlink_metadata().unwrap();
        let set_mode = |mode| fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        let is_closed = about.mode() & 0o500 != 0o500 && (about.is_file() || about.is_dir());
        if is_closed {
            set_mode(about.mode() | 0o500);
        }
        let attribute = |key| {
            let mut value = [0; 256];
            let length = rustix::fs::lgetxattr(&path, key, &mut value).ok()?;
            Some(value[..length].to_vec())
        };
        let contents = if about.is_file() {
            let mut hasher = DefaultHasher::new();
            fs::read(&path).unwrap().hash(&mut hasher);
            format!("{} bytes, {:x}", about.len(), hasher.finish())
        } else {
            format!("{:?}", path.read_link().ok())
        };
        let is_pipe = !about.is_file() && !about.is_dir() && !about.is_symlink();
        let entry = Entry {
            mode: format!("{:o}", about.mode()),
            modified: (!is_pipe).then(|| (about.mtime(), about.mtime_nsec())),
            contents,
            attributes: ["user.x", "user.y"].map(attribute),
            same_as: first_names
                .entry(about.ino())
                .or_insert(name.into())
                .clone(),
        };
        self.0.insert(name.into(), entry);
        if about.is_dir() {
            let mut names: Vec<_> = path
                .read_dir()
                .unwrap()
                .map(|it| it.unwrap().file_name())
                .collect();
            names.sort();
            names
                .iter()
                .for_each(|it| self.add(root, &name.join(it), first_names));
        }
        if is_closed {
            set_mode(about.mode());
        }
    }

    /// A run that only made and removed a name leaves nothing to undo, and a new time on its
    /// directory.
    pub(crate) fn differences(&self, wanted: &Self, heeds_directory_times: bool) -> Vec<String> {
        let is_alike = |ours: &Entry, theirs: &Entry| {
            let is_timeless =
                !heeds_directory_times && ours.mode.len() == 5 && ours.mode.starts_with('4');
            ours == theirs
                || (is_timeless
                    && (&ours.mode, &ours.attributes) == (&theirs.mode, &theirs.attributes))
        };
        let names = (self.0.keys()).chain(wanted.0.keys().filter(|it| !self.0.contains_key(*it)));
        let difference = |name: &PathBuf| match (self.0.get(name), wanted.0.get(name)) {
            (Some(ours), Some(theirs)) if is_alike(ours, theirs) => None,
            (ours, theirs) => Some(format!("{name:?}\n   is {ours:?}\n  not {theirs:?}")),
        };
        names.filter_map(difference).collect()
    }
}
