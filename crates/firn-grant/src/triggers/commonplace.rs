//! The changes that mean nothing to any tool, whatever other such changes are made meanwhile.
//!
//! None of them makes a link, moves a name or completes a git directory, so none gives another
//! path a role. A directory's mode could hide one, so the caller must not offer a change of that.

use super::memory::Memory;
use super::role::{Role, Scene};
use super::ruling::Change;
use super::scene::has_name;
use super::worktrees;
use crate::git::layout::MARKERS;
use crate::path::{Found, within};

/// Whether it is one. If so, it has been noted as any ruling would note it.
pub(super) fn admits(scene: Scene<'_>, memory: &mut Memory, change: Change<'_>) -> bool {
    let path = match change {
        Change::Write { path, .. }
        | Change::Truncate(path)
        | Change::Make(path, Found::File | Found::Directory)
        | Change::Remove(path)
        | Change::Mode { path, .. } => path,
        _ => return false,
    };
    let is_free = !MARKERS.iter().any(|name| has_name(path, name))
        && !memory.seemingly_removed.iter().any(|it| within(path, it))
        && scene.role(memory, path) == Ok(Role::Free);
    match change {
        _ if !is_free => false,
        Change::Mode { .. } => scene.is_in_git_directory(path) == Ok(false),
        Change::Remove(_) if worktrees::is_of_a_live_one(scene.around, path) => false,
        _ => {
            memory.news.note(scene.around, path);
            true
        }
    }
}
