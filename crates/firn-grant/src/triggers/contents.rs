//! Ruling on the bytes of a file whose meaning matters.

use std::path::Path;

use bstr::ByteSlice;

use super::changes::{self, refusal};
use super::memory::Memory;
use super::notice::{Cause, Notice};
use super::role::{GitFile, Role, Scene};
use super::ruling::{Accepted, Arrival, Author, Change, Rewrite, Ruled, Ruling};
use super::scene::Ground;
use super::{configuration, destinations, new_repository, remotes, worktrees};
use crate::git::config::LONGEST;
use crate::git::index;
use crate::git::layout::{above_worktrees, path_in, pointer_in};
use crate::path::Found;

pub(super) fn rule(
    scene: Scene<'_>,
    memory: &mut Memory,
    (path, role): (&Path, &Role),
    bytes: &[u8],
    arrival: Arrival,
) -> Ruled<Accepted> {
    if !role.is_judged() {
        return plain_write(scene, memory, path, role);
    }
    let old = match scene.around.find(path)? {
        Found::Missing => None,
        _ if role.takes_any_sound_file() => None,
        _ => Some(
            scene
                .around
                .files
                .read(path, LONGEST)
                .map_err(|_| refusal(role, path))?,
        ),
    };
    match old {
        _ if bytes.len() >= role.longest() => Err(match role {
            Role::Git(GitFile::Configuration | GitFile::Index, _) => {
                Notice::new(path, Cause::TooLong(role.longest()))
            }
            _ => refusal(role, path),
        }),
        Some(old) if old == bytes => Ok(Accepted::Same),
        Some(_)
            if arrival == Arrival::Overwriting
                && matches!(role, Role::Git(GitFile::Configuration, _)) =>
        {
            Err(refusal(role, path))
        }
        old => admit(scene, memory, path, role, old.as_deref(), bytes).map(Accepted::New),
    }
}

/// The bytes matter only to another holder, or what made them matter has gone.
fn plain_write(scene: Scene<'_>, memory: &mut Memory, path: &Path, role: &Role) -> Ruled<Accepted> {
    let change = Change::Write {
        path,
        is_exclusive: false,
        appends: false,
    };
    match changes::rule(scene, memory, change, &|| Author::Other)? {
        Ruling::Proceed(rewrites) => Ok(Accepted::New(rewrites)),
        _ => Err(refusal(role, path)),
    }
}

/// Whether `new` may take the place of `old`.
pub(super) fn admit(
    scene: Scene<'_>,
    memory: &mut Memory,
    path: &Path,
    role: &Role,
    old: Option<&[u8]>,
    new: &[u8],
) -> Ruled<Vec<Rewrite>> {
    let is_fine = match role {
        Role::Held { models, .. } => {
            old.is_none() && models.iter().any(|it| is_held_copy(scene, memory, it, new))
        }
        // It stops git's search, and uv makes one for that.
        Role::DotGit if old.is_none() && new.is_empty() => true,
        Role::DotGit => return pointer(scene, memory, path, new),
        Role::Remote => !remotes::is_pointer(new),
        Role::Git(GitFile::Index, _) => {
            memory.indexes(scene.around);
            !index::leads_astray(new, scene.around.files)
        }
        Role::Git(GitFile::Configuration, gitdir) => {
            return configuration::admit(
                scene,
                memory,
                &gitdir.path,
                path,
                old.unwrap_or_default(),
                new,
            );
        }
        Role::Git(GitFile::Hook, gitdir) => {
            old.is_none() && new_repository::admits_hook(scene, memory, &gitdir.path, path, new)
        }
        Role::Git(GitFile::CommonDirectory, gitdir) => is_own_holder(scene, &gitdir.path, new)?,
        Role::Git(GitFile::BackPointer, gitdir) => {
            let tree = path_in(new).map(|it| scene.around.files.real(&gitdir.path.join(it)));
            gitdir.is_removable
                && !worktrees::is_out_of_reach(scene.around, &gitdir.path)
                && tree.is_some_and(|it| scene.around.ground(&it) != Ground::Closed)
        }
        Role::Git(GitFile::Alternates, _) => {
            let known: Vec<_> = old.unwrap_or_default().lines().collect();
            let added = new.lines().filter(|line| !known.contains(line));
            return alternates(scene, memory, path, added).map(|()| Vec::new());
        }
        _ => false,
    };
    match is_fine {
        true => Ok(Vec::new()),
        false => Err(refusal(role, path)),
    }
}

pub(super) fn is_held_copy(scene: Scene<'_>, memory: &Memory, model: &Path, bytes: &[u8]) -> bool {
    let is_out_of_reach = || scene.around.ground(model) == Ground::Closed;
    (matches!(scene.role(memory, model), Ok(Role::Held { .. })) || is_out_of_reach())
        && scene
            .around
            .files
            .read(model, LONGEST)
            .is_ok_and(|it| it == bytes)
}

fn pointer(
    scene: Scene<'_>,
    memory: &mut Memory,
    path: &Path,
    bytes: &[u8],
) -> Ruled<Vec<Rewrite>> {
    let tree = path.parent().unwrap_or(path);
    let text = pointer_in(bytes).ok_or_else(|| Notice::new(path, Cause::Redirects))?;
    let gitdir = destinations::of_pointer(scene, memory, path, &tree.join(text))?;
    memory.sources.remember_tree(scene, path);
    memory.sources.check(scene, &gitdir, path)?;
    new_repository::vet_scripts(scene, memory, &gitdir, Some(tree))
}

/// git writes nothing else there, and anything else could lead to a directory that is not held.
pub(super) fn is_own_holder(scene: Scene<'_>, gitdir: &Path, bytes: &[u8]) -> Ruled<bool> {
    match above_worktrees(gitdir).filter(|it| scene.around.covers(it)) {
        Some(holder) if path_in(bytes) == Some(Path::new("../..")) => {
            scene.around.is_git_directory(holder, None)
        }
        _ => Ok(false),
    }
}

/// git runs itself in each alternate's repository, under that one's configuration.
pub(super) fn alternates<'l>(
    scene: Scene<'_>,
    memory: &mut Memory,
    path: &Path,
    lines: impl Iterator<Item = &'l [u8]>,
) -> Ruled<()> {
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")) {
        let text = path_in(line).filter(|_| !line.starts_with(b"\""));
        let text = text.ok_or_else(|| Notice::new(path, Cause::Redirects))?;
        let objects = path.ancestors().nth(2).unwrap_or(path).join(text);
        destinations::of_remote(scene, memory, &objects)
            .map_err(|to| Notice::new(path, Cause::LeadsAstray(to)))?;
    }
    Ok(())
}
