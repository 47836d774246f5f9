//! The files through which a repository makes git run something later, outside any sandbox.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::config::{self, Setting};
use super::layout::{claimed_trees, modules_of};
use super::obeyed::Obeyed;
use super::repository::{Repository, nearest_root};
use super::settings::{Settings, User, place};
use crate::freeze::FreezeCtx;
use crate::path::{Files, Found, Remembered, Resolver, fold, within};
use crate::place::{Anchor, Place};

/// Hooks, configuration with its includes and scripts, and pointer files, for the repository around
/// the working directory, its other worktrees and its submodules. Empty outside a repository.
pub fn git_triggers(ctx: &FreezeCtx) -> Vec<Place> {
    let mut disk = Resolver::default();
    let cwd = disk.real(ctx.cwd());
    let Some(root) = nearest_root(&cwd) else {
        return Vec::new();
    };
    let Ok(repository) = Repository::at(root, &mut disk) else {
        return place(&root.join(".git"), &[(Anchor::Cwd, &cwd)])
            .into_iter()
            .collect();
    };
    let mut anchors = vec![(Anchor::Cwd, cwd.as_path())];
    // Under a built-in base the git anchors do not stand for a dotfiles repository.
    if !ctx.holds_home(root, &mut disk) {
        let linked = repository.gitdir != repository.common;
        let common = linked.then_some((Anchor::Gitcommon, repository.common.as_path()));
        anchors.splice(
            ..0,
            [(Anchor::Gitdir, repository.gitdir.as_path())]
                .into_iter()
                .chain(common),
        );
    }
    let survey = Survey::of(&repository, &User::of(ctx));
    let found = survey.at_home.union(&survey.elsewhere);
    found.filter_map(|path| place(path, &anchors)).collect()
}

/// The same as paths, for the repository whose root is the real directory `root`.
pub fn git_trigger_paths(root: &Path, ctx: &FreezeCtx) -> Vec<PathBuf> {
    let repository = Repository::at(root, &mut Resolver::default()).ok();
    let survey = repository.map(|it| Survey::of(&it, &User::of(ctx)));
    let Survey { at_home, elsewhere } = survey.unwrap_or_default();
    at_home.into_iter().chain(elsewhere).collect()
}

/// Those files as the disk stands, by where they lie.
#[derive(Default)]
pub(crate) struct Survey {
    /// In the git directory or the work tree that obeys them.
    pub at_home: BTreeSet<PathBuf>,
    pub elsewhere: BTreeSet<PathBuf>,
}

struct Search<'a> {
    disk: &'a dyn Files,
    user: Settings,
    /// The settings that name something, by file. Each worktree would read the same ones.
    read: HashMap<OsString, Vec<Setting>>,
    /// Git directories to look at, each with a working tree if one is known.
    pending: VecDeque<(PathBuf, Option<PathBuf>)>,
    found: Survey,
}

impl Survey {
    pub(crate) fn of(repository: &Repository, user: &User) -> Self {
        let disk: &dyn Files = &Remembered::default();
        let mut user = user.settings(disk);
        user.all.retain(names_something);
        let tree = (repository.gitdir == repository.common).then(|| repository.root.clone());
        let mut search = Search {
            disk,
            user,
            read: HashMap::default(),
            pending: VecDeque::from([(repository.common.clone(), tree)]),
            found: Self::default(),
        };
        let mut seen = BTreeSet::new();
        while let Some((gitdir, tree)) = search.pending.pop_front() {
            if seen.insert(disk.real(&gitdir)) {
                search.repository(&gitdir, tree);
            }
        }
        let Self { at_home, elsewhere } = &mut search.found;
        elsewhere.retain(|path| !at_home.contains(path));
        search.found
    }
}

fn names_something(setting: &Setting) -> bool {
    setting.naming().is_some()
}

impl Search<'_> {
    fn repository(&mut self, gitdir: &Path, known_tree: Option<PathBuf>) {
        let fixed = ["config", "hooks"].map(|name| gitdir.join(name));
        self.found.at_home.extend(fixed);
        self.git_directory(gitdir, known_tree);
        for worktree in self.disk.directories(&gitdir.join("worktrees")) {
            self.found.at_home.insert(worktree.join("gitdir"));
            self.git_directory(&worktree, None);
        }
    }

    fn git_directory(&mut self, gitdir: &Path, known_tree: Option<PathBuf>) {
        let fixed = ["config.worktree", "commondir"].map(|name| gitdir.join(name));
        self.found.at_home.extend(fixed);
        let modules = modules_of(self.disk, gitdir).into_iter();
        self.pending.extend(modules.map(|it| (it, None)));
        let mut trees: BTreeSet<_> = known_tree.into_iter().collect();
        match gitdir.parent() {
            Some(tree) if gitdir.ends_with(".git") => trees.extend([tree.to_owned()]),
            _ => trees.extend(
                claimed_trees(self.disk, gitdir)
                    .iter()
                    .map(|tree| fold(tree)),
            ),
        }
        if trees.is_empty() {
            self.obeyed(gitdir, None);
        }
        for tree in &trees {
            self.obeyed(gitdir, Some(tree));
            self.tree(tree);
        }
    }

    fn obeyed(&mut self, gitdir: &Path, tree: Option<&Path>) {
        let read = |file: &Path| {
            let parse = || {
                config::read(self.disk, file)
                    .into_iter()
                    .filter(names_something)
            };
            (self
                .read
                .entry(file.into())
                .or_insert_with(|| parse().collect()))
            .clone()
        };
        let Obeyed { named, managed, .. } =
            Obeyed::read_with(read, self.disk, &self.user, gitdir, tree);
        for path in named.into_iter().chain(managed) {
            let real = self.disk.real(&path);
            match tree.into_iter().chain([gitdir]).any(|it| within(it, &real)) {
                true => self.found.at_home.insert(path),
                false => self.found.elsewhere.insert(path),
            };
        }
    }

    fn tree(&mut self, tree: &Path) {
        let dot_git = tree.join(".git");
        if self.disk.find(&dot_git) == Found::File {
            self.found.at_home.insert(dot_git);
        }
        // A submodule that was added from an existing clone keeps its git directory in the tree.
        let modules = config::read(self.disk, &tree.join(".gitmodules")).into_iter();
        let modules = modules.filter(|setting| setting.is("submodule.*.path"));
        let embedded = modules.map(|it| fold(&tree.join(it.text().to_path_lossy()).join(".git")));
        self.pending.extend(
            embedded
                .filter(|gitdir| gitdir.is_dir())
                .map(|gitdir| (gitdir, None)),
        );
    }
}
