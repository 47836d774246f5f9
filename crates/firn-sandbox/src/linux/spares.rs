//! Directories that are made at launch, to become the places to write that are absent then.
//!
//! Without namespaces, a program runs only beneath an object that had a Landlock rule at launch.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, Mode, RenameFlags, StatxFlags, chmod, mkdir, renameat_with, statx, symlink,
    unlinkat,
};
use rustix::io::{Errno, Result};

use super::paths::{name_for, pin, pin_at};

/// How a link in the private directory begins, if it names a directory of spares on another mount.
const ELSEWHERE: &str = "elsewhere-";

pub(super) struct Spares {
    /// The sandbox's own directory.
    private: Option<PathBuf>,
    /// The directory that holds the spares of each mount, as none can be moved to another.
    holders: RefCell<HashMap<u64, PathBuf>>,
    by_place: RefCell<HashMap<PathBuf, PathBuf>>,
}

impl Spares {
    pub(super) fn new(private: Option<&Path>) -> Self {
        Self {
            private: private.map(Path::to_owned),
            holders: RefCell::default(),
            by_place: RefCell::default(),
        }
    }

    /// Makes one for `place`, unless it has one or could not be made itself. Returns where it waits.
    pub(super) fn prepare(&self, place: &Path) -> Option<(PathBuf, OwnedFd)> {
        let mut by_place = self.by_place.borrow_mut();
        if by_place.contains_key(place) {
            return None;
        }
        let mut parents = place.ancestors().skip(1);
        let (nearest, mount) = parents.find_map(|it| Some((it, mount_of(it).ok()?)))?;
        let spare = self
            .holder(nearest, mount)?
            .join(by_place.len().to_string());
        mkdir(&spare, Mode::RWXU).ok()?;
        by_place.insert(place.into(), spare.clone());
        pin(&spare).ok().map(|object| (spare, object))
    }

    fn holder(&self, nearest: &Path, mount: u64) -> Option<PathBuf> {
        let private = self.private.as_deref()?;
        let mut holders = self.holders.borrow_mut();
        if holders.is_empty() {
            holders.insert(mount_of(private).ok()?, private.into());
        }
        if let Some(holder) = holders.get(&mount) {
            return Some(holder.clone());
        }
        let holder = nearest.join(holder_name(private));
        // The note comes first, so that whoever clears up finds it.
        let note = private.join(format!("{ELSEWHERE}{mount}"));
        symlink(&holder, &note).ok()?;
        if mkdir(&holder, Mode::RWXU).is_err() {
            let _ = rustix::fs::unlink(note);
            return None;
        }
        Some(holders.entry(mount).or_insert(holder).clone())
    }

    /// Makes the directory `place` from its spare. It is `ENOENT` if it has none.
    pub(super) fn put_in(&self, place: &Path, mode: Mode) -> Result<()> {
        let mut by_place = self.by_place.borrow_mut();
        let spare = by_place.get(place).ok_or(Errno::NOENT)?;
        let (parent, name) = place.parent().zip(place.file_name()).ok_or(Errno::EXIST)?;
        let parent = pin(parent)?;
        renameat_with(CWD, spare, &parent, name, RenameFlags::NOREPLACE)?;
        by_place.remove(place);
        // Such a run could also have swapped it for a link, which would lead the next launch astray.
        let object = pin_at(&parent, name.as_ref()).inspect_err(|_| {
            let _ = unlinkat(&parent, name, AtFlags::empty());
        })?;
        chmod(name_for(&object), mode)
    }
}

/// The directories of spares that lie outside `private`.
pub(super) fn elsewhere(private: &Path) -> impl Iterator<Item = PathBuf> {
    let name = holder_name(private);
    let entries = private.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(ELSEWHERE.as_bytes())
        })
        .filter_map(|note| note.path().read_link().ok())
        // Another run that may write `TMPDIR` could have forged the note.
        .filter(move |holder| holder.file_name() == Some(&name) && pin(holder).is_ok())
}

fn holder_name(private: &Path) -> OsString {
    let mut name = OsString::from(".");
    name.extend(private.file_name());
    name
}

fn mount_of(path: &Path) -> Result<u64> {
    statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID).map(|found| found.stx_mnt_id)
}
