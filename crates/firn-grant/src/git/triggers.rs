//! The files through which a repository makes git run something later, outside any sandbox.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};

use super::config;
use super::repository::{Repository, claimed_trees, nearest_root};
use super::settings::{Settings, place};
use crate::freeze::FreezeCtx;
use crate::path::{Resolver, fold};
use crate::place::{Anchor, Place};

/// Hooks, configuration with its includes, and pointer files, for the repository around the
/// working directory, its other worktrees and its submodules. Empty outside a repository.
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
    let found = Search::run(&repository, ctx, disk);
    found
        .iter()
        .filter_map(|path| place(path, &anchors))
        .collect()
}

struct Search<'a> {
    ctx: &'a FreezeCtx,
    disk: Resolver,
    /// The system's and the user's settings, which hold in every repository.
    shared: [Settings<'a>; 2],
    /// Git directories to look at, each with a working tree if one is known.
    pending: VecDeque<(PathBuf, Option<PathBuf>)>,
    found: BTreeSet<PathBuf>,
}

impl<'a> Search<'a> {
    fn run(repository: &Repository, ctx: &'a FreezeCtx, disk: Resolver) -> BTreeSet<PathBuf> {
        let system = ctx
            .absolute_var("GIT_CONFIG_SYSTEM")
            .unwrap_or(Path::new("/etc/gitconfig"));
        let shared = [
            Settings::load(vec![system.to_owned()], ctx),
            Settings::of_user(ctx),
        ];
        let pending = VecDeque::from([(repository.common.clone(), Some(repository.root.clone()))]);
        let mut search = Self {
            ctx,
            disk,
            shared,
            pending,
            found: BTreeSet::new(),
        };
        let mut seen = BTreeSet::new();
        while let Some((gitdir, tree)) = search.pending.pop_front() {
            if seen.insert(search.disk.real(&gitdir)) {
                search.repository(&gitdir, tree);
            }
        }
        search.found
    }

    fn repository(&mut self, gitdir: &Path, known_tree: Option<PathBuf>) {
        let mut trees: BTreeSet<_> = known_tree.into_iter().collect();
        match gitdir.parent() {
            Some(tree) if gitdir.ends_with(".git") => trees.extend([tree.to_owned()]),
            _ => trees.extend(claimed_trees(gitdir).iter().map(|tree| fold(tree))),
        }
        let mut configs = vec![gitdir.join("config"), gitdir.join("config.worktree")];
        self.found.insert(gitdir.join("commondir"));
        self.modules(&gitdir.join("modules"));
        for worktree in children(&gitdir.join("worktrees"), FileType::is_dir) {
            configs.push(worktree.join("config.worktree"));
            self.found
                .extend(["commondir", "gitdir"].map(|file| worktree.join(file)));
            trees.extend(claimed_trees(&worktree).iter().map(|tree| fold(tree)));
            self.modules(&worktree.join("modules"));
        }
        let settings = Settings::load(configs, self.ctx);
        self.hooks(gitdir.join("hooks"));
        for tree in &trees {
            self.tree(tree, &settings);
        }
        self.found.extend(settings.files);
    }

    fn tree(&mut self, tree: &Path, settings: &Settings<'_>) {
        let dot_git = tree.join(".git");
        if fs::symlink_metadata(&dot_git).is_ok_and(|found| found.is_file()) {
            self.found.insert(dot_git);
        }
        let all = self.shared.iter().chain([settings]);
        let moved: Vec<_> = all
            .flat_map(|settings| settings.paths("core.hookspath", Some(tree)))
            .collect();
        for hooks in moved {
            self.hooks(hooks);
        }
        // A submodule that was added from an existing clone keeps its git directory in the tree.
        let modules = config::read(&tree.join(".gitmodules")).into_iter();
        let modules = modules.filter(|setting| setting.key == "submodule.path");
        let embedded = modules.map(|setting| fold(&tree.join(setting.value).join(".git")));
        self.pending.extend(
            embedded
                .filter(|gitdir| gitdir.is_dir())
                .map(|gitdir| (gitdir, None)),
        );
    }

    /// A hook is often a link to a script in the tree, which is then the thing that runs.
    fn hooks(&mut self, directory: PathBuf) {
        let links = children(&directory, FileType::is_symlink);
        self.found
            .extend(links.into_iter().filter(|link| link.is_file()));
        self.found.insert(directory);
    }

    /// A submodule's name may have slashes, so its git directory may lie at any depth.
    fn modules(&mut self, directory: &Path) {
        let mut directories = children(directory, FileType::is_dir);
        while let Some(directory) = directories.pop() {
            if directory.join("HEAD").exists() || directory.join("config").is_file() {
                self.pending.push_back((directory, None));
            } else {
                directories.extend(children(&directory, FileType::is_dir));
            }
        }
    }
}

fn children(directory: &Path, wanted: fn(&FileType) -> bool) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| wanted(&kind)));
    entries.map(|entry| entry.path()).collect()
}
