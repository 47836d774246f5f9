//! Random trees, and lines that are made from their paths so that many come close to matching.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{FEW_LINES, MOST_ENTRIES};

const PLAIN_PIECES: &[&str] = &["a", "a", "b", "b", "c", "A", "1", ".", "\u{e9}"];
const ODD_BYTES: &[u8] = b" \t\r\n\x0b\x0c\x7f*?[]\\!#-^:\xff\xc3";

const POSIX_NAMES: &[&str] = &[
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "xdigit", "none", "",
];
const CLASS_PIECES: &[&str] = &[
    "a", "b", "a-b", "a-c", "c-a", "A-a", "0-9", " -.", "-", "-", "]", "[", "[:", ":", ":]", "!",
    "^", "*", "/", r"\]", r"\\", r"\a", r"a-\c", r"\-", "\u{e9}", "a-\u{e9}",
];
const NOISE: &[&str] = &[
    "*", "**", "***", "?", "/", "/", "/**", "**/", "[", "]", r"\", " ", "!", "#", "\r", ".", "..",
];

pub(super) struct Dice(Rng);

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// Makes a tree at `root`, and returns relative paths in it. Its links lead to `elsewhere`.
    pub(super) fn tree(&mut self, root: &Path, elsewhere: &Path) -> Vec<PathBuf> {
        fs::create_dir(root).unwrap();
        let (mut paths, mut directories) = (Vec::new(), vec![PathBuf::new()]);
        while paths.len() < 30 {
            let path = self
                .pick(&directories)
                .join(OsStr::from_bytes(&self.name()));
            if paths.contains(&path) {
                continue;
            }
            match self.0.u8(..10) {
                0..4 => {
                    fs::create_dir(root.join(&path)).unwrap();
                    directories.push(path.clone());
                }
                4..8 => fs::write(root.join(&path), "").unwrap(),
                8 => symlink(elsewhere, root.join(&path)).unwrap(),
                _ => {}
            }
            paths.push(path);
        }
        paths
    }

    pub(super) fn entries(&mut self, paths: &[PathBuf]) -> Vec<Vec<String>> {
        let count = self.pick(&[1, 1, 2, MOST_ENTRIES]);
        let most = self.pick(&[4, FEW_LINES, 3 * FEW_LINES, 3 * FEW_LINES]) / count;
        let entry = |_| {
            let length = self.0.usize(most.div_ceil(2)..=most);
            // A long list of loose lines would match everything.
            let looseness = self.pick(&[3, 5, 8]) + length;
            let lines = std::iter::repeat_with(|| self.line(paths, looseness));
            lines
                .filter(|line| is_comparable(line))
                .take(length)
                .collect()
        };
        (0..count).map(entry).collect()
    }

    fn name(&mut self) -> Vec<u8> {
        let mut name = Vec::new();
        for _ in 0..self.pick(&[1, 1, 2, 2, 3]) {
            match self.one_in(5) {
                true => name.push(self.pick(ODD_BYTES)),
                false => name.extend(self.pick(PLAIN_PIECES).bytes()),
            }
        }
        if name == b"." || name == b".." {
            name.push(b'a');
        }
        name
    }

    /// One character in `rarity` becomes a wildcard.
    fn line(&mut self, paths: &[PathBuf], rarity: usize) -> String {
        let path = self.pick(paths);
        let names: Vec<_> = path.iter().map(OsStr::as_bytes).collect();
        let from = self.pick(&[0, names.len() - 1, names.len() / 2]);
        let mut pieces = vec![self.pick(&["", "", "", "", "", "/", "/", "**/"]).to_owned()];
        for (index, name) in names[from..].iter().enumerate() {
            if index > 0 {
                pieces.push(self.pick(&["/", "/", "/", "/", "/**/"]).into());
            }
            match self.one_in(2 * rarity) {
                true => pieces.push(self.pick(&["*", "**"]).into()),
                false => pieces.extend(self.spelling(name, rarity)),
            }
        }
        pieces.push(
            self.pick(&["", "", "", "", "", "", "/", "/", "/**", "/*", "/**/"])
                .into(),
        );
        while self.one_in(5) {
            let noise = self.pick(NOISE).into();
            pieces.insert(self.0.usize(..=pieces.len()), noise);
        }
        let start = match self.0.u8(..20) {
            0..6 => "!",
            6 => "#",
            7 if self.one_in(4) => return self.pick(&["", " ", "\r", "!", "/"]).into(),
            _ => "",
        };
        let end = match self.one_in(6) {
            true => self.pick(&[" ", "  ", r"\ ", r"\  ", r"\\ ", "\r", " \r", "\r ", "\t"]),
            false => "",
        };
        [start, &pieces.concat(), end].concat()
    }

    fn spelling(&mut self, name: &[u8], rarity: usize) -> Vec<String> {
        let piece = |character: char| match character {
            // A line is text, and cannot hold these.
            '\n' | char::REPLACEMENT_CHARACTER => self.wildcard('a'),
            _ if self.one_in(rarity) => self.wildcard(character),
            _ if self.one_in(if character.is_alphanumeric() { 10 } else { 2 }) => {
                format!(r"\{character}")
            }
            _ => character.into(),
        };
        String::from_utf8_lossy(name).chars().map(piece).collect()
    }

    fn wildcard(&mut self, replaced: char) -> String {
        if self.0.bool() {
            return self.pick(&["*", "*", "?", "?", "??", "*?", "**"]).into();
        }
        let mut class = self.pick(&["[", "[", "[", "[!", "[^"]).to_owned();
        for _ in 0..self.0.u8(1..4) {
            match self.0.u8(..4) {
                0 => class.push(replaced),
                1 => class += &format!("[:{}:]", self.pick(POSIX_NAMES)),
                _ => class += self.pick(CLASS_PIECES),
            }
        }
        class + "]"
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.0.usize(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }
}

/// Leaves out an escaped slash, which firn refuses, and `foo**/bar`. Before 2.52, git strips the
/// plain start of such a line and then takes the stars for a whole name, against its own manual.
fn is_comparable(line: &str) -> bool {
    let line = line.strip_prefix('!').unwrap_or(line);
    let (plain, rest) = line.split_at(line.find(['*', '?', '[', '\\']).unwrap_or(0));
    let ends_name_in_stars = rest.starts_with("**") && !plain.is_empty() && !plain.ends_with('/');
    !(line.replace(r"\\", "").contains(r"\/") || (ends_name_in_stars && line.contains('/')))
}
