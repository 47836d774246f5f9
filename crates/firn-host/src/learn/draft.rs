//! The entries of a learned profile.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::{Access, List};

use super::cover::{CROWD, MOST_GAPS, Needs, Paths};
use super::programs::Programs;
use super::usage::Usage;
use super::vocabulary::Vocabulary;
use crate::Ceiling;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) entry: String,
    pub(super) comment: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Draft {
    pub(super) lists: BTreeMap<List, Vec<Line>>,
    /// Whether a list splices in the built-in base's.
    pub(super) uses_base: bool,
    pub(super) online: bool,
    pub(super) destinations: BTreeSet<String>,
}

/// The trees granted for one kind of access, and what they were chosen for.
struct Granted {
    needs: Needs,
    trees: Paths,
}

impl Draft {
    pub(super) fn new(usage: &Usage, ceiling: &Ceiling) -> Self {
        let words = Vocabulary::new(ceiling);
        let programs = Programs::new(usage, &words);
        let write = Granted::new(to_write(usage, &words), Access::Write, &words);
        let read = Granted::new(
            to_read(usage, &write, &programs, &words),
            Access::Read,
            &words,
        );
        let mut draft = Self {
            online: usage.online,
            destinations: usage.destinations.clone(),
            ..Self::default()
        };
        for target in &programs.targets {
            draft.add(List::AllowExec, target, None);
        }
        let is_implied = |tree: &Path| write.trees.covers(tree) || programs.readable.covers(tree);
        for tree in read.trees.iter().filter(|tree| !is_implied(tree)) {
            draft.grant(List::Read, tree, &read, &words);
        }
        for tree in write.trees.iter() {
            draft.grant(List::Write, tree, &write, &words);
        }
        draft.keep_exclusions(ceiling, &read.trees, &write.trees);
        draft.carve(&read, &write, &words);
        draft
    }

    fn add(&mut self, list: List, entry: impl ToString, comment: Option<&'static str>) {
        let (lines, entry) = (self.lists.entry(list).or_default(), entry.to_string());
        if lines.iter().all(|line| line.entry != entry) {
            lines.push(Line { entry, comment });
        }
    }

    fn grant(&mut self, list: List, tree: &Path, granted: &Granted, words: &Vocabulary) {
        let is_bare = granted.needs.bare.covers(tree) && !granted.needs.whole.covers(tree);
        let comment = match (granted.needs.gaps(tree, MOST_GAPS), list) {
            (None, _) => Some("holds more unused files than are excepted below"),
            (Some(_), List::Write) if is_bare => Some("the command added or removed names here"),
            (Some(_), _) if is_bare => Some("the command looked in this directory"),
            (Some(_), _) => None,
        };
        self.add(list, words.spell(tree), comment);
    }

    /// Excepts what the granted trees hold and the command left alone.
    fn carve(&mut self, read: &Granted, write: &Granted, words: &Vocabulary) {
        let unread: Paths = read.gaps().collect();
        let unwritten = write.gaps().filter(|gap| !unread.covers(gap));
        let denied = unread
            .iter()
            .cloned()
            .map(|gap| (List::Deny, Access::Read, gap));
        let kept = unwritten.map(|gap| (List::Readonly, Access::Write, gap));
        for (list, access, gap) in denied.chain(kept) {
            let is_covered =
                list == List::Deny && (words.is_floor(&gap) || is_public_setting(&gap));
            if gap.to_str().is_some() && !is_covered && !words.permitted.excludes(access, &gap) {
                self.add(list, words.spell(&gap), None);
            }
        }
    }

    /// A granted tree must not reopen what the ceiling excluded within it.
    fn keep_exclusions(&mut self, ceiling: &Ceiling, readable: &Paths, writable: &Paths) {
        let lists = [List::Readonly, List::Deny, List::DenyExec];
        let layers = ceiling.planned_layers().enumerate();
        for ((depth, layer), list) in layers.flat_map(|layer| lists.map(|list| (layer, list))) {
            let trees = if list == List::Readonly {
                writable
            } else {
                readable
            };
            for (entry, added) in layer.policy.entries(list) {
                let mut paths = entry.frozen().iter().flat_map(|p| [p.surface(), p.real()]);
                if list != List::DenyExec && !paths.any(|path| trees.covers(path)) {
                    continue;
                }
                if depth == 0 && added.is_none() && ceiling.built_in_base().is_some() {
                    self.uses_base = true;
                    self.add(
                        list,
                        format_args!("...$base[{}]", list.key()),
                        Some("the base's"),
                    );
                } else {
                    self.add(list, entry.target(), Some("the ceiling's"));
                }
            }
        }
    }
}

impl Granted {
    fn new(needs: Needs, access: Access, words: &Vocabulary) -> Self {
        // A project's root gains unrelated files all the time, so it takes a crowd to name it.
        let trees = needs.cover(|directory, entries| match directory == words.cwd() {
            true => entries >= CROWD && words.can_name(access, directory),
            false => words.can_grant(access, directory),
        });
        Self { needs, trees }
    }

    fn gaps(&self) -> impl Iterator<Item = PathBuf> {
        self.trees
            .iter()
            .flat_map(|tree| self.needs.exceptions(tree))
    }
}

fn to_write(usage: &Usage, words: &Vocabulary) -> Needs {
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
        // A name that is gone was temporary, and will be another next time. A link or a renamed
        // file cannot be put in place without its directory.
        let lasts = path.symlink_metadata().is_ok();
        let is_made = usage.made.covers(path);
        let varies = !lasts || ((is_made || usage.created.covers(path)) && looks_generated(path));
        let needs_parent = varies || (is_made && !path.is_dir());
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
    // An envelope cannot remove a directory that is granted by itself.
    let cleared = usage.cleared.iter().filter(|path| path.is_dir());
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

fn is_public_setting(path: &Path) -> bool {
    path.starts_with("/etc") && path.metadata().is_ok_and(|found| found.mode() & 0o004 != 0)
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
fn to_read(usage: &Usage, write: &Granted, programs: &Programs, words: &Vocabulary) -> Needs {
    let implied = write.needs.whole.iter().chain(programs.readable.iter());
    let mut needs = Needs {
        whole: implied
            .filter(|path| !words.is_floor(path))
            .cloned()
            .collect(),
        bare: write.needs.bare.clone(),
    };
    let is_news = |path: &&PathBuf| !words.is_floor(path) && path.exists();
    let mut passed = Vec::new();
    let opened = usage.read.iter().map(|path| (path, true));
    let looked_at = usage
        .seen
        .iter()
        .filter(|path| !is_passed_over(path, usage))
        .chain(usage.linked.iter())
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
        if !needs.reaches_into(directory)
            && !words.is_tempdir(directory)
            && !words.is_skeleton(directory)
            && words.can_grant(Access::Read, directory)
        {
            needs.bare.insert(directory.clone());
        }
    }
    needs
}
