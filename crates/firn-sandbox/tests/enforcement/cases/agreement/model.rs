//! The rules of a stack, stated plainly, one path at a time.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use firn_grant::internal::Access;

use crate::harness::grant::Rule;
use crate::harness::tree;
use crate::harness::walk::Walk;

pub(super) struct Model {
    layers: Vec<Vec<Entry>>,
}

struct Entry {
    verb: String,
    name: PathBuf,
    /// An allowance keeps the real path that it had when it was granted.
    frozen: PathBuf,
    route: Vec<PathBuf>,
}

impl Entry {
    fn is_exclusion(&self) -> bool {
        ["deny", "readonly", "ban", "ban-dir"].contains(&&*self.verb)
    }

    fn is_about_programs(&self) -> bool {
        self.verb.starts_with("run") || self.verb.starts_with("ban")
    }

    /// An exclusion follows its name.
    fn place(&self) -> PathBuf {
        match self.is_exclusion() {
            true => Walk::of(&self.name, true).real,
            false => self.frozen.clone(),
        }
    }

    fn is_reached_through(&self, real: &Path) -> bool {
        Walk::of(&self.name, true)
            .passed
            .iter()
            .any(|name| name == real)
    }

    fn covers(&self, real: &Path) -> bool {
        match &*self.verb {
            "run" => real == self.place(),
            _ => real.starts_with(self.place()),
        }
    }
}

fn holds_program(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => tree::children(path)
            .iter()
            .any(|child| holds_program(child)),
        found => found.is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0),
    }
}

fn lists(layer: &[Entry], verbs: &[&str], real: &Path) -> bool {
    layer
        .iter()
        .any(|entry| verbs.contains(&&*entry.verb) && entry.covers(real))
}

fn runs(layer: &[Entry], real: &Path) -> bool {
    !layer.iter().any(Entry::is_about_programs) || lists(layer, &["run", "run-dir"], real)
}

/// Allowing every program does not make every file readable.
fn names(layer: &[Entry], real: &Path) -> bool {
    layer.iter().any(|entry| {
        entry.verb.starts_with("run") && entry.frozen.parent().is_some() && entry.covers(real)
    })
}

impl Model {
    pub(super) fn freeze(layers: &[Vec<Rule>]) -> Self {
        let entry = |(verb, name): &Rule| {
            let walk = Walk::of(name, true);
            Entry {
                verb: verb.clone(),
                name: name.clone(),
                frozen: walk.real,
                route: walk.passed,
            }
        };
        Self {
            layers: layers
                .iter()
                .map(|layer| layer.iter().map(entry).collect())
                .collect(),
        }
    }

    pub(super) fn permits(&self, access: Access, real: &Path) -> bool {
        let against: &[&str] = match access {
            Access::Read => &["deny"],
            Access::Write => &["deny", "readonly"],
            Access::Run => &["deny", "ban", "ban-dir"],
        };
        self.layers.iter().enumerate().all(|(index, layer)| {
            let so_far = &self.layers[..=index];
            let by_running = so_far.iter().all(|layer| runs(layer, real))
                && so_far.iter().any(|layer| names(layer, real));
            let writes =
                layer.iter().all(Entry::is_about_programs) || lists(layer, &["write"], real);
            let reads = writes || lists(layer, &["read"], real) || by_running;
            let allowed = match access {
                Access::Read => reads,
                Access::Write => writes,
                Access::Run => reads && runs(layer, real),
            };
            allowed && !lists(layer, against, real)
        })
    }

    /// Whether `real` is one of the parents that a place to write needs.
    pub(super) fn leads_to_write_place(&self, real: &Path) -> bool {
        self.entries().any(|entry| {
            entry.verb == "write"
                && entry.frozen.starts_with(real)
                && self.permits(Access::Write, &entry.frozen)
        })
    }

    /// Whether an allowance is `real`, or is reached through it.
    pub(super) fn leads_to_allowance(&self, real: &Path) -> bool {
        self.entries()
            .any(|entry| !entry.is_exclusion() && entry.frozen.starts_with(real))
    }

    /// Whether an allowance was spelled through `real` when it was granted.
    pub(super) fn spells_allowance(&self, real: &Path) -> bool {
        self.entries()
            .any(|entry| !entry.is_exclusion() && entry.route.iter().any(|name| name == real))
    }

    /// Whether an allowance to run `program` is `real`, or is reached through it.
    pub(super) fn leads_to_run_place(&self, real: &Path, program: &Path) -> bool {
        self.entries().any(|entry| {
            entry.verb.starts_with("run") && entry.covers(program) && entry.frozen.starts_with(real)
        })
    }

    pub(super) fn holds_run_place(&self, real: &Path) -> bool {
        self.entries()
            .any(|entry| entry.verb.starts_with("run") && entry.frozen.starts_with(real))
    }

    pub(super) fn leads_to_exclusion(&self, real: &Path) -> bool {
        self.entries()
            .any(|entry| entry.is_exclusion() && entry.is_reached_through(real))
    }

    pub(super) fn leads_to_ban(&self, real: &Path) -> bool {
        self.entries()
            .any(|entry| entry.verb.starts_with("ban") && entry.is_reached_through(real))
    }

    pub(super) fn excluded_programs(&self) -> Vec<PathBuf> {
        let holds_one = |entry: &&Entry| match &*entry.verb {
            "deny" => holds_program(&entry.place()),
            verb => verb.starts_with("ban") && entry.place().exists(),
        };
        self.entries().filter(holds_one).map(Entry::place).collect()
    }

    /// Whether some entry about programs covers one path and not the other.
    pub(super) fn divides_programs(&self, one: &Path, other: &Path) -> bool {
        self.entries()
            .any(|entry| entry.is_about_programs() && entry.covers(one) != entry.covers(other))
    }

    /// Where the exclusions of files lead. No command may change that.
    pub(super) fn excluded_places(&self) -> Vec<PathBuf> {
        let of_files = self
            .entries()
            .filter(|entry| entry.is_exclusion() && !entry.is_about_programs());
        of_files.map(Entry::place).collect()
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.layers.iter().flatten()
    }
}
