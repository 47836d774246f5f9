//! Keeping the worktrees that git, in a sandbox, takes for deleted because it cannot see them.

use std::path::Path;

use bstr::ByteSlice;

use super::scene::{Ground, Surroundings};
use crate::git::layout::{above_worktrees, claimed_trees};
use crate::path::Found;

/// Whether `real` is part of what a repository knows of a worktree that the host still has, and
/// that the command could not remove. git must still be able to let go of its locks there.
pub(super) fn is_of_a_live_one(around: Surroundings<'_>, real: &Path) -> bool {
    let is_live = |gitdir: &Path| {
        let holder = above_worktrees(gitdir).filter(|it| around.covers(it));
        holder.is_some_and(|it| around.is_git_directory(it, None) != Ok(false))
            && !around.was_there_at_launch(gitdir)
            && is_out_of_reach(around, gitdir)
    };
    let is_transient = real
        .extension()
        .is_some_and(|it| it == "lock" || it == "new");
    let may_be = real
        .as_os_str()
        .as_encoded_bytes()
        .contains_str("/worktrees/");
    may_be && !is_transient && real.ancestors().any(is_live)
}

pub(super) fn is_out_of_reach(around: Surroundings<'_>, gitdir: &Path) -> bool {
    claimed_trees(around.files, gitdir).iter().any(|tree| {
        let pointer = around.files.real(tree).join(".git");
        match around.ground(&pointer) {
            Ground::Closed => around.files.find(&pointer) != Found::Missing,
            Ground::Scratch => around.sandbox.shadows(&pointer),
            Ground::Writable => false,
        }
    })
}
