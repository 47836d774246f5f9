//! What a `triggers` entry froze to.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::names::ToolName;
use crate::entry::Triggers;
use crate::freeze::FreezeCtx;
use crate::git::{Repository, Survey, User};
use crate::path::{Resolver, lossless, within, within_folded};

/// A directory whose files are judged by what they mean. Its paths are real.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    #[serde(with = "lossless")]
    root: PathBuf,
    /// Those that its repository had when it froze. They may lie outside the root.
    #[serde(with = "lossless")]
    pub(super) git_directories: Vec<PathBuf>,
    pub(super) held: Vec<ToolName>,
    pub(super) announced: Vec<ToolName>,
    #[serde(with = "lossless")]
    pub(super) caches: Vec<PathBuf>,
    pub(super) user: User,
    /// Whether its volume ignores case.
    folds: bool,
}

impl Project {
    /// It also gives the paths that must simply be read-only: those that no holder would find, or
    /// all, where the system has no supervisor.
    pub(crate) fn freeze(
        root: &Path,
        [held, announced]: [&[ToolName]; 2],
        caches: Vec<PathBuf>,
        ctx: &FreezeCtx,
        disk: &mut Resolver,
    ) -> (Self, Vec<PathBuf>) {
        let repository = Repository::at(root, disk)
            .ok()
            .filter(|it| it.gitdir.exists());
        let directories = repository.iter().flat_map(|it| [&it.gitdir, &it.common]);
        let mut project = Self {
            root: root.to_owned(),
            git_directories: directories.cloned().collect(),
            held: held.to_vec(),
            announced: announced.to_vec(),
            caches,
            user: User::of(ctx),
            folds: disk.folds_names(root),
        };
        project.git_directories.dedup();
        let survey = repository.map(|it| Survey::of(&it, &project.user));
        let Survey { at_home, elsewhere } = survey.unwrap_or_default();
        let is_supervised = cfg!(target_os = "linux");
        let mut fixed = Vec::from_iter(elsewhere);
        let mut is_found = |path: &PathBuf| {
            is_supervised && project.covers(path) && project.covers(&disk.real(path))
        };
        fixed.extend(at_home.into_iter().filter(|path| !is_found(path)));
        let names = held.iter().filter_map(ToolName::as_path);
        let names = names.map(|name| root.join(name));
        fixed.extend(names.filter(|path| !is_supervised || !project.covers(&disk.real(path))));
        (project, fixed)
    }

    /// Whether it could have come from this entry.
    pub(crate) fn is_of(&self, root: &Path, triggers: &Triggers) -> bool {
        self.root == root && self.held == triggers.held && self.announced == triggers.announced
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root, and the git directories.
    pub fn trees(&self) -> impl Iterator<Item = &Path> {
        let outside = self.git_directories.iter().map(PathBuf::as_path);
        [self.root()].into_iter().chain(outside)
    }

    pub fn covers(&self, real: &Path) -> bool {
        self.trees().any(|tree| self.contains(tree, real))
    }

    /// Some files that it holds, for comparing it with other rules. `places` may be written.
    pub(crate) fn examples<'a>(
        &'a self,
        places: impl Iterator<Item = &'a Path>,
    ) -> impl Iterator<Item = PathBuf> {
        let own = self.git_directories.iter().rev();
        let own = own.flat_map(|it| [it.join("hooks/pre-commit"), it.join("config")]);
        let names = self.held.iter().map(|name| self.root.join(name.example()));
        let directories = places
            .filter(|it| self.covers(it) && !it.is_file())
            .chain([self.root()]);
        own.chain(names)
            .chain(directories.map(|it| it.join("example/.git/config")))
    }

    pub fn held_names(&self) -> &[ToolName] {
        &self.held
    }

    /// The caches into which `self` lets a link lead, though `other` does not.
    pub(crate) fn unknown_caches<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Path> {
        let caches = other.caches.iter().map(PathBuf::as_path);
        caches.filter(|cache| !self.caches.iter().any(|own| within(own, cache)))
    }

    pub(super) fn contains(&self, tree: &Path, real: &Path) -> bool {
        within(tree, real) || (self.folds && within_folded(tree, real))
    }

    /// What follows the root.
    pub(super) fn relative<'p>(&self, real: &'p Path) -> Option<&'p Path> {
        let mut rest = self.contains(&self.root, real).then(|| real.components())?;
        self.root.components().for_each(|_| _ = rest.next());
        Some(rest.as_path())
    }
}
