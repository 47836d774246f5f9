//! The lines of `firn changes`: what can run later first, and each large tree as one.

use std::path::{Path, PathBuf};

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::git_trigger_paths;
use firn_grant::internal::enforcer::{tree_order, within};
use firn_journal::{About, Changed, Effect, Shape, git_directory_of};
use firn_tools::{is_generated, may_run_later};

/// A directory that tools fill is one line from this many changes on.
const FEW: usize = 10;

pub(crate) enum Line<'a> {
    One(&'a Changed<'a>),
    /// A directory, and the changes at and beneath it that have no line of their own.
    Tree(&'a Path, &'a [&'a Changed<'a>]),
}

/// Parts the changes to files that can run later from the rest.
pub(crate) fn by_urgency<'a>(
    all: &'a [Changed<'a>],
    about: &About,
    ctx: &FreezeCtx,
) -> (Vec<&'a Changed<'a>>, Vec<&'a Changed<'a>>) {
    let obeyed_by_git = git_trigger_paths(&about.project, ctx);
    all.iter().partition(|Changed { path, shape, .. }| {
        let mut trees = std::iter::once(&about.project).chain(&about.trees);
        let relative = trees.find_map(|tree| path.strip_prefix(tree).ok());
        // git copies these into every new repository, and runs none of them.
        let is_sample = path.extension().is_some_and(|it| it == "sample");
        *shape != Shape::Directory
            && !is_sample
            && (relative.is_some_and(may_run_later)
                || obeyed_by_git.iter().any(|it| within(it, path)))
    })
}

pub(crate) struct Folding<'a> {
    pub(crate) about: &'a About,
    /// The user has asked to see into these.
    pub(crate) asked: &'a [PathBuf],
    pub(crate) listed_first: &'a [&'a Changed<'a>],
    /// Any new or removed tree of more paths is one line.
    pub(crate) most: usize,
}

impl Folding<'_> {
    /// In `changes`, a directory comes before what it holds.
    pub(crate) fn lines<'a>(&self, mut changes: &'a [&'a Changed<'a>]) -> Vec<Line<'a>> {
        let mut lines = Vec::new();
        while let [first, rest @ ..] = changes {
            if let Some((top, length)) = self.tree_at(first, changes) {
                let tree;
                (tree, changes) = changes.split_at(length);
                lines.push(Line::Tree(top, tree));
                continue;
            }
            // As in git, the files in a directory say that it came or went.
            let holds_next = rest
                .first()
                .is_some_and(|next| within(first.path, next.path));
            let is_implied = first.shape == Shape::Directory
                && first.effect != Effect::Modified
                && (holds_next || self.holds_one_listed_first(first.path));
            lines.extend((!is_implied).then_some(Line::One(first)));
            changes = rest;
        }
        lines
    }

    fn holds_one_listed_first(&self, directory: &Path) -> bool {
        let after = self
            .listed_first
            .partition_point(|it| tree_order(it.path, directory).is_le());
        self.listed_first
            .get(after)
            .is_some_and(|it| within(directory, it.path))
    }

    fn tree_at<'a>(&self, first: &Changed<'a>, all: &[&Changed<'_>]) -> Option<(&'a Path, usize)> {
        let longer_than = |least: usize| {
            move |top: &'a Path| {
                let length = all.partition_point(|it| within(top, it.path));
                let is_asked = self.asked.iter().any(|it| within(top, it));
                let is_a_file = top == first.path && length == 1;
                (length > least && !is_asked && !is_a_file).then_some((top, length))
            }
        };
        let recorded = first
            .path
            .ancestors()
            .take_while(|it| self.about.covers(it));
        let generated = recorded
            .filter(|it| *it != self.about.project && it.file_name().is_some_and(is_generated));
        let is_whole = first.shape == Shape::Directory && first.effect != Effect::Modified;
        let git = git_directory_of(first.path, self.about).and_then(longer_than(0));
        git.or_else(|| generated.last().and_then(longer_than(FEW)))
            .or_else(|| {
                is_whole
                    .then_some(first.path)
                    .and_then(longer_than(self.most))
            })
    }
}
