//! What a command did that its ceiling permitted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use firn_grant::internal::enforcer::{Access, Network, Projection, interpreters_of};
use firn_proxy::Destination;
use firn_sandbox::internal::{Attempt, Observation};

use super::cover::Paths;
use crate::watch::Touch;

/// Past this many paths of one kind, a directory stands for its entries.
const MOST_PATHS: usize = 200_000;
const MOST_DESTINATIONS: usize = 50;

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
    pub(super) online: bool,
    pub(super) destinations: BTreeSet<String>,
}

impl Usage {
    pub(super) fn observe(&mut self, seen: &Observation, ceiling: &Projection) {
        if let Attempt::Miss(path) = &seen.attempt
            && seen.program.ends_with("rm")
            && let Some(touch) = Touch::of(&Attempt::Remove(path.clone()))
        {
            keep(&mut self.cleared, &touch.real);
        }
        self.note(&seen.attempt, ceiling);
    }

    fn note(&mut self, attempt: &Attempt, ceiling: &Projection) {
        match (attempt, Touch::of(attempt)) {
            (Attempt::RunInScratch, _) => self.ran_in_scratch = true,
            (Attempt::Connect(_) | Attempt::UsePort, _) => {
                self.online |= ceiling.network() != Network::Offline;
            }
            (Attempt::Miss(_), _) => {}
            // Built, run and deleted before we came to look.
            (Attempt::Run(path), None) if self.wrote(path) => self.note_program(path, path.clone()),
            (_, Some(touch)) if touch.is_permitted(ceiling) => {
                self.note_touch(attempt, touch, ceiling)
            }
            _ => {}
        }
    }

    pub(super) fn note_destination(&mut self, destination: &Destination) {
        self.online = true;
        if self.destinations.len() < MOST_DESTINATIONS {
            self.destinations.insert(destination.to_string());
        }
    }

    fn wrote(&self, path: &Path) -> bool {
        [&self.made, &self.created, &self.written]
            .iter()
            .any(|paths| paths.covers(path))
    }

    fn note_touch(&mut self, attempt: &Attempt, touch: Touch, ceiling: &Projection) {
        let Touch { spelled, real, .. } = touch;
        match attempt {
            _ if spelled == real => {}
            Attempt::Make(_) | Attempt::Remove(_) => {
                self.note_links(spelled.parent().unwrap_or(spelled))
            }
            _ => self.note_links(spelled),
        }
        match attempt {
            Attempt::Run(_) if real.is_file() => self.note_script(spelled, real, ceiling),
            Attempt::Run(_) => {}
            Attempt::Remove(_) => match real.parent() {
                Some(parent) if self.made.covers(parent) => {}
                Some(parent) if ceiling.permits(Access::Write, parent) => {
                    keep(&mut self.pruned, parent)
                }
                _ => keep(&mut self.written, &real),
            },
            _ if self.made.covers(&real) => {}
            Attempt::Create(_) => keep(&mut self.created, &real),
            Attempt::Make(_) => keep(&mut self.made, &real),
            Attempt::MayWrite(_) | Attempt::Cross(_) if real.is_dir() => {
                keep(&mut self.pruned, &real)
            }
            Attempt::Write(_) | Attempt::MayWrite(_) | Attempt::Socket(_) => {
                keep(&mut self.written, &real)
            }
            Attempt::Stat(_) => keep(&mut self.seen, &real),
            _ => keep(&mut self.read, &real),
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

    /// The kernel starts a script's interpreter with no call that could be observed.
    fn note_script(&mut self, spelled: &Path, real: PathBuf, ceiling: &Projection) {
        let is_new = !self.programs.contains_key(&real);
        let interpreters = if is_new {
            interpreters_of(&real)
        } else {
            Vec::new()
        };
        self.note_program(spelled, real);
        for interpreter in interpreters {
            self.note(&Attempt::Run(interpreter), ceiling);
        }
    }

    fn note_program(&mut self, spelled: &Path, real: PathBuf) {
        if self.programs.len() < MOST_PATHS {
            self.programs
                .entry(real)
                .or_default()
                .insert(spelled.into());
        }
    }
}

/// A profile cannot spell a name that is not Unicode, so its directory stands for it.
fn keep(paths: &mut Paths, path: &Path) {
    let mut spellable = path.ancestors().filter(|path| path.to_str().is_some());
    let kept = spellable.nth(usize::from(paths.len() >= MOST_PATHS));
    paths.insert(kept.unwrap_or(path).into());
}
