//! The rules of `docs/grants.md`, stated plainly, one path at a time. It shares no code with firn.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use firn_grant::internal::enforcer::Access;

use super::environment::Environment;
use super::pattern::Pattern;
use super::world::is_program;
use crate::harness::grant::{self, Rule};
use crate::harness::walk::Walk;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Allows {
    Read,
    Write,
    RunTree,
    RunFile,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Withholds {
    Everything,
    Writing,
    Running,
}

impl Withholds {
    pub(super) fn applies_to(self, access: Access) -> bool {
        match self {
            Self::Everything => true,
            Self::Writing => access == Access::Write,
            Self::Running => access == Access::Run,
        }
    }
}

/// It keeps the real path that it had when it was granted.
#[derive(Clone)]
pub(super) struct Allowance {
    pub allows: Allows,
    pub real: PathBuf,
    /// The links that it was spelled through.
    pub links: Vec<PathBuf>,
}

/// Where an excluded name leads at one moment.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Exclusion {
    pub withholds: Withholds,
    pub real: PathBuf,
    /// The other names that it is reached through.
    pub way: Vec<PathBuf>,
}

/// A base and its fragments. Only the base says whether an axis is restricted.
#[derive(Clone, Default)]
struct Layer {
    restricts_files: bool,
    restricts_programs: bool,
    frozen: Vec<Allowance>,
    names: Vec<PathBuf>,
    /// What `PATH` found for those.
    found: Vec<Allowance>,
}

#[derive(Clone)]
pub(super) struct Model<'a> {
    environment: &'a Environment,
    layers: Vec<Layer>,
    /// An exclusion holds whichever layer or fragment has it.
    followed: Vec<(Withholds, PathBuf)>,
    banned_names: Vec<PathBuf>,
    pub exclusions: Vec<Exclusion>,
    pub patterns: Vec<Pattern>,
}

pub(super) fn is_of_programs((verb, _): &Rule) -> bool {
    verb.starts_with("run") || verb.starts_with("ban")
}

impl Allowance {
    fn freeze(allows: Allows, spelled: &Path) -> Self {
        let Walk {
            real, mut passed, ..
        } = Walk::of(spelled, true);
        passed.retain(|name| name.is_symlink());
        Self {
            allows,
            real,
            links: passed,
        }
    }

    pub(super) fn is_to_run(&self) -> bool {
        matches!(self.allows, Allows::RunTree | Allows::RunFile)
    }

    pub(super) fn covers(&self, real: &Path) -> bool {
        real == self.real || (self.allows != Allows::RunFile && real.starts_with(&self.real))
    }
}

impl Exclusion {
    fn follow(withholds: Withholds, name: &Path) -> Self {
        let Walk {
            real, mut passed, ..
        } = Walk::of(name, true);
        passed.retain(|name| *name != real);
        Self {
            withholds,
            real,
            way: passed,
        }
    }

    pub(super) fn refuses(&self, access: Access, real: &Path) -> bool {
        self.withholds.applies_to(access) && real.starts_with(&self.real)
    }
}

impl Layer {
    fn covering<'a>(&'a self, real: &'a Path) -> impl Iterator<Item = &'a Allowance> {
        let all = self.frozen.iter().chain(&self.found);
        all.filter(move |allowance| allowance.covers(real))
    }

    fn lists(&self, allows: Allows, real: &Path) -> bool {
        self.covering(real)
            .any(|allowance| allowance.allows == allows)
    }

    fn writes(&self, real: &Path) -> bool {
        !self.restricts_files || self.lists(Allows::Write, real)
    }

    fn runs(&self, real: &Path) -> bool {
        !self.restricts_programs || self.covering(real).any(Allowance::is_to_run)
    }

    /// Allowing every program does not make every file readable.
    fn names_program(&self, real: &Path) -> bool {
        self.covering(real)
            .any(|allowance| allowance.is_to_run() && allowance.real.parent().is_some())
    }
}

