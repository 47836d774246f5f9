//! The objects that were there when a child started. Landlock's rules for running stay with
//! objects, and several limits follow from that.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;
use rustix::fs::{Mode, OFlags};

use super::model::{Model, Withholds};
use super::world::{everything_in, is_program};

type Identity = (u64, u64);

pub(super) struct Launch {
    objects: BTreeMap<PathBuf, Identity>,
    /// Keeps a removed object's number from being used again.
    _held: Vec<OwnedFd>,
    /// What the rules go around, where no mount can hide it.
    pub excluded_programs: Vec<PathBuf>,
    /// The places to write that are regular files.
    pub granted_files: Vec<PathBuf>,
    /// The places to write that are absent, and that get a rule when they are first made.
    awaited: Vec<PathBuf>,
    /// The objects beneath which the kernel lets programs run.
    ruled: Vec<Identity>,
}

impl Launch {
    pub(super) fn record(arena: &Path, model: &Model<'_>, in_envelope: bool) -> Self {
        let above = arena.ancestors().skip(1).map(Path::to_owned);
        let paths: Vec<_> = above.chain(everything_in(arena)).collect();
        let excluded_programs = if in_envelope {
            Vec::new()
        } else {
            excluded_programs(model)
        };
        let widened = widened_places(model, in_envelope);
        let runs_throughout = |path: &Path| {
            let is_allowed = (model.lists_to_run(path)
                && (in_envelope || model.allows(Access::Read, path)))
                || widened.iter().any(|place| path.starts_with(place));
            let meets =
                |excluded: &PathBuf| excluded.starts_with(path) || path.starts_with(excluded);
            is_allowed && !path.is_symlink() && !excluded_programs.iter().any(meets)
        };
        let outermost = paths
            .iter()
            .filter(|path| runs_throughout(path) && !path.parent().is_some_and(runs_throughout));
        let places = model
            .allowances()
            .filter_map(|it| model.write_place(&it.real));
        let places: Vec<_> = places.map(Path::to_owned).collect();
        let is_awaited = |place: &&PathBuf| {
            let mut to_run = model.allowances().filter(|it| it.is_to_run());
            let holds_programs = model.lists_to_run(place)
                || to_run.any(|it| {
                    it.real.starts_with(place)
                        && model.lists_to_run(&it.real)
                        && model.permits(Access::Write, &it.real)
                });
            !in_envelope && !place.exists() && holds_programs
        };
        Self {
            granted_files: places.iter().filter(|it| it.is_file()).cloned().collect(),
            awaited: places.iter().filter(is_awaited).cloned().collect(),
            ruled: outermost.filter_map(|path| identity(path)).collect(),
            objects: paths
                .iter()
                .map(|path| (path.clone(), identity(path).unwrap()))
                .collect(),
            _held: paths.iter().map(|path| hold(path)).collect(),
            excluded_programs,
        }
    }

    /// Takes note of a directory that the child has just made.
    pub(super) fn note_made(&mut self, real: &Path) {
        if let Some(index) = self.awaited.iter().position(|place| place == real) {
            let place = self.awaited.remove(index);
            self.ruled.extend(identity(&place));
            self.objects
                .extend(identity(&place).map(|object| (place.clone(), object)));
            self._held.push(hold(&place));
        }
    }

    pub(super) fn note_approved(&mut self, model: &Model<'_>) {
        let places = model
            .allowances()
            .filter_map(|it| model.write_place(&it.real));
        let files = places.filter(|it| it.is_file());
        self.granted_files.extend(files.map(Path::to_owned));
    }

    pub(super) fn had(&self, real: &Path) -> bool {
        self.objects.contains_key(real)
    }

    /// Whether the name has been given to another object since.
    pub(super) fn is_new(&self, real: &Path) -> bool {
        self.objects.get(real).copied() != identity(real)
    }

    /// The object at or above `real` whose rule lets it run, wherever that has been moved.
    pub(super) fn rule_over<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        real.ancestors()
            .find(|above| identity(above).is_some_and(|object| self.ruled.contains(&object)))
    }
}

fn hold(path: &Path) -> OwnedFd {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::empty()).unwrap()
}

fn identity(path: &Path) -> Option<Identity> {
    let found = path.symlink_metadata().ok()?;
    Some((found.dev(), found.ino()))
}

fn excluded_programs(model: &Model<'_>) -> Vec<PathBuf> {
    let holding = model
        .exclusions
        .iter()
        .filter(|exclusion| match exclusion.withholds {
            Withholds::Everything => everything_in(&exclusion.real)
                .iter()
                .any(|path| !path.is_symlink() && is_program(path)),
            Withholds::Writing => false,
            Withholds::Running => exclusion.real.exists(),
        });
    holding.map(|exclusion| exclusion.real.clone()).collect()
}

/// An allowance to run inside a writable place gets a rule on that whole place, or on the nearest
/// of its parents that exists.
fn widened_places<'m>(model: &'m Model<'_>, in_envelope: bool) -> Vec<&'m Path> {
    let to_run = model.allowances().filter(|allowance| allowance.is_to_run());
    to_run
        .map(|allowance| &*allowance.real)
        .filter(|real| {
            model.lists_to_run(real)
                && real
                    .parent()
                    .is_some_and(|parent| !model.lists_to_run(parent))
        })
        .filter(|real| model.permits(Access::Write, real) && !model.writes_whole_disk())
        .filter_map(|real| {
            model
                .write_place(real)?
                .ancestors()
                .find(|above| above.exists())
        })
        .filter(|place| in_envelope || model.permits(Access::Read, place))
        .collect()
}
