//! Comparing patterns. Two that are spelled differently may mean the same, so this can see a gain
//! where there is none, but it misses none.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::Difference;
use crate::exclusion::Excluded;
use crate::path::within;
use crate::pattern::{Line, Names, PatternTree, Shape};
use crate::projection::Projection;
use crate::request::Access;

/// The lines of `less` that keep something from `access`, and that `more` may not hold.
pub(super) fn unheld<'a>(
    more: &'a Projection,
    less: &'a Projection,
    access: Access,
) -> impl Iterator<Item = (&'a PatternTree, &'a Line)> {
    let trees = against(less, access);
    let trees = trees.filter(move |tree| reaches(more, access, tree.under().real()));
    let rivals = LazyCell::new(move || {
        let entries =
            |tree: &'a PatternTree| tree.entries().iter().map(move |it| Entry::new(tree, it));
        Vec::from_iter(against(more, access).flat_map(entries))
    });
    let written = LazyCell::new(move || {
        let entries = |tree: &'a PatternTree| {
            tree.entries()
                .iter()
                .map(|it| (tree.under().real(), it.texts()))
        };
        HashSet::from_iter(against(more, access).flat_map(entries))
    });
    trees.flat_map(move |tree| {
        let is_new = |names: &&Names| !written.contains(&(tree.under().real(), names.texts()));
        let mut unheld = Vec::new();
        for entry in tree
            .entries()
            .iter()
            .filter(is_new)
            .map(|names| Entry::new(tree, names))
        {
            if rivals
                .iter()
                .any(|it| it.under == entry.under && it.lines == entry.lines)
            {
                continue;
            }
            let lines = entry.lines.iter().copied().enumerate();
            let lines = lines.filter(|(at, line)| {
                !line.is_exception && !rivals.iter().any(|it| it.holds(&entry, *at))
            });
            unheld.extend(lines.map(|(_, line)| (tree, line)));
        }
        unheld
    })
}

pub(super) fn gained(more: &Projection, less: &Projection) -> Vec<Difference> {
    let of = |access: Access| {
        let is_gained = move |path: &PathBuf| {
            let is_withheld = |side: &Projection, is_directory| {
                side.pattern_against(access, path, is_directory).is_some()
            };
            [false, true]
                .into_iter()
                .any(|it| is_withheld(less, it) && !is_withheld(more, it))
        };
        let excepted = LazyCell::new(|| Vec::from_iter(exceptions(more, access).filter(is_gained)));
        let (mut found, mut undecided) = (Vec::new(), BTreeMap::new());
        for (tree, line) in unheld(more, less, access) {
            let (under, plain) = (tree.under().real(), example(tree, line));
            let is_covered =
                |path: &&PathBuf| path.strip_prefix(under).is_ok_and(|it| line.covers(it));
            let witness = Some(&plain).filter(|it| is_gained(it));
            match witness.or_else(|| excepted.iter().find(is_covered)) {
                Some(witness) => {
                    found.push((witness.clone(), "and whatever else its pattern matches"))
                }
                None => _ = undecided.entry(under).or_insert(plain),
            }
        }
        let undecided = undecided
            .into_values()
            .map(|it| (it, "perhaps, or something else that these patterns match"));
        let all = found.into_iter().chain(undecided);
        all.map(move |(example, extent)| Difference::Wider {
            example: access.of(example),
            extent: extent.to_owned(),
        })
    };
    // Whatever may run may be read.
    of(Access::Read).chain(of(Access::Write)).collect()
}

fn example(tree: &PatternTree, line: &Line) -> PathBuf {
    tree.under().real().join(line.example())
}

/// An example of each exception.
fn exceptions(side: &Projection, access: Access) -> impl Iterator<Item = PathBuf> {
    against(side, access).flat_map(|tree| {
        let lines = tree.entries().iter().flat_map(Names::lines);
        lines
            .filter(|line| line.is_exception)
            .map(|line| example(tree, line))
    })
}

fn against(side: &Projection, access: Access) -> impl Iterator<Item = &PatternTree> {
    let trees = side.pattern_trees().iter();
    trees.filter(move |tree| Excluded::against(access).contains(&tree.under().kind()))
}

/// Whether anything beneath `directory` could be permitted.
fn reaches(side: &Projection, access: Access, directory: &Path) -> bool {
    let mut allowed = side.allowances(access).iter();
    let overlaps = |path: &Path| within(path, directory) || within(directory, path);
    // The floor's devices need no allowance.
    (overlaps("/dev".as_ref()) || allowed.any(|allowance| overlaps(allowance.path())))
        && !side.excludes(access, directory)
}

/// The lines of one `matching` entry.
struct Entry<'a> {
    under: &'a Path,
    lines: Vec<&'a Line>,
    /// Where each shape comes last.
    positions: HashMap<Shape<'a>, usize>,
    exceptions: Vec<usize>,
}

impl<'a> Entry<'a> {
    fn new(tree: &'a PatternTree, names: &'a Names) -> Self {
        let lines: Vec<_> = names.lines().collect();
        Self {
            under: tree.under().real(),
            positions: names.lines().map(Line::shape).zip(0..).collect(),
            exceptions: (0..lines.len())
                .filter(|at| lines[*at].is_exception)
                .collect(),
            lines,
        }
    }

    /// Whether it excludes each name that the line of `other` at `at` is the last to match. No later
    /// line there matches such a name, so an exception that is spelled like one does no harm.
    fn holds(&self, other: &Self, at: usize) -> bool {
        let means_the_same = |line: &Line| {
            self.under == other.under || (line.is_floating() && within(self.under, other.under))
        };
        let is_harmless = |position: &usize| {
            let exception = self.lines[*position];
            other
                .positions
                .get(&exception.shape())
                .is_some_and(|later| *later > at)
                && means_the_same(exception)
        };
        let line = other.lines[at];
        // This may be an exception, which must then be harmless too.
        let own = self.positions.get(&line.shape());
        own.is_some_and(|own| {
            let mut later = self.exceptions.iter().filter(|it| *it >= own);
            means_the_same(line) && later.all(is_harmless)
        })
    }
}