impl<'a> Model<'a> {
    pub(super) fn freeze(layers: &[grant::Layer], environment: &'a Environment) -> Self {
        let mut model = Self {
            environment,
            layers: Vec::new(),
            followed: Vec::new(),
            banned_names: Vec::new(),
            exclusions: Vec::new(),
            patterns: Vec::new(),
        };
        for grant::Layer { base, fragments } in layers {
            let mut layer = Layer {
                restricts_files: !base.iter().all(is_of_programs),
                restricts_programs: base.iter().any(is_of_programs),
                ..Layer::default()
            };
            for rule in base.iter().chain(fragments.iter().flatten()) {
                model.add(&mut layer, rule);
            }
            model.layers.push(layer);
        }
        let mut model = model.for_next_launch();
        model.follow_exclusions();
        model
    }

    fn add(&mut self, layer: &mut Layer, (verb, subject): &Rule) {
        let mut allow = |allows, path: &Path| layer.frozen.push(Allowance::freeze(allows, path));
        let mut exclude = |withholds, path: &Path| self.followed.push((withholds, path.into()));
        let select = |allows| self.environment.select(subject.to_str().unwrap(), allows);
        match &**verb {
            "read" => allow(Allows::Read, subject),
            "write" => allow(Allows::Write, subject),
            "run" => allow(Allows::RunFile, subject),
            "run-dir" => allow(Allows::RunTree, subject),
            "run-set" => select(true)
                .iter()
                .for_each(|path| allow(Allows::RunTree, path)),
            "run-name" => layer.names.push(subject.clone()),
            "deny" => exclude(Withholds::Everything, subject),
            "readonly" => exclude(Withholds::Writing, subject),
            "ban" | "ban-dir" => exclude(Withholds::Running, subject),
            "ban-set" => select(false)
                .iter()
                .for_each(|path| exclude(Withholds::Running, path)),
            "ban-name" => self.banned_names.push(subject.clone()),
            _ if let Some(lines) = verb.strip_prefix("deny:") => {
                self.patterns
                    .push(Pattern::new(Withholds::Everything, subject, lines));
            }
            _ if let Some(lines) = verb.strip_prefix("readonly:") => {
                self.patterns
                    .push(Pattern::new(Withholds::Writing, subject, lines));
            }
            _ => panic!("the model does not know `{verb}`"),
        }
    }

    /// An approval is one more fragment of the first layer.
    pub(super) fn approve(&mut self, rule: &Rule) {
        let mut first = self.layers.remove(0);
        self.add(&mut first, rule);
        self.layers.insert(0, first);
    }

    /// Without what the later layers allow. Their exclusions stay.
    pub(super) fn up_to(&self, layers: usize) -> Self {
        let mut outer = self.clone();
        outer.layers.truncate(layers);
        outer
    }

    /// An allowed `name` is looked up for each launch, and a running child keeps what was found.
    pub(super) fn for_next_launch(&self) -> Self {
        let mut next = self.clone();
        for layer in &mut next.layers {
            let found = layer
                .names
                .iter()
                .filter_map(|name| self.environment.find(name.as_ref()));
            layer.found = found
                .map(|path| Allowance::freeze(Allows::RunFile, &path))
                .collect();
        }
        next
    }

    /// Finds where the exclusions lead now. A denied `name` also holds what a link of that name
    /// leads to, on `PATH` or in an allowed directory.
    pub(super) fn follow_exclusions(&mut self) {
        let allowed = self.layers.iter().flat_map(|layer| &layer.frozen);
        let allowed = allowed
            .filter(|allowance| allowance.is_to_run())
            .map(|allowance| &allowance.real);
        let named = allowed
            .chain(self.environment.searched())
            .flat_map(|directory| self.banned_names.iter().map(|name| directory.join(name)))
            .filter(|path| is_program(path))
            .map(|path| Exclusion::follow(Withholds::Running, &path));
        let followed = self
            .followed
            .iter()
            .map(|(withholds, name)| Exclusion::follow(*withholds, name));
        self.exclusions = followed.chain(named).collect();
    }

