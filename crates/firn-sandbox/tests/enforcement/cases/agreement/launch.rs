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
    /// The objects beneath which the kernel lets programs run.
    ruled: Vec<Identity>,
}

impl Launch {
    pub(super) fn record(arena: &Path, model: &Model<'_>, in_envelope: bool) -> Self {
        let above = arena.ancestors().skip(1).map(Path::to_owned);
        let paths: Vec<_> = above.chain(everything_in(arena)).collect();
        let hold = |path| {
            rustix::fs::open(
                path,
                OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .unwrap()
        };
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
        Self {
            ruled: outermost.filter_map(|path| identity(path)).collect(),
            objects: paths
                .iter()
                .map(|path| (path.clone(), identity(path).unwrap()))
                .collect(),
            _held: paths.iter().map(hold).collect(),
            excluded_programs,
        }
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
