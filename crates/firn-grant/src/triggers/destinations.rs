//! Where a pointer, a remote or a link in the project may lead.

use std::path::{Path, PathBuf};

use super::memory::Memory;
use super::names::Spelling;
use super::notice::{Cause, Notice};
use super::role::Scene;
use super::ruling::Ruled;
use super::scene::{Ground, Surroundings};
use crate::floor::{PROCESSES, SHARED_MEMORY};
use crate::path::{Found, Walk, within};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    Project,
    Scratch,
    Cache,
    /// Some other place that the command may write.
    Writable,
    Closed,
    /// It depends on who follows it.
    Unknowable,
}

fn destination(around: Surroundings<'_>, walk: &Walk) -> Destination {
    let is_a_processes = |path: &Path| {
        within(PROCESSES.as_ref(), path) && path.iter().any(|name| name == "root" || name == "cwd")
    };
    let passed = walk.links().map(|link| &link.path);
    let mut passed = passed
        .chain(walk.left.iter().map(|(path, _)| path))
        .chain([&walk.real]);
    match around.ground(&walk.real) {
        _ if passed.any(|path| is_a_processes(path)) => Destination::Unknowable,
        _ if around.covers(&walk.real) => Destination::Project,
        Ground::Scratch => Destination::Scratch,
        _ if within(SHARED_MEMORY.as_ref(), &walk.real) => Destination::Cache,
        _ if is_in_cache(around, &walk.real) => Destination::Cache,
        Ground::Writable => Destination::Writable,
        Ground::Closed => Destination::Closed,
    }
}

/// Another run may write a cache that this one may not.
fn is_in_cache(around: Surroundings<'_>, real: &Path) -> bool {
    let mut caches = around.projects.iter().flat_map(|it| &it.caches);
    caches.any(|cache| within(cache, real))
}

/// So that no link takes the place of one of these names afterwards.
fn keep_route(around: Surroundings<'_>, memory: &mut Memory, walk: &Walk) {
    let route = walk.route();
    let names = walk
        .real
        .ancestors()
        .chain(route.iter().map(PathBuf::as_path));
    (memory.routes).extend(names.filter(|it| around.covers(it)).map(Path::to_owned));
}

/// The git directory that the file at `path` may point to as `spelled`.
pub(super) fn of_pointer(
    scene: Scene<'_>,
    memory: &mut Memory,
    path: &Path,
    spelled: &Path,
) -> Ruled<PathBuf> {
    let walk = scene.around.files.resolve(spelled);
    keep_route(scene.around, memory, &walk);
    match destination(scene.around, &walk) {
        Destination::Project if !passes_another_place(scene.around, &walk) => Ok(walk.real),
        _ => Err(Notice::new(path, Cause::LeadsAstray(walk.real))),
    }
}

/// Whether a pointer that has moved is harmless: git mends one that leads nowhere.
pub(super) fn leads_nowhere(around: Surroundings<'_>, spelled: &Path) -> bool {
    let walk = around.files.resolve(spelled);
    destination(around, &walk) == Destination::Closed
        && around.files.find(&walk.real) == Found::Missing
        && !passes_another_place(around, &walk)
}

/// Whether its way leads through a name outside the project that the command could make a link.
fn passes_another_place(around: Surroundings<'_>, walk: &Walk) -> bool {
    let is_loose = |it: &PathBuf| {
        !around.covers(it) && (around.ground(it) == Ground::Writable || is_in_cache(around, it))
    };
    walk.route().iter().any(is_loose)
}

/// The place that it leads to, which is an error if it lies in a cache or a tool's own directory.
pub(super) fn of_remote(
    scene: Scene<'_>,
    memory: &mut Memory,
    spelled: &Path,
) -> Result<PathBuf, PathBuf> {
    let around = scene.around;
    let homes = around
        .projects
        .iter()
        .filter_map(|it| it.user.home.as_deref());
    let homes: Vec<_> = homes.map(|home| around.files.real(home)).collect();
    let is_a_tools = |real: &Path| {
        let mut inner = homes.iter().filter_map(|home| real.strip_prefix(home).ok());
        inner.any(|it| it.as_os_str().as_encoded_bytes().starts_with(b"."))
    };
    let walk = around.files.resolve(spelled);
    keep_route(around, memory, &walk);
    match destination(around, &walk) {
        Destination::Cache | Destination::Unknowable => Err(walk.real),
        Destination::Writable if is_a_tools(&walk.real) => Err(walk.real),
        Destination::Writable => Ok(walk.real),
        _ if passes_another_place(around, &walk) => Err(walk.real),
        _ => Ok(walk.real),
    }
}

/// Where a link at `path` would lead, if that is where a repository is, or could be, planted.
/// Package managers link their own directories to their caches.
pub(super) fn astray_link(around: Surroundings<'_>, path: &Path, text: &Path) -> Option<PathBuf> {
    let walk = around.files.resolve(&path.parent()?.join(text));
    let is_in_repository = || {
        let loose = walk
            .real
            .ancestors()
            .take_while(|it| around.ground(it) != Ground::Closed);
        loose.into_iter().any(|it| {
            around.files.find(&it.join(".git")) != Found::Missing
                || around.is_git_directory(it, None) == Ok(true)
        })
    };
    let is_astray = match destination(around, &walk) {
        Destination::Project | Destination::Writable | Destination::Closed => false,
        Destination::Cache if !is_in_dependency(around, path) => true,
        Destination::Cache | Destination::Scratch => is_in_repository(),
        Destination::Unknowable => true,
    };
    is_astray.then_some(walk.real)
}

pub(super) fn is_in_dependency(around: Surroundings<'_>, real: &Path) -> bool {
    let mut relative = around.covering(real).filter_map(|it| it.relative(real));
    relative.any(|it| Spelling::of(it).is_in_dependency())
}
