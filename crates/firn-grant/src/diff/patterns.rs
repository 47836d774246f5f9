//! Comparing patterns. Two that are spelled differently may mean the same, so this can see a gain
//! where there is none, but it misses none.

use std::path::Path;

use super::Difference;
use crate::exclusion::Excluded;
use crate::path::within;
use crate::pattern::{Line, PatternTree};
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
    trees.flat_map(move |tree| {
        let lines = tree
            .entries()
            .iter()
            .flat_map(|names| with_rest(names.lines()));
        let unheld = lines.filter(move |(line, later)| {
            let mut rivals = against(more, access);
            !line.is_exception && !rivals.any(|rival| holds(rival, tree, line, later))
        });
        unheld.map(move |(line, _)| (tree, line))
    })
}

pub(super) fn gained(more: &Projection, less: &Projection) -> Vec<Difference> {
    let of = |access: Access| {
        unheld(more, less, access).map(move |(tree, line)| Difference::Wider {
            example: access.of(tree.under().real().join(line.example())),
            extent: "and whatever else its pattern matches".to_owned(),
        })
    };
    // Whatever may run may be read.
    of(Access::Read).chain(of(Access::Write)).collect()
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

/// Each line, with those that follow it.
fn with_rest(lines: &[Line]) -> impl Iterator<Item = (&Line, &[Line])> {
    let positions = lines.iter().enumerate();
    positions.map(|(at, line)| (line, &lines[at + 1..]))
}

/// Whether `rival` excludes each name that `line` is the last to match in its entry. None of the
/// `later` lines matches such a name, so an exception that is spelled like one does no harm.
fn holds(rival: &PatternTree, tree: &PatternTree, line: &Line, later: &[Line]) -> bool {
    let (ours, theirs) = (tree.under().real(), rival.under().real());
    let same = |a: &Line, b: &Line| {
        a.names_the_same_as(b) && (ours == theirs || (a.is_floating() && within(theirs, ours)))
    };
    let is_harmless = |it: &Line| !it.is_exception || later.iter().any(|own| same(own, it));
    let entries = rival.entries().iter();
    let mut lines = entries.flat_map(|names| with_rest(names.lines()));
    lines.any(|(it, rest)| !it.is_exception && same(it, line) && rest.iter().all(is_harmless))
}
