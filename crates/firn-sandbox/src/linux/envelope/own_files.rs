//! Shows the sandbox's own `/etc/hosts` and its kind.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags, ResolveFlags, fstat, mknodat, openat, openat2};
use rustix::io::Errno;

use super::mounts::{self, READ_ONLY};
use super::tree::Tree;
use crate::linux::failure::{Context, Failure};
use crate::linux::paths::{Identity, kind_of, pin_at};
use crate::linux::plan::{Layout, Plan};

const MODE: Mode = Mode::from_raw_mode(0o644);

/// Covers each that is bare. The host bares one by replacing it in a directory that is shown whole.
pub(super) fn show(tree: &Tree, layout: &Layout, plan: &Plan) -> Result<(), Failure> {
    for (path, text) in plan.own_files() {
        let path = Path::new(path);
        cover(tree, layout, path, &text).on("show the sandbox's own", path)?;
    }
    Ok(())
}

/// Whether `shown` is one of them.
pub(super) fn is_own(tree: &Tree, plan: &Plan, shown: &OwnedFd) -> bool {
    let mut files = plan.own_files().into_iter();
    files.any(|(path, _)| is_copy_of(tree, path.as_ref(), shown))
}

fn is_copy_of(tree: &Tree, path: &Path, shown: impl AsFd) -> bool {
    let copy = pin_at(&tree.stage.memory, name_of(path)).and_then(Identity::of_fd);
    copy.is_ok() && copy == Identity::of_fd(shown)
}

fn name_of(path: &Path) -> &Path {
    path.file_name().map_or(path, Path::new)
}

fn cover(tree: &Tree, layout: &Layout, path: &Path, text: &str) -> io::Result<()> {
    let find = || {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        openat2(
            &tree.root,
            path,
            flags,
            Mode::empty(),
            ResolveFlags::IN_ROOT,
        )
    };
    if let Some(parent) = path.parent().filter(|it| layout.source_at(it).is_staged())
        && find().err() == Some(Errno::NOENT)
    {
        let directory = tree.stage_directory(parent)?;
        // A link that leads nowhere has the name, and stays.
        let _ = mknodat(directory, name_of(path), FileType::RegularFile, MODE, 0);
    }
    let Ok(shown) = find() else { return Ok(()) };
    // The envelope's one unreadable file is the mask of a denied one.
    let is_masked = fstat(&shown)?.st_mode & 0o444 == 0;
    if is_masked || is_copy_of(tree, path, &shown) || kind_of(&shown)? == FileType::Directory {
        return Ok(());
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::CLOEXEC;
    let mut copy = File::from(openat(&tree.stage.memory, name_of(path), flags, MODE)?);
    copy.write_all(text.as_bytes())?;
    match mounts::bind(copy, shown, READ_ONLY) {
        // The host has just replaced it.
        Err(Errno::NOENT) => Ok(()),
        bound => Ok(bound?),
    }
}