    /// The patterns that match the object that a walk ends at, or a link that it follows.
    pub(super) fn matching(
        &self,
        access: Access,
        walk: &Walk,
        is_directory: bool,
    ) -> Vec<&Pattern> {
        let matches = |pattern: &&Pattern| {
            let mut links = walk.passed.iter().filter(|name| name.is_symlink());
            pattern.refuses(access, &walk.real, is_directory)
                || links.any(|link| pattern.refuses(access, link, false))
        };
        self.patterns.iter().filter(matches).collect()
    }

    /// What the places say. Patterns need to know what is there, and are left to [`Self::matching`].
    pub(super) fn permits(&self, access: Access, real: &Path) -> bool {
        self.allows(access, real) && !self.excludes(access, real)
    }

    /// What the allowances say, leaving the exclusions aside.
    pub(super) fn allows(&self, access: Access, real: &Path) -> bool {
        let reads = |(index, layer): (usize, &Layer)| {
            let so_far = &self.layers[..=index];
            let by_running = so_far.iter().all(|layer| layer.runs(real))
                && so_far.iter().any(|layer| layer.names_program(real));
            layer.writes(real) || layer.lists(Allows::Read, real) || by_running
        };
        match access {
            Access::Read => self.layers.iter().enumerate().all(reads),
            Access::Write => self.layers.iter().all(|layer| layer.writes(real)),
            Access::Run => self.lists_to_run(real) && self.allows(Access::Read, real),
        }
    }

    /// Whether every layer's `exec` allows it, readable or not.
    pub(super) fn lists_to_run(&self, real: &Path) -> bool {
        self.layers.iter().all(|layer| layer.runs(real))
    }

    pub(super) fn excludes(&self, access: Access, real: &Path) -> bool {
        self.exclusions
            .iter()
            .any(|exclusion| exclusion.refuses(access, real))
            || (access == Access::Run && self.bans_name_of(real))
    }

    pub(super) fn bans_name_of(&self, path: &Path) -> bool {
        let is_last = |name: &PathBuf| path.file_name() == Some(OsStr::new(name));
        self.banned_names.iter().any(is_last)
    }

    pub(super) fn allowances(&self) -> impl Iterator<Item = &Allowance> {
        self.layers
            .iter()
            .flat_map(|layer| layer.frozen.iter().chain(&layer.found))
    }

    /// The outermost place that holds `real`, and that every layer allows to be written.
    pub(super) fn write_place<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        real.ancestors()
            .take_while(|above| self.allows(Access::Write, above))
            .last()
    }

    /// Each place to read or to write that lies in no other of its kind.
    pub(super) fn outermost_places(&self) -> impl Iterator<Item = PathBuf> {
        let is_outermost = |real: &&PathBuf| {
            [Access::Read, Access::Write].into_iter().any(|access| {
                self.allows(access, real)
                    && !real.parent().is_some_and(|it| self.allows(access, it))
            })
        };
        let places = self.allowances().map(|it| &it.real);
        places.filter(is_outermost).cloned()
    }

    pub(super) fn writes_whole_disk(&self) -> bool {
        self.allows(Access::Write, "/".as_ref())
    }

    pub(super) fn restricts_files(&self) -> bool {
        let is_of_files = |(withholds, _): &(Withholds, PathBuf)| *withholds != Withholds::Running;
        !self.writes_whole_disk()
            || self.followed.iter().any(is_of_files)
            || !self.patterns.is_empty()
    }

    /// Whether `real` is one of the parents that a place to write needs.
    pub(super) fn leads_to_write_place(&self, real: &Path) -> bool {
        self.allowances().any(|allowance| {
            allowance.real.starts_with(real) && self.permits(Access::Write, &allowance.real)
        })
    }
}
