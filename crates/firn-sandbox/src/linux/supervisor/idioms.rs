//! Calls of common tools that the policy refuses, although it permits what they are meant to do.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use firn_grant::internal::enforcer::Access;
use rustix::fs::{FileType, Mode, OFlags};

use super::Case;
use super::open::reopen;
use super::resolve::{Found, Named};
use crate::linux::paths::{kind_of, pin, pin_at};

/// How many random characters cargo adds to the name.
const SUFFIX: usize = 6;
const LARGEST_COMPARED: u64 = 1 << 20;

impl Case<'_> {
    /// Cargo makes `target` as `targetAb12Cd`, and accepts that the rename fails if `target` is
    /// there by then. This is the absent place to write that such a name stands for.
    pub(super) fn place_meant_by(&self, named: &Named) -> Option<Named> {
        let name = named.path.file_name()?.as_bytes();
        let (stem, suffix) = name.split_at_checked(name.len().checked_sub(SUFFIX)?)?;
        let path = named.path.with_file_name(OsStr::from_bytes(stem));
        let projection = self.bounds.projection();
        let mut places = projection.allowances(Access::Write).iter();
        let is_meant = suffix.iter().all(u8::is_ascii_alphanumeric)
            && places.any(|place| place.path() == path)
            && pin(&path).is_err()
            && !projection.permits(Access::Write, &named.path);
        is_meant.then_some(())?;
        Some(Named {
            parent: named.parent.try_clone().ok()?,
            name: OsStr::from_bytes(stem).into(),
            path,
            literal: false,
        })
    }

    /// Git rewrites its configuration through `config.lock` even when nothing in it changes, as on
    /// `git branch -d`.
    pub(super) fn rewrites_nothing(&self, from: &Named, to: &Named) -> bool {
        let contents = |named: &Named| {
            let object = pin_at(&named.parent, named.name.as_ref()).ok()?;
            (kind_of(&object) == Ok(FileType::RegularFile)).then_some(())?;
            let file = File::from(reopen(object, OFlags::NONBLOCK, Mode::empty()).ok()?);
            let mut bytes = Vec::new();
            let length = file.take(LARGEST_COMPARED).read_to_end(&mut bytes).ok()?;
            (length < LARGEST_COMPARED as usize).then_some(bytes)
        };
        from.path == to.path.with_added_extension("lock")
            && self.permits_at(Access::Read, &to.path, &to.parent)
            && contents(from).is_some_and(|new| contents(to) == Some(new))
    }

    /// C's `tmpfile` ignores `TMPDIR`. Its file has no name, so the scratch can hold it instead.
    pub(super) fn scratch_in_place_of(&self, directory: &Found) -> Option<Found> {
        let is_refused_tmp =
            directory.path() == Some(Path::new("/tmp")) && !self.permits(Access::Write, directory);
        let scratch = self.bounds.scratch().filter(|_| is_refused_tmp)?;
        Some(Found::Object(pin(scratch).ok()?, Some(scratch.into())))
    }
}
