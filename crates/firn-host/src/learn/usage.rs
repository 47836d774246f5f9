//! What a command did that its ceiling permitted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use firn_grant::internal::enforcer::{Access, Projection, floor};
use firn_sandbox::internal::decisions::{
    Attempt, Decision, FileKind, FileUse, Location, Permission, Verdict,
};

use super::cover::Paths;
use super::traffic::Traffic;

/// Past this many paths of one kind, a directory stands for its entries.
const MOST_PATHS: usize = 200_000;

/// Paths are real, but for the last name of a link.
#[derive(Debug, Default)]
pub(super) struct Usage {
    /// Opened or listed.
    pub(super) read: Paths,
    /// Only looked at.
    pub(super) seen: Paths,
    pub(super) written: Paths,
    /// Files that were created by opening them.
    pub(super) created: Paths,
    /// Names that were created other than by opening them.
    pub(super) made: Paths,
    /// The directories that names were removed from or moved across, or that had to be writable.
    pub(super) pruned: Paths,
    /// The names that `rm` looked for in vain. It will find those that the command made later.
    pub(super) cleared: Paths,
    /// The links that were followed, which must be there next time.
    pub(super) links: Paths,
    /// Each program, with its spellings.
    pub(super) programs: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    pub(super) ran_in_scratch: bool,
    pub(super) traffic: Traffic,
}

impl Usage {
    pub(super) fn note(&mut self, decision: &Decision, ceiling: &Projection) {
        let is_rm = || decision.program.as_ref().is_some_and(|p| p.ends_with("rm"));
        match (&decision.request, &decision.verdict) {
            (Attempt::File(FileUse::Run, _), Verdict::Permitted(Permission::Scratch)) => {
                self.ran_in_scratch = true
            }
            (Attempt::File(_, location), _) if needs_no_grant(location) => {}
            (Attempt::File(usage, location), Verdict::Permitted(Permission::Policy)) => {
                self.note_file(usage, location, ceiling)
            }
            (Attempt::File(FileUse::Look | FileUse::Remove, location), Verdict::Absent)
                if is_rm() =>
            {
                keep(&mut self.cleared, &location.real)
            }
            (attempt, _) => self.traffic.note(attempt, ceiling),
        }
    }

    fn note_file(&mut self, usage: &FileUse, location: &Location, ceiling: &Projection) {
        let (real, found) = (&location.real, location.found);
        let spelled = location.spelled.as_ref().unwrap_or(real);
        match usage {
            FileUse::Look if found == Some(FileKind::Link) => {
                return self.note_link(spelled, ceiling);
            }
            _ if spelled == real => {}
            FileUse::Make | FileUse::Receive(_) | FileUse::Remove => {
                self.note_links(spelled.parent().unwrap_or(spelled))
            }
            _ => self.note_links(spelled),
        }
        if let FileUse::Receive(source) = usage {
            self.note_move(source, real, ceiling);
        }
        match usage {
            FileUse::Run if matches!(found, Some(FileKind::File | FileKind::Program)) => {
                self.note_program(spelled, real)
            }
            FileUse::Run => {}
            FileUse::Remove => match real.parent() {
                Some(parent) if self.made.covers(parent) => {}
                Some(parent) if ceiling.permits(Access::Write, parent) => {
                    keep(&mut self.pruned, parent)
                }
                _ => keep(&mut self.written, real),
            },
            _ if self.made.covers(real) => {}
            FileUse::Create => keep(&mut self.created, real),
            FileUse::Make | FileUse::Receive(_) => keep(&mut self.made, real),
            FileUse::AskToWrite if found == Some(FileKind::Directory) => {
                keep(&mut self.pruned, real)
            }
            FileUse::Write | FileUse::AskToWrite | FileUse::Link | FileUse::Connect => {
                keep(&mut self.written, real)
            }
            FileUse::Look => keep(&mut self.seen, real),
            FileUse::Read | FileUse::List => keep(&mut self.read, real),
        }
    }

    /// A profile cannot grant a link without what it leads to.
    fn note_link(&mut self, link: &Path, ceiling: &Projection) {
        if let Ok(target) = link.canonicalize()
            && ceiling.permits(Access::Read, &target)
        {
            self.note_links(link);
            if !self.made.covers(&target) {
                keep(&mut self.seen, &target);
            }
        }
    }

    /// A rename or a link between two directories works only within one allowance.
    fn note_move(&mut self, from: &Path, to: &Path, ceiling: &Projection) {
        let mut above = from.ancestors().skip(1);
        if from.parent() != to.parent()
            && let Some(shared) = above.find(|above| to.starts_with(above))
            && ceiling.permits(Access::Write, shared)
            && !self.made.covers(shared)
        {
            keep(&mut self.pruned, shared);
        }
    }

    fn note_links(&mut self, spelled: &Path) {
        let mut real = PathBuf::new();
        for component in spelled.components() {
            match component {
                Component::ParentDir => {
                    // An envelope must show a directory for a path to step back out of it.
                    if !self.links.reaches_into(&real) && !self.made.covers(&real) {
                        keep(&mut self.seen, &real);
                    }
                    real.pop();
                }
                component => real.push(component),
            }
            let Ok(target) = real.read_link() else {
                continue;
            };
            if self.links.len() < MOST_PATHS && !self.links.contains(&real) {
                self.links.insert(real.clone());
                self.note_links(&real.parent().unwrap_or(&real).join(target));
            }
            real = real.canonicalize().unwrap_or(real);
        }
    }

    fn note_program(&mut self, spelled: &Path, real: &Path) {
        if self.programs.len() < MOST_PATHS {
            self.programs
                .entry(real.into())
                .or_default()
                .insert(spelled.into());
        }
    }
}

/// A standard stream is the caller's to choose, wherever its name in `/dev` leads this time.
fn needs_no_grant(Location { real, spelled, .. }: &Location) -> bool {
    let mut paths = spelled.iter().chain([real]);
    paths.any(|path| floor::is_provided_by_sandbox(path))
}

/// A profile cannot spell a name that is not Unicode, so its directory stands for it.
fn keep(paths: &mut Paths, path: &Path) {
    let mut spellable = path.ancestors().filter(|path| path.to_str().is_some());
    let kept = spellable.nth(usize::from(paths.len() >= MOST_PATHS));
    paths.insert(kept.unwrap_or(path).into());
}
