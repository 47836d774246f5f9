//! Finding a working tree's git directories without obeying what the tree says.

use std::fs;
use std::path::{Path, PathBuf};

use super::layout::{above_worktrees, claimed_trees, pointer_in};
use crate::complaint::Complaint;
use crate::freeze::FreezeCtx;
use crate::path::{Node, OwnFiles, Resolver, peek};
use crate::text::{escaped, shell_word};

/// A working tree and its git directories, as real paths.
pub(crate) struct Repository {
    pub root: PathBuf,
    pub gitdir: PathBuf,
    pub common: PathBuf,
}

/// The root of the repository around the working directory, or else the working directory. A
/// repository at or above home holds dotfiles, and is not the project.
pub fn project_root(ctx: &FreezeCtx) -> PathBuf {
    let root = ctx.settled_project().map(Path::to_owned);
    let root = root.or_else(|| repository_root(ctx));
    root.unwrap_or_else(|| Resolver::default().real(ctx.cwd()))
}

/// The same, or `None` outside a repository.
pub fn repository_root(ctx: &FreezeCtx) -> Option<PathBuf> {
    let mut disk = Resolver::default();
    let cwd = disk.real(ctx.cwd());
    let root = nearest_root(&cwd).filter(|root| !ctx.holds_home(root, &mut disk));
    root.map(Path::to_owned)
}

/// Those of the repository whose root is the real directory `root`. The one that holds the other is
/// first.
pub fn git_directories(root: &Path) -> Vec<PathBuf> {
    let repository = Repository::at(root, &mut Resolver::default()).into_iter();
    let mut directories: Vec<_> = repository.flat_map(|it| [it.common, it.gitdir]).collect();
    directories.dedup();
    directories
}

/// In a linked worktree, the directory that holds its repository.
pub fn main_worktree(ctx: &FreezeCtx) -> Option<PathBuf> {
    let Repository { gitdir, common, .. } =
        Repository::at(&repository_root(ctx)?, &mut Resolver::default()).ok()?;
    common
        .parent()
        .filter(|_| gitdir != common)
        .map(Path::to_owned)
}

pub(super) fn nearest_root(cwd: &Path) -> Option<&Path> {
    cwd.ancestors()
        .find(|directory| fs::symlink_metadata(directory.join(".git")).is_ok())
}

impl Repository {
    /// What `gitdir` and `gitcommon` stand for in the real directory `cwd`.
    pub(crate) fn for_anchors(
        cwd: &Path,
        ctx: &FreezeCtx,
        disk: &mut Resolver,
    ) -> Result<Self, Complaint> {
        let root =
            nearest_root(cwd).filter(|root| !(ctx.is_built_in() && ctx.holds_home(root, disk)));
        Self::at(root.unwrap_or(cwd), disk)
    }

    pub(crate) fn at(root: &Path, disk: &mut Resolver) -> Result<Self, Complaint> {
        let dot_git = root.join(".git");
        let found = disk.resolve(&dot_git);
        let gitdir = match found.node {
            Node::Directory | Node::Missing if found.hops.is_empty() => dot_git,
            Node::Directory | Node::Missing => claimed(root, found.real, disk)?,
            _ => claimed(root, disk.real(&root.join(pointer(&dot_git)?)), disk)?,
        };
        let common = holder(&gitdir).unwrap_or(&gitdir).to_owned();
        Ok(Self {
            root: root.to_owned(),
            gitdir,
            common,
        })
    }
}

/// The `.git` files of the repository's other worktrees. Git prunes a worktree whose own it cannot see.
pub(super) fn worktree_pointers(ctx: &FreezeCtx, disk: &mut Resolver) -> Vec<PathBuf> {
    let Ok(here) = Repository::for_anchors(&disk.real(ctx.cwd()), ctx, disk) else {
        return Vec::new();
    };
    let listed = fs::read_dir(here.common.join("worktrees"));
    let mut pointers = Vec::new();
    for gitdir in listed
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        for tree in claimed_trees(&OwnFiles, &gitdir) {
            // Confined code may have written the claim, so the pointer must name it back.
            let (tree, gitdir) = (disk.real(&tree), disk.real(&gitdir));
            let dot_git = tree.join(".git");
            if tree != here.root
                && pointer(&dot_git).is_ok_and(|to| disk.real(&tree.join(to)) == gitdir)
            {
                pointers.push(dot_git);
            }
        }
    }
    pointers.sort();
    pointers
}

fn pointer(dot_git: &Path) -> Result<PathBuf, Complaint> {
    let bytes = peek(dot_git, 8192).unwrap_or_default();
    let target = pointer_in(bytes.trim_ascii_end());
    target.map(Path::to_owned).ok_or_else(|| {
        Complaint::new(
            format!(
                "{} is neither a directory nor a `gitdir: PATH` pointer",
                escaped(dot_git)
            ),
            "mend it with `git worktree repair`, or remove it",
        )
    })
}

/// Confined code may have written the pointer, so the other end must name this tree back.
fn claimed(root: &Path, gitdir: PathBuf, disk: &mut Resolver) -> Result<PathBuf, Complaint> {
    let (from, to) = (escaped(root.join(".git")), escaped(&gitdir));
    if disk.resolve(&gitdir).node != Node::Directory {
        return Err(Complaint::new(
            format!("{from} points to {to}, which is not a directory"),
            "if the repository has moved, run `git worktree repair` in it; otherwise remove the pointer",
        ));
    }
    if claimed_trees(&OwnFiles, &gitdir)
        .iter()
        .any(|tree| disk.real(tree) == root)
    {
        return Ok(gitdir);
    }
    let (config, root) = (shell_word(gitdir.join("config")), shell_word(root));
    let hint = match holder(&gitdir) {
        Some(_) => format!("if you moved this worktree, run `git worktree repair` in {root}"),
        None => format!(
            "if that is this tree's repository, run: git config --file {config} core.worktree {root}"
        ),
    };
    let message = format!("{from} points to {to}, which does not name this working tree back");
    Err(Complaint::new(message, hint))
}

/// The repository that holds `gitdir` as `worktrees/NAME`. Any directory may have a child called
/// `worktrees`, so it must also be a repository.
fn holder(gitdir: &Path) -> Option<&Path> {
    let holder = above_worktrees(gitdir)?;
    (holder.join("HEAD").is_file() && holder.join("objects").is_dir()).then_some(holder)
}
