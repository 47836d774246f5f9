//! `matching` entries: random lines, and their meaning stated plainly. It shares no code with firn.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use firn_grant::internal::enforcer::Access;

use super::model::Withholds;
use super::world::{everything_in, is_directory};
use crate::harness::pick;
use crate::harness::walk::Walk;

/// Each fits some of the names that a world has.
const NAMES: &[&str] = &[
    "a", "a", "b", "b", "c", "ab", "bin", "a*", "*b", "b*", "??", "[bc]", "[!ab]", "\u{e9}*",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    pub withholds: Withholds,
    pub under: PathBuf,
    /// The names that `under` is reached through, with its own.
    pub way: Vec<PathBuf>,
    spelled: PathBuf,
    lines: Vec<String>,
}

/// A name in a moving directory that matches at only one of its two paths.
pub(super) struct Crossing {
    pub access: Access,
    /// The path at which it matches.
    pub matched: PathBuf,
    pub is_directory: bool,
    pub is_uncovered: bool,
}

/// The lines of one entry, as the verb of a rule has them.
pub(super) fn random_lines(random: &mut Rng) -> String {
    let line = |index| {
        let exception = if index > 0 && random.bool() { "!" } else { "" };
        let start = pick(random, &["", "", "", "/", "*/", "**/", "*/*/"]);
        let parent = match random.u8(..3) {
            0 => [pick(random, NAMES), pick(random, &["/", "/", "/**/"])].concat(),
            _ => String::new(),
        };
        let end = pick(random, &["", "", "", "", "/", "/*", "/**"]);
        [":", exception, start, &parent, pick(random, NAMES), end].concat()
    };
    let lines = [0, 1, 2].map(line);
    lines[..random.usize(1..=3)].concat()
}

impl Pattern {
    pub(super) fn new(withholds: Withholds, spelled: &Path, lines: &str) -> Self {
        let Walk { real, passed, .. } = Walk::of(spelled, true);
        Self {
            withholds,
            under: real,
            way: passed,
            spelled: spelled.into(),
            lines: lines.split(':').map(String::from).collect(),
        }
    }

    pub(super) fn has_moved(&self) -> bool {
        Walk::of(&self.spelled, true).real != self.under
    }

    pub(super) fn refuses(&self, access: Access, real: &Path, is_directory: bool) -> bool {
        self.withholds.applies_to(access)
            && (real.strip_prefix(&self.under)).is_ok_and(|path| self.ignores(path, is_directory))
    }

    fn ignores(&self, path: &Path, is_directory: bool) -> bool {
        let Some(parent) = path.parent() else {
            return false;
        };
        let mut verdict = false;
        for line in &self.lines {
            if line_fits(line.trim_start_matches('!'), path, is_directory) {
                verdict = !line.starts_with('!');
            }
        }
        verdict || self.ignores(parent, true)
    }
}

/// What moving `from` to `to` would uncover or plant beneath it.
pub(super) fn crossings(patterns: &[Pattern], from: &Path, to: &Path) -> Vec<Crossing> {
    let mut found = Vec::new();
    for old in everything_in(from).into_iter().skip(1) {
        let new = to.join(old.strip_prefix(from).unwrap());
        let is_directory = is_directory(&old);
        for access in [Access::Read, Access::Write] {
            let matches = |path| {
                patterns
                    .iter()
                    .any(|it| it.refuses(access, path, is_directory))
            };
            let is_uncovered = matches(&old);
            if is_uncovered != matches(&new) {
                found.push(Crossing {
                    access,
                    matched: if is_uncovered { &old } else { &new }.clone(),
                    is_directory,
                    is_uncovered,
                });
            }
        }
    }
    found
}

fn line_fits(line: &str, path: &Path, is_directory: bool) -> bool {
    let names: Vec<_> = path.iter().map(OsStrExt::as_bytes).collect();
    match line.strip_suffix('/') {
        Some(line) => is_directory && line_fits(line, path, true),
        None if line.contains('/') => {
            let parts: Vec<_> = line.trim_start_matches('/').split('/').collect();
            path_fits(&parts, &names)
        }
        None => name_fits(line.as_bytes(), names[names.len() - 1]),
    }
}

fn path_fits(parts: &[&str], names: &[&[u8]]) -> bool {
    match (parts, names) {
        ([], _) | (_, []) => parts.is_empty() && names.is_empty(),
        (["**"], _) => true,
        (["**", rest @ ..], _) => (0..names.len()).any(|from| path_fits(rest, &names[from..])),
        ([part, rest @ ..], [name, later @ ..]) => {
            name_fits(part.as_bytes(), name) && path_fits(rest, later)
        }
    }
}

fn name_fits(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|from| name_fits(rest, &name[from..])),
        ([], _) | (_, []) => pattern.is_empty() && name.is_empty(),
        // In these lines, a class is a whole name.
        ([b'[', b'!', members @ .., b']'], _) => name.len() == 1 && !members.contains(&name[0]),
        ([b'[', members @ .., b']'], _) => name.len() == 1 && members.contains(&name[0]),
        ([wanted, rest @ ..], [byte, later @ ..]) => {
            [b'?', *byte].contains(wanted) && name_fits(rest, later)
        }
    }
}
