//! Random trees, stacks and spellings. Everything lies in one directory, the arena.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::harness::grant::Rule;
use crate::harness::walk::Walk;
use crate::harness::{pick, tree};

/// One is a prefix of another, and the last cannot be written in a grant.
const NAMES: [&[u8]; 8] = [
    b"a",
    b"a",
    b"b",
    b"b",
    b"ab",
    b"c",
    "\u{e9} \n*".as_bytes(),
    b"\xff",
];

pub(super) struct World {
    pub random: Rng,
    pub arena: PathBuf,
}

impl World {
    pub(super) fn grow(seed: u64, arena: PathBuf) -> Self {
        let mut world = Self {
            random: Rng::with_seed(seed),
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
            }
        }
        world
    }

    pub(super) fn layers(&mut self) -> Vec<Vec<Rule>> {
        let depth = pick(&mut self.random, &[1, 1, 1, 2, 2, 3]);
        (0..depth).map(|_| self.layer()).collect()
    }

    fn layer(&mut self) -> Vec<Rule> {
        let (files, programs) = pick(
            &mut self.random,
            &[
                (true, false),
                (true, false),
                (true, true),
                (true, true),
                (false, true),
            ],
        );
        let of_files = [
            ("write", 1..4),
            ("read", 0..3),
            ("readonly", 0..3),
            ("deny", 0..3),
        ];
        let of_programs = [
            ("run-dir", 1..3),
            ("run", 0..3),
            ("ban", 0..2),
            ("ban-dir", 0..2),
        ];
        let lists = files
            .then_some(of_files)
            .into_iter()
            .chain(programs.then_some(of_programs))
            .flatten();
        let verbs: Vec<_> = lists
            .flat_map(|(verb, counts)| vec![verb; self.random.usize(counts)])
            .collect();
        verbs
            .into_iter()
            .map(|verb| (verb.into(), self.place(verb)))
            .collect()
    }

    fn place(&mut self, verb: &str) -> PathBuf {
        let is_wide = ["write", "read", "run-dir"].contains(&verb);
        loop {
            let place = match self.random.u8(..12) {
                0 if is_wide => return "/".into(),
                1..4 if is_wide => self.arena.clone(),
                4 => self.new_name(),
                5 => self.new_name().join(self.name()),
                _ => self.existing(),
            };
            let walk = Walk::of(&place, true);
            let names_one_program = ["run", "ban"].contains(&verb);
            if place.to_str().and(walk.real.to_str()).is_some()
                && self.holds(&walk)
                && !(names_one_program && walk.real.is_dir())
            {
                return place;
            }
        }
    }

    /// A path that stays in the arena, whether or not a last link is followed.
    pub(super) fn spelling(&mut self, is_new: bool) -> PathBuf {
        loop {
            let mut path = if is_new {
                self.new_name()
            } else {
                self.existing()
            };
            match self.random.u8(..8) {
                0 => path = self.existing().join(self.name()),
                1 => path = self.existing().join("..").join(self.name()),
                _ => {}
            }
            let stays = |follow| {
                let walk = Walk::of(&path, follow);
                self.holds(&walk) && walk.real != self.arena
            };
            if stays(true) && stays(false) {
                return path;
            }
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
        let mut directories = self.paths();
        directories.retain(|path| is_directory(path));
        pick(&mut self.random, &directories).join(self.name())
    }

    fn existing(&mut self) -> PathBuf {
        let paths = self.paths();
        pick(&mut self.random, &paths)
    }

    fn paths(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.arena.clone()];
        for index in 0.. {
            match paths.get(index) {
                Some(path) if is_directory(path) => paths.extend(tree::children(path)),
                Some(_) => {}
                None => break,
            }
        }
        paths
    }
}

pub(super) fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
