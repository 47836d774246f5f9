//! From what a command did, to the paths that its next run needs.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;

use super::cover::{Needs, Paths};
use super::programs::Programs;
use super::usage::Usage;
use super::vocabulary::Vocabulary;

pub(super) fn to_write(usage: &Usage, words: &Vocabulary) -> Needs {
    let mut needs = Needs::default();
    let mut need = |path: &Path, is_whole: bool| match words.unit(Access::Write, path) {
        _ if is_device(path) || words.is_tempdir(path) => {}
        Some(unit) => needs.whole.insert(unit),
        None if is_whole => needs.whole.insert(path.into()),
        None => needs.bare.insert(path.into()),
    };
    let writable = |path: &&Path| path.exists() && words.permitted.permits(Access::Write, path);
    let changed = [&usage.written, &usage.created, &usage.made];
    for path in changed.into_iter().flat_map(Paths::iter) {
        // A name that is gone was temporary, and will be another next time. A link, a renamed
        // file or a program cannot be put in place without its directory.
        let lasts = path.symlink_metadata().is_ok();
        let is_made = usage.made.covers(path);
        let varies = !lasts || ((is_made || usage.created.covers(path)) && looks_generated(path));
        let needs_parent =
            varies || (is_made && !path.is_dir()) || usage.programs.contains_key(path);
        let parent = path.ancestors().skip(1).find(writable);
        match parent {
            Some(parent) if varies && words.is_tempdir(parent) => continue,
            Some(parent) if needs_parent => need(parent, false),
            Some(parent) if holds_only(parent, path) && words.can_grant(Access::Write, parent) => {
                need(parent, true);
            }
            _ => {}
        }
        if lasts || parent.is_none() {
            need(path, true);
        }
    }
    // A directory that is granted by itself can be removed only beneath the working directory, and
    // its successor's programs do not run.
    let can_be_remade = |path: &Path| {
        path.parent()
            .is_some_and(|above| above.starts_with(words.cwd()))
            && !usage
                .programs
                .keys()
                .any(|program| program.starts_with(path))
    };
    let cleared = usage
        .cleared
        .iter()
        .filter(|path| path.is_dir() && !can_be_remade(path));
    let above_cleared = cleared.filter_map(|path| path.parent().filter(writable));
    for directory in usage
        .pruned
        .iter()
        .map(PathBuf::as_path)
        .chain(above_cleared)
    {
        need(
            directory.ancestors().find(writable).unwrap_or(directory),
            false,
        );
    }
    needs
}

/// Named after a time or a process, or private as `mktemp` leaves it: the next run's will differ.
fn looks_generated(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_private = path.metadata().is_ok_and(|found| found.mode() & 0o077 == 0);
    is_private || name.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3
}

/// Whether it is a file of secrets that the command saw only by listing its directory.
fn is_passed_over(path: &Path, usage: &Usage) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let was_listed = path
        .parent()
        .is_some_and(|parent| usage.read.contains(parent));
    name.starts_with(b".env") && was_listed && path.is_file()
}

fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") || path.starts_with("/proc")
}

fn holds_only(directory: &Path, entry: &Path) -> bool {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.take(2).all(|found| found.path() == entry)
}

/// With what writing and running make readable, so that none of that is taken for unused.
pub(super) fn to_read(
    usage: &Usage,
    write: &Needs,
    programs: &Programs,
    words: &Vocabulary,
) -> Needs {
    let implied = write.whole.iter().chain(programs.readable.iter());
    let mut needs = Needs {
        whole: implied
            .filter(|path| !words.is_floor(path))
            .cloned()
            .collect(),
        bare: write.bare.clone(),
        passed: usage
            .links
            .iter()
            .chain(usage.cleared.iter())
            .cloned()
            .collect(),
    };
    // Without namespaces, a program runs from a new directory only if the one above is readable.
    let built_in = usage
        .programs
        .keys()
        .filter_map(|program| usage.made.covering(program));
    for above in built_in.filter_map(Path::parent) {
        if words.can_name(Access::Read, above) {
            needs.bare.insert(above.into());
        }
    }
    let is_news = |path: &&PathBuf| !words.is_floor(path) && path.exists();
    let mut passed = Vec::new();
    let opened = usage.read.iter().map(|path| (path, true));
    let looked_at = usage
        .seen
        .iter()
        .filter(|path| !is_passed_over(path, usage))
        .map(|path| (path, false));
    for (path, was_opened) in opened.chain(looked_at).filter(|(path, _)| is_news(path)) {
        match words.unit(Access::Read, path) {
            _ if programs.readable.covers(path) => {}
            Some(unit) => needs.whole.insert(unit),
            None if !path.is_dir() => needs.whole.insert(path.clone()),
            None if was_opened => needs.bare.insert(path.clone()),
            None => passed.push(path),
        }
    }
    // A directory on the way to something granted is there anyway.
    for directory in passed.into_iter().rev() {
        if !needs.whole.reaches_into(directory)
            && !needs.bare.reaches_into(directory)
            && !words.is_tempdir(directory)
            && !words.is_skeleton(directory)
            && words.can_grant(Access::Read, directory)
        {
            needs.bare.insert(directory.clone());
        }
    }
    needs
}
