//! The entries of a learned profile.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::Origin;
use firn_grant::internal::authoring::{Entry, List};
use firn_grant::internal::enforcer::Access;

use super::cover::{CROWD, MOST_GAPS, Needs, Paths};
use super::needs::{to_read, to_write};
use super::programs::Programs;
use super::traffic::NetworkNeeds;
use super::usage::Usage;
use super::vocabulary::Vocabulary;
use crate::Ceiling;

const OWN_PLACE: &str = "...!{tool-places}[own]";
const OWN_PROGRAMS: &str = "...!{map { |place| return `dir $place } !{tool-places}[own]}";
const OWN_COMMENT: &str = "the project's own place";

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Line {
    pub(super) entry: String,
    pub(super) comment: Option<&'static str>,
}

pub(super) struct Draft {
    pub(super) lists: BTreeMap<List, Vec<Line>>,
    /// The built-in base, if a list splices in one of its lists.
    pub(super) base: Option<String>,
    pub(super) network: NetworkNeeds,
}

/// The trees granted for one kind of access, and what they were chosen for.
struct Granted {
    needs: Needs,
    trees: Paths,
}

impl Draft {
    pub(super) fn new(usage: &Usage, ceiling: &Ceiling) -> Self {
        let ancestor = ceiling.ancestor();
        let words = Vocabulary::new(ceiling, ancestor.as_ref());
        let programs = Programs::new(usage, &words);
        let write = Granted::new(to_write(usage, &words), Access::Write, &words);
        let read = Granted::new(
            to_read(usage, &write.needs, &programs, &words),
            Access::Read,
            &words,
        );
        let mut draft = Self {
            lists: BTreeMap::new(),
            base: None,
            network: usage.traffic.needs(),
        };
        for target in &programs.targets {
            draft.add(List::AllowExec, target, None);
        }
        if programs.ran_in_own_place {
            draft.add(List::AllowExec, OWN_PROGRAMS, Some(OWN_COMMENT));
            draft.add(List::Write, OWN_PLACE, Some(OWN_COMMENT));
        }
        let is_implied = |tree: &Path| write.trees.covers(tree) || programs.readable.covers(tree);
        for tree in read.trees.iter().filter(|tree| !is_implied(tree)) {
            draft.grant(List::Read, tree, &read, &words);
        }
        let is_shown = |path: &Path| {
            words.is_floor(path)
                || words.is_own(path)
                || programs.readable.covers(path)
                || read.trees.covers(path)
        };
        for link in usage.links.iter().filter(|link| !is_shown(link)) {
            if let Some(spelling) = through(link, &read.trees, is_shown) {
                draft.add(
                    List::Read,
                    words.spell(&spelling),
                    Some("a link that the command followed"),
                );
            }
        }
        for tree in write.trees.iter() {
            draft.grant(List::Write, tree, &write, &words);
        }
        draft.keep_exclusions(&words, &read.trees, &write.trees);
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
        // Tools are pointed at it only if they may write it.
        if words.is_own(tree) {
            return self.add(List::Write, OWN_PLACE, Some(OWN_COMMENT));
        }
        let is_bare = granted.needs.bare.covers(tree) && !granted.needs.whole.covers(tree);
        let comment = match (granted.needs.gaps(tree, MOST_GAPS), list) {
            (None, _) => Some("holds more that went unused than is excepted below"),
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
            if gap.to_str().is_some()
                && !is_covered
                && !words.is_own(&gap)
                && !words.permitted.excludes(access, &gap)
            {
                self.add(list, words.spell(&gap), None);
            }
        }
    }

    /// A granted tree must not reopen what the ceiling excluded within it.
    fn keep_exclusions(&mut self, words: &Vocabulary, readable: &Paths, writable: &Paths) {
        let ceiling = words.ceiling;
        let lists = [List::Readonly, List::Deny, List::DenyExec];
        let layers = ceiling.requested_layers();
        for (layer, list) in layers.flat_map(|layer| lists.map(|list| (layer, list))) {
            let trees = if list == List::Readonly {
                writable
            } else {
                readable
            };
            let inherited = words.inherited(&layer.policy, list);
            for (entry, added) in layer.policy.entries(list) {
                let mut paths = entry.frozen().iter().flat_map(|p| [p.surface(), p.real()]);
                // A pattern may match anywhere in a tree, or in the floor, and so may a trigger.
                let mut projects = entry.project().into_iter().flat_map(|(_, it)| it.trees());
                let is_unbounded = list == List::DenyExec
                    || entry.pattern().is_some()
                    || projects.any(|tree| trees.covers(tree) || trees.reaches_into(tree));
                // A flag's pattern is also a path, in case something has that very name.
                let is_idle = added.is_some_and(Origin::is_only_a_flag) && is_absent_pattern(entry);
                if is_idle || (!is_unbounded && !paths.any(|path| trees.covers(path))) {
                    continue;
                }
                if added.is_none() && inherited.contains(&entry.target()) {
                    self.base = words.base.map(|(name, _)| name.into());
                    self.add(
                        list,
                        format_args!("...$base[{}]", list.key()),
                        Some("the base's"),
                    );
                } else {
                    self.add(list, words.respell(entry.target()), Some("the policy's"));
                }
            }
        }
    }
}

fn is_absent_pattern(entry: &Entry) -> bool {
    let place = entry.target().place();
    place.is_some_and(|it| it.path.contains(['*', '?']))
        && !entry.frozen().iter().any(|it| it.real().exists())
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

fn is_public_setting(path: &Path) -> bool {
    path.starts_with("/etc") && path.metadata().is_ok_and(|found| found.mode() & 0o004 != 0)
}

/// A path through `link` to what is readable anyway. Naming it makes a sandbox show the link.
fn through(link: &Path, trees: &Paths, is_shown: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let target = link
        .canonicalize()
        .ok()
        .filter(|_| link.to_str().is_some())?;
    match is_shown(&target) {
        true => Some(link.into()),
        false => Some(link.join(trees.within(&target).next()?.strip_prefix(&target).ok()?)),
    }
}
