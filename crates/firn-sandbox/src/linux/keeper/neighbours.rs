//! What becomes of the names that commands have made beside a granted file.
//!
//! They may be all that is left of the user's data, as after `gzip FILE`. So each is copied to a
//! directory of its own, where no tool will find it, and named.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use firn_grant::internal::enforcer::Access;
use rustix::fs::{Dir, Mode, OFlags, openat};

use crate::error::shown;
use crate::linux::live_plan::LivePlan;
use crate::linux::paths::{name_for, pin_under, unguessable};

const MOST_NAMED: usize = 20;
const DEEPEST: usize = 64;
/// A copy fills the holes of a file, and must not fill the disk with them.
const MOST_IN_HOLES: u64 = 1 << 30;

pub(super) struct Neighbours {
    plan: Arc<LivePlan>,
    /// What commands see as `/`.
    root: Arc<OwnedFd>,
    /// The caller's `TMPDIR`.
    temp_dir: PathBuf,
    /// Each name is dealt with once for each time of change, however many commands see it.
    handled: Mutex<HashSet<(PathBuf, i64, i64)>>,
}

impl Neighbours {
    pub(super) fn new(plan: Arc<LivePlan>, root: Arc<OwnedFd>, temp_dir: PathBuf) -> Self {
        let handled = Mutex::default();
        Self {
            plan,
            root,
            temp_dir,
            handled,
        }
    }

    /// A command decides how long this takes, so no thread that holds the policy may wait for it.
    pub(super) fn keep(&self, errors: OwnedFd) {
        let mut handled = self.handled.lock().unwrap_or_else(PoisonError::into_inner);
        let left = self.left();
        let new = left.filter(|(path, object)| {
            let about = object.metadata();
            about.is_ok_and(|it| handled.insert((path.clone(), it.ctime(), it.ctime_nsec())))
        });
        let mut lines = Vec::new();
        let holder = unguessable("firn-kept-").map(|name| self.temp_dir.join(name));
        for (path, object) in new {
            let copy = holder.clone().map_err(io::Error::from).and_then(|holder| {
                let copy = holder.join(path.strip_prefix("/").unwrap_or(&path));
                Ok(copy_contents(&object, &copy, DEEPEST)?.then_some(copy))
            });
            let fate = match copy {
                Ok(Some(copy)) => format!("a copy is at {}", shown(&copy)),
                Ok(None) => "it held nothing".into(),
                Err(error) => format!("no copy of it could be kept ({error})"),
            };
            lines.push(format!(
                "firn: {} was private to this run, as only a file beside it is granted; {fate}\n",
                shown(&path)
            ));
        }
        if let Some(more @ 1..) = lines.len().checked_sub(MOST_NAMED) {
            lines.truncate(MOST_NAMED);
            lines.push(format!("firn: so were {more} more names\n"));
        }
        // Nobody may be listening, and then there is nobody to tell of that.
        let _ = File::from(errors).write_all(lines.concat().as_bytes());
    }

    /// Each name as commands see it, with a handle on its object.
    fn left(&self) -> impl Iterator<Item = (PathBuf, File)> {
        let plan = self.plan.current();
        let mut left = Vec::new();
        for (seen, own) in plan.neighbourhoods() {
            let Ok(directory) = pin_under(&*self.root, own).map(Arc::new) else {
                continue;
            };
            let names = names_in(&directory).unwrap_or_default().into_iter();
            let is_left = |name: &OsString| {
                let path = seen.join(name);
                // The whole directory may have been approved since the name was made.
                let is_outdated = seen != own && plan.projection().allows(Access::Write, seen);
                (plan.is_own_name(&path) || is_outdated) && path.symlink_metadata().is_err()
            };
            left.extend(
                names
                    .filter(is_left)
                    .map(|name| (seen.join(&name), Arc::clone(&directory), name)),
            );
        }
        left.into_iter()
            .filter_map(|(path, directory, name)| Some((path, entry(&directory, &name).ok()?)))
    }
}

fn names_in(directory: impl AsFd) -> io::Result<Vec<OsString>> {
    let listed = Dir::new(openat(directory, c".", OFlags::CLOEXEC, Mode::empty())?)?;
    let names = listed
        .flatten()
        .map(|it| OsString::from_vec(it.file_name().to_bytes().into()));
    let mut names: Vec<_> = names.filter(|name| name != "." && name != "..").collect();
    names.sort();
    Ok(names)
}

/// No link is followed, as this thread can read what commands cannot.
fn entry(directory: impl AsFd, name: &OsString) -> io::Result<File> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(directory, name, flags, Mode::empty())?.into())
}

/// Copies the regular files that hold something. Returns whether there were any.
fn copy_contents(object: &File, to: &Path, depth: usize) -> io::Result<bool> {
    let about = object.metadata()?;
    if about.is_dir() {
        let depth = depth.checked_sub(1).ok_or(rustix::io::Errno::LOOP)?;
        return names_in(object)?.iter().try_fold(false, |any, name| {
            Ok(copy_contents(&entry(object, name)?, &to.join(name), depth)? || any)
        });
    }
    if !about.is_file() || about.len() == 0 {
        return Ok(false);
    }
    if about
        .len()
        .saturating_sub(about.blocks().saturating_mul(512))
        > MOST_IN_HOLES
    {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // A lease would keep it waiting.
    let mut from = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(name_for(object))?;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(to.parent().unwrap_or(to))?;
    let mut to = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(to)?;
    io::copy(&mut from, &mut to).and(Ok(true))
}
