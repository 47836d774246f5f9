//! Random trees, environments, stacks and spellings. Everything lies in one directory, the arena.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use fastrand::Rng;

use super::course::Course;
use super::environment::Environment;
use super::model::is_of_programs;
use super::pattern::random_lines;
use crate::harness::grant::{Layer, Rule};
use crate::harness::walk::Walk;
use crate::harness::{pick, tree};

/// One is a prefix of another, one is where selectors look, and the last cannot be written in a grant.
const NAMES: [&[u8]; 9] = [
    b"a",
    b"a",
    b"b",
    b"b",
    b"ab",
    b"c",
    b"bin",
    "\u{e9} \n*".as_bytes(),
    b"\xff",
];

/// Verbs, each with how many times a base and a fragment use it.
type Lists = [(&'static str, Range<usize>, Range<usize>)];

const OF_FILES: &Lists = &[
    ("write", 1..4, 0..2),
    ("read", 0..3, 0..2),
    ("readonly", 0..3, 0..2),
    ("deny", 0..3, 0..2),
];
const OF_PROGRAMS: &Lists = &[
    ("run-dir", 0..3, 0..2),
    ("run", 0..3, 0..2),
    ("run-name", 0..3, 0..2),
    ("run-set", 0..3, 0..2),
];
/// These are used less often, or little would run.
const AGAINST_PROGRAMS: [&str; 4] = ["ban", "ban-dir", "ban-name", "ban-set"];

pub(super) struct World {
    pub random: Rng,
    pub arena: PathBuf,
    /// Everything in the arena, as of the last [`Self::survey`].
    paths: Vec<PathBuf>,
    /// What the stack names. Faults gather there, and around what the child has just changed.
    landmarks: Vec<PathBuf>,
    pub last_changed: Option<PathBuf>,
}

impl World {
    pub(super) fn grow(seed: u64, arena: PathBuf) -> Self {
        let mut world = Self {
            random: Rng::with_seed(seed),
            paths: vec![arena.clone()],
            landmarks: Vec::new(),
            last_changed: None,
            arena,
        };
        fs::create_dir(&world.arena).unwrap();
        for round in 0..40 {
            let path = world.new_name();
            if path.symlink_metadata().is_err() {
                match world.random.u8(..if round < 8 { 1 } else { 8 }) {
                    0 | 1 => fs::create_dir(&path),
                    2 | 3 => fs::write(&path, path.as_os_str().as_bytes()),
                    4 | 5 => fs::copy(tree::TRUE, &path).map(drop),
                    _ => symlink(world.link_text(&path), &path),
                }
                .unwrap();
                world.paths.push(path);
            }
        }
        world
    }

    /// Home, `PATH` and the selectors' variables all lead into the arena.
    pub(super) fn environment(&mut self) -> Environment {
        let home = self.directory();
        for default in [".rustup", ".cargo/bin"] {
            if self.random.u8(..4) == 0 {
                tree::make(&home, &format!("{default}/a*"));
            }
        }
        self.survey();
        let mut path: Vec<_> = (0..self.random.u8(1..4))
            .map(|_| self.directory())
            .collect();
        path.insert(self.random.usize(..path.len()), "../arena".into());
        let mut variable = || self.random.bool().then(|| self.directory());
        Environment {
            rustup_home: variable(),
            cargo_home: variable(),
            cargo_install_root: variable(),
            home,
            path,
        }
    }

    pub(super) fn layers(&mut self, environment: &Environment, course: Course) -> Vec<Layer> {
        let depth = match course.nests {
            true => pick(&mut self.random, &[2, 2, 2, 3, 3, 4]),
            false => pick(&mut self.random, &[1, 1, 1, 2, 2, 3]),
        };
        let layer = |_| Layer {
            base: self.rules(environment, true),
            fragments: (0..pick(&mut self.random, &[0, 0, 0, 1, 1, 2]))
                .map(|_| self.rules(environment, false))
                .collect(),
        };
        let mut layers: Vec<_> = (0..depth).map(layer).collect();
        for _ in 0..pick(&mut self.random, &[0, 0, 0, 1, 1, 2, 3]) {
            self.add_pattern(&mut layers);
        }
        if course.nests || course.approves {
            self.loosen(&mut layers);
        }
        if course.approves {
            self.leave_room_for_approvals(&mut layers[0]);
        }
        layers
    }

    /// Under many random layers little is permitted, and an approval would change little.
    fn loosen(&mut self, layers: &mut [Layer]) {
        for layer in layers.iter_mut().filter(|_| self.random.bool()) {
            let whole = ["write", "run-dir"].map(|verb| (verb.into(), self.arena.clone()));
            layer.fragments.push(whole.into());
        }
    }

    /// Most of what allows the whole arena gives way to a part of it.
    fn leave_room_for_approvals(&mut self, base: &mut Layer) {
        if base.base.iter().all(is_of_programs) {
            base.base.push(("read".into(), self.place("")));
        }
        let rules = base.fragments.iter_mut().chain([&mut base.base]).flatten();
        for (verb, place) in rules {
            let is_wide = self.arena.starts_with(&*place);
            let odds = match &**verb {
                "write" => 16,
                "read" | "run-dir" => 3,
                _ => continue,
            };
            if is_wide && self.random.u8(..odds) > 0 {
                *place = self.place("");
            }
        }
    }

    /// What a user might be asked for. It is most often around something that the stack names.
    pub(super) fn wish(&mut self) -> PathBuf {
        self.survey();
        let landmark = pick(&mut self.random, &self.landmarks);
        match self.random.u8(..40) {
            // It holds the child's working directory.
            0 => self.arena.parent().unwrap().into(),
            1..6 => landmark,
            6..20 if landmark != self.arena => landmark.parent().unwrap().into(),
            20..26 => self.through_link(),
            _ => self.unmarked_place(""),
        }
    }

    /// Operations gather around it from now on.
    pub(super) fn note_approved(&mut self, real: &Path) {
        if real.starts_with(&self.arena) {
            self.landmarks.extend([real.into(), real.into()]);
            self.last_changed = Some(real.into());
        }
    }

    fn through_link(&mut self) -> PathBuf {
        let links = (0..20).map(|_| self.unmarked_place(""));
        let link = links.into_iter().find(|it| it.is_symlink());
        let link = link.unwrap_or_else(|| self.unmarked_place(""));
        let inside = link.join(self.name());
        match self.random.bool() && self.can_be_named(&inside) {
            true => inside,
            false => link,
        }
    }

    /// It goes where files are spoken of, or it would leave a layer with nothing to read.
    fn add_pattern(&mut self, layers: &mut [Layer]) {
        let list = pick(&mut self.random, &["deny", "readonly"]);
        let verb = list.to_owned() + &random_lines(&mut self.random);
        let under = match self.random.u8(..6) {
            0..3 => self.arena.clone(),
            3 => self.place(list),
            _ => self.directory(),
        };
        // Or most of what it matches would be refused anyway.
        if self.random.bool() {
            let whole = vec![("write".into(), self.arena.clone())];
            layers
                .iter_mut()
                .for_each(|layer| layer.fragments.push(whole.clone()));
        }
        let layer = &mut layers[self.random.usize(..layers.len())];
        match layer.base.iter().any(|(verb, _)| verb == "write") && self.random.bool() {
            true => layer.base.push((verb, under)),
            false => layer.fragments.push(vec![(verb, under)]),
        }
    }

    fn rules(&mut self, environment: &Environment, is_base: bool) -> Vec<Rule> {
        let axes: [&[&Lists]; 5] = [
            &[OF_FILES],
            &[OF_FILES],
            &[OF_FILES, OF_PROGRAMS],
            &[OF_FILES, OF_PROGRAMS],
            &[OF_PROGRAMS],
        ];
        let axes = pick(&mut self.random, &axes);
        let mut verbs = Vec::new();
        for (verb, in_base, in_fragment) in axes.iter().copied().flatten() {
            let counts = if is_base { in_base } else { in_fragment };
            verbs.extend(vec![*verb; self.random.usize(counts.clone())]);
        }
        if axes.contains(&OF_PROGRAMS) {
            verbs.extend(
                AGAINST_PROGRAMS
                    .into_iter()
                    .filter(|_| self.random.u8(..4) == 0),
            );
        }
        let rule = |verb: &str| {
            let subject = match verb {
                "run-name" | "ban-name" => self.program_name(environment),
                "run-set" => pick(
                    &mut self.random,
                    &["path", "path", "rustup", "cargo", "system", "scratch"],
                )
                .into(),
                "ban-set" => pick(&mut self.random, &["path", "rustup", "cargo", "scratch"]).into(),
                _ => self.place(verb),
            };
            (verb.into(), subject)
        };
        verbs.into_iter().map(rule).collect()
    }

    /// Most often one that `PATH` finds.
    fn program_name(&mut self, environment: &Environment) -> PathBuf {
        loop {
            let name = self.name();
            if name.to_str().is_some()
                && (environment.find(name).is_some() || self.random.u8(..8) == 0)
            {
                return name.into();
            }
        }
    }

    /// It may be spelled through a link.
    fn directory(&mut self) -> PathBuf {
        loop {
            let place = self.place("");
            if place.is_dir() {
                return place;
            }
        }
    }

    fn place(&mut self, verb: &str) -> PathBuf {
        let place = self.unmarked_place(verb);
        let real = Walk::of(&place, true).real;
        self.landmarks.extend(real.parent().map(|_| real.clone()));
        place
    }

    fn unmarked_place(&mut self, verb: &str) -> PathBuf {
        let is_wide = ["write", "read", "run-dir"].contains(&verb);
        loop {
            let place = match self.random.u8(..12) {
                0 if is_wide => return "/".into(),
                1..4 if is_wide => self.arena.clone(),
                4 => self.new_name(),
                5 => self.new_name().join(self.name()),
                _ => self.existing(),
            };
            let names_one_program = ["run", "ban"].contains(&verb);
            if self.can_be_named(&place)
                && !(names_one_program && Walk::of(&place, true).real.is_dir())
            {
                return place;
            }
        }
    }

    fn can_be_named(&self, place: &Path) -> bool {
        let walk = Walk::of(place, true);
        place.to_str().and(walk.real.to_str()).is_some() && self.holds(&walk)
    }

    /// A path that stays in the arena, whether or not a last link is followed.
    pub(super) fn spelling(&mut self, is_new: bool) -> PathBuf {
        loop {
            let mut path = if is_new {
                self.new_name()
            } else {
                self.existing()
            };
            match self.random.u8(..12) {
                0 => path = self.existing().join(self.name()),
                1 => path = self.existing().join("..").join(self.name()),
                2..5 => {
                    let landmark = pick(&mut self.random, &self.landmarks);
                    path = self.near(landmark);
                }
                5..7 => {
                    path = self
                        .last_changed
                        .clone()
                        .map_or(path, |last| self.near(last))
                }
                _ => {}
            }
            let stays = |follow| {
                let walk = Walk::of(&path, follow);
                self.holds(&walk) && walk.real != self.arena
            };
            if path.starts_with(&self.arena) && stays(true) && stays(false) {
                return path;
            }
        }
    }

    /// As [`Self::spelling`], most often of a directory that holds something.
    pub(super) fn full_directory(&mut self) -> PathBuf {
        let is_full = |path: &PathBuf| is_directory(path) && !tree::children(path).is_empty();
        let found = (0..20).map(|_| self.spelling(false)).find(is_full);
        found.unwrap_or_else(|| self.spelling(false))
    }

    fn near(&mut self, path: PathBuf) -> PathBuf {
        match self.random.u8(..6) {
            0 => path.parent().unwrap().into(),
            1 | 2 => path.join(self.name()),
            _ => path,
        }
    }

    pub(super) fn link_text(&mut self, link: &Path) -> PathBuf {
        let target = if self.random.u8(..4) == 0 {
            self.new_name()
        } else {
            self.existing()
        };
        let depth = link
            .strip_prefix(&self.arena)
            .unwrap()
            .iter()
            .count()
            .saturating_sub(1);
        match self.random.bool() {
            true => PathBuf::from("../".repeat(depth))
                .join(".")
                .join(target.strip_prefix(&self.arena).unwrap()),
            false => target,
        }
    }

    fn holds(&self, walk: &Walk) -> bool {
        let is_on_the_way =
            |name: &PathBuf| name.starts_with(&self.arena) || self.arena.starts_with(name);
        !walk.loops() && walk.real.starts_with(&self.arena) && walk.passed.iter().all(is_on_the_way)
    }

    fn name(&mut self) -> &'static OsStr {
        OsStr::from_bytes(pick(&mut self.random, &NAMES))
    }

    fn new_name(&mut self) -> PathBuf {
        loop {
            let directory = self.existing();
            if is_directory(&directory) {
                return directory.join(self.name());
            }
        }
    }

    fn existing(&mut self) -> PathBuf {
        pick(&mut self.random, &self.paths)
    }

    /// Takes note of what is in the arena now.
    pub(super) fn survey(&mut self) {
        self.paths = everything_in(&self.arena);
    }
}

/// The tree, much as [`tree::make`] takes one.
impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = |path: &PathBuf| match path.read_link() {
            Ok(target) => format!("{path:?} -> {target:?}"),
            Err(_) if path.is_dir() => format!("{path:?}/"),
            Err(_) if is_program(path) => format!("{path:?}*"),
            Err(_) => format!("{path:?}"),
        };
        f.write_str(&Vec::from_iter(self.paths.iter().map(entry)).join(", "))
    }
}

/// Each directory comes before what it holds.
pub(super) fn everything_in(root: &Path) -> Vec<PathBuf> {
    let mut paths = vec![root.to_owned()];
    for index in 0.. {
        match paths.get(index) {
            Some(path) if is_directory(path) => paths.extend(tree::children(path)),
            Some(_) => {}
            None => break,
        }
    }
    paths
}

pub(super) fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|found| found.is_file() && found.mode() & 0o100 != 0)
}

pub(super) fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
